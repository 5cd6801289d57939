"""The process in a tmux pane on a worker: the runner, which here has no task to advance."""

import os
import signal
import sys
import threading
from functools import cache
from importlib import import_module
from pathlib import Path

from delivery.runtime import runner
from delivery.runtime.run_files import TASK_LOCK, RunFiles
from delivery.workspace.files import locked


def main(folder: Path) -> None:
    threading.Thread(target=_end_with_worker, args=[folder.parent / TASK_LOCK], daemon=True).start()
    runner.attend(RunFiles(folder), _preload)


@cache
def _preload() -> None:
    threading.Thread(target=import_module, args=["delivery.workspace.saving"], daemon=True).start()


def _end_with_worker(lock: Path) -> None:
    """Another worker will go on with the run, so an agent left here would only spend money."""
    with locked(lock):
        os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    os._exit(0)
