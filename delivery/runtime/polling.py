"""Pass after pass: often while CI runs, seldom while people are being waited for."""

import threading
import time
from collections.abc import Iterator

from delivery.core.errors import DeliveryError
from delivery.runtime.context import Runtime
from delivery.runtime.lanes import Lanes
from delivery.runtime.monitor import Pass, run_pass
from delivery.runtime.project import Project
from delivery.runtime.watching import has_work, is_outgrown
from delivery.store import reader
from delivery.store.database import Database
from delivery.workspace import memory

_SLOWER = 6  # a task that waits for a person is looked at in every sixth pass


def poll(
    project: Project, seconds: float, *, until_idle: bool, hint: threading.Event | None = None
) -> Iterator[Pass]:
    """Setting `hint` makes the next pass come at once, and look at everything."""
    hint, database, count = hint or threading.Event(), Database(project.database), 0
    inode, lanes = project.database.stat().st_ino, Lanes()
    # A repository that is deleted and made again needs a watcher of its own.
    while project.database.exists() and project.database.stat().st_ino == inode:
        everything, started = hint.is_set() or count % _SLOWER == 0, time.monotonic()
        hint.clear()
        count += 1
        try:
            if until_idle and not has_work(project):
                lanes.finish()
                return
            due = reader.unsettled(project.database, urgent=not everything)
            result = run_pass(Runtime(project, database), due, lanes, tidy=True)
        except (DeliveryError, OSError) as error:  # a locked database or a full disk may pass
            if project.database.exists() and is_outgrown(project):
                raise
            result = Pass(errors={"": str(error)})
        yield result
        memory.give_back()
        if not (until_idle and result.moves):
            hint.wait(max(seconds, result.pause) - min(time.monotonic() - started, seconds / 2))
