"""The coordinator's one process for all runs on workers. It stands in for their runners.

It holds each run's lock, writes its report and log, and advances its task at the end. All that it knows is
in the tickets and in Temporal, so it may be killed at any time: the next monitor starts another.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from delivery.cluster import tickets
from delivery.core.errors import DeliveryError
from delivery.runtime import environment, project
from delivery.runtime.project import Project
from delivery.workspace.files import is_locked, locked


def start(where: Project, env: Mapping[str, str]) -> None:
    """Unless one is running."""
    if is_locked(tickets.dispatcher_lock(where)) or not where.database.exists():
        return
    argv = environment.background_command("delivery.cluster.dispatcher", where.root, env)
    with (where.state / "dispatcher.log").open("ab") as log:
        subprocess.Popen(
            argv, cwd="/", start_new_session=True, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )


def main(root: Path) -> None:
    where = project.find(root)
    while True:
        with locked(tickets.dispatcher_lock(where), timeout=0.2) as lock:
            os.ftruncate(lock, 0)
            os.write(lock, b"%d\n" % os.getpid())
            import asyncio  # only once the lock is ours, so that a second dispatcher costs little

            from delivery.cluster.desk import Desk

            gc.freeze()
            gc.enable()
            asyncio.run(Desk(where).serve())
        # Look again after letting go: a run sent just before that saw the lock, and started no dispatcher.
        if not any(tickets.tray(where).glob("*")):
            return


if __name__ == "__main__":
    gc.disable()  # collecting during imports frees nothing
    with suppress(BlockingIOError):
        try:
            main(Path(sys.argv[1]))
        except DeliveryError as reason:
            print(reason, file=sys.stderr, flush=True)
    os._exit(0)
