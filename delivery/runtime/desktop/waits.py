"""A waiting request, where `status` can see it. Apart from the requests, whose imports it can't afford."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from delivery.runtime.project import Project
from delivery.workspace.files import is_locked, locked, write_private


@contextmanager
def shown(project: Project, by: str, request: str) -> Iterator[None]:
    """One file is enough, since a request holds the screen. The lock goes with an agent that is killed."""
    write_private(note := _note(project), f"{request} {by}")
    with locked(note.with_suffix(".lock")):
        yield


def of(project: Project, task_id: str) -> str | None:
    """What the task waits on, if it or a member of its team is asking."""
    if not is_locked((note := _note(project)).with_suffix(".lock")):
        return None
    request, _, by = note.read_text().partition(" ")
    if task_id not in (by, by.rpartition(".")[0]):
        return None
    return (
        f"you: `delivery desktop approvals` shows what {by} asks to do on your screen;"
        f" `delivery desktop approve {request}` or `deny {request}` answers"
    )


def _note(project: Project) -> Path:
    return project.state / "desktop-request"
