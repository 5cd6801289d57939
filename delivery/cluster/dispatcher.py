"""The coordinator's one process for all runs on workers. It stands in for their runners.

It holds each run's lock, writes its report and log, and advances its task at the end. All that it knows is
in the tickets and in Temporal, so it may be killed at any time: the next monitor starts another.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

from delivery.cluster import tickets
from delivery.core.errors import DeliveryError
from delivery.runtime import project
from delivery.workspace.files import locked


def main(root: Path) -> None:
    where = project.find(root)
    while True:
        with locked(tickets.dispatcher_lock(where), timeout=0.2) as lock:
            os.ftruncate(lock, 0)
            os.write(lock, b"%d\n" % os.getpid())
            import asyncio  # only once the lock is ours, so that a second dispatcher costs little

            from delivery.cluster.desk import Desk

            asyncio.run(Desk(where).serve())
        # Look again after letting go: a run sent just before that saw the lock, and started no dispatcher.
        if not any(tickets.tray(where).glob("*")):
            return


if __name__ == "__main__":
    with suppress(BlockingIOError):
        try:
            main(Path(sys.argv[1]))
        except DeliveryError as reason:
            print(reason, file=sys.stderr, flush=True)
    os._exit(0)
