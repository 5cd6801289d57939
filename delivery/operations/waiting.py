"""Following tasks as they go."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.operations import reports
from delivery.runtime import project
from delivery.runtime.project import Project
from delivery.store.reader import Record
from delivery.workspace.files import is_locked

_GLANCE_SECONDS = 0.1
_FIRST_PASS_SECONDS = 1


def follow(repo: Path | None, ids: Sequence[str], timeout: float | None = None) -> Iterator[list[Record]]:
    """The tasks, over and over, until each ends or needs a person. With no watcher, this is the monitor."""
    where, started = project.find(repo), time.monotonic()
    next_pass = started + _FIRST_PASS_SECONDS
    known = [reports.records(where, name)[0] for name in ids]
    if any(task["needs_person"] and task["status"] != "ready_to_merge" for task in known):
        _monitor(where)  # the person may have just done what it waited for
    while True:
        tasks = [reports.records(where, name)[0] for name in ids]
        yield tasks
        # One that waits for another of these can't move before that does.
        busy = [
            task for task in tasks if not (reports.is_at_rest(task) or set(task["after"]) & _unmerged(tasks))
        ]
        if not busy:
            return
        if timeout is not None and time.monotonic() - started > timeout:
            raise DeliveryError(
                f"Task {busy[0]['id']} is still {busy[0]['status']} after {timeout:g} s.", "It goes on."
            )
        if time.monotonic() > next_pass and not is_locked(where.watcher_lock):
            reports.keep_watched(where, tasks)
            next_pass = time.monotonic() + _monitor(where)
        else:
            time.sleep(_GLANCE_SECONDS)


def require_success(tasks: Sequence[Record]) -> None:
    for task in tasks:
        name, waiting = task["id"], task["waiting_on"] or ""
        if task["status"] == "abandoned":
            cause = f"Task {name} was abandoned. {task['last_error_reason'] or ''}".strip()
            raise DeliveryError(cause, f"See `delivery show {name}`.")
        if task["status"] not in ("ready_to_merge", "merged"):
            raise DeliveryError(f"Task {name} waits on {waiting}")


def _unmerged(tasks: Sequence[Record]) -> set[str]:
    return {task["id"] for task in tasks if task["status"] != "merged"}


def _monitor(where: Project) -> float:
    """One pass. Returns the seconds until the next."""
    from delivery.runtime import monitor
    from delivery.runtime.context import Runtime

    runtime = Runtime(where)
    return max(monitor.run_pass(runtime).pause, runtime.settings(os.environ).poll_seconds)
