"""The worker's way in. One JSON line in and one out, first for its set-up and then for each job."""

import json
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from delivery.core.errors import DeliveryError
from delivery.toolbox.desktop.caution import CautionError
from delivery.toolbox.desktop.launching import Launcher


class _Worker:
    def __init__(self, life: ExitStack) -> None:
        self._life = life

    def set_up(self, kind: str, **way_in: Any) -> None:
        # A sandbox's /dev/shm is its alone, and goes with it. Its /tmp is shared with the role's other tools.
        within = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        made = tempfile.TemporaryDirectory(prefix="desktop-", dir=within, ignore_cleanup_errors=True)
        folder = Path(self._life.enter_context(made))
        self._parts: list[object] = [Launcher(folder, apart=kind != "real")]
        if kind == "private" or way_in:
            from delivery.toolbox.desktop import display

            if way_in:
                display.visit(folder, **way_in)
            else:
                self._life.enter_context(display.private(folder))
        if kind != "guest":
            from delivery.toolbox.desktop.jobs import Jobs

            self._parts.append(Jobs(folder, real=kind == "real"))

    def do(self, job: str, arguments: dict[str, Any]) -> Any:
        return getattr(next(part for part in self._parts if hasattr(part, job)), job)(**arguments)


def _reply(work: Callable[[], Any]) -> dict[str, Any]:
    try:
        return {"value": work()}
    except CautionError as held:
        return {"held": held.window}
    except DeliveryError as error:
        return {"error": str(error)}
    except Exception as error:
        name = type(error).__name__
        if name == "ConnectionClosedError":
            sys.exit("the display has gone")
        if name == "FailSafeException":
            return {"error": "The pointer is in a corner of the screen, which is the user's way to say stop."}
        return {"error": f"The desktop failed with {name}: {' '.join(str(error).split())[:300]}"}


def main(_: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("it was ended"))
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the libraries print
    with ExitStack() as life:
        worker = _Worker(life)
        for number, line in enumerate(sys.stdin):
            work = partial(worker.do if number else worker.set_up, **json.loads(line))
            print(json.dumps(_reply(work)), file=replies, flush=True)
