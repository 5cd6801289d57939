"""The desktop for the person at the command line: the same operations, and the answers to agents' requests."""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from delivery.core.errors import DeliveryError, UsageError
from delivery.core.managed import MARKS
from delivery.evidence.masking import secret_values
from delivery.operations import limits
from delivery.operations.desktop import sharing
from delivery.operations.desktop.results import Result
from delivery.operations.roles import project_at
from delivery.runtime import settings_sources
from delivery.runtime.desktop import approvals, places
from delivery.runtime.desktop.approvals import Request
from delivery.runtime.desktop.oversight import PERSON, Oversight
from delivery.runtime.project import Project
from delivery.store import desktop_events, reader
from delivery.toolbox.desktop import needs
from delivery.workspace import processes
from delivery.workspace.files import locked


@dataclass(frozen=True)
class Where:
    repo: Path | None = None
    screen: str | None = None  # by default, the setting desktop_screen
    task_id: str | None = None  # a member of a team, whose private display is meant


def perform(where: Where, operation: str, given: Mapping[str, object]) -> Result:
    _require_person()
    project = project_at(where.repo)
    if where.task_id:
        return _on_members(project, where, operation, given)
    real = (where.screen or settings_sources.load(project, os.environ).desktop_screen) == "real"
    if real or any(lack.fatal for lack in needs.lacking(os.environ, real=False)):  # which it will then say
        return _directly(project, operation, given, real=real)
    name = places.name_for(project)
    if result := sharing.ask(name, operation, given):
        return result
    if operation == "status":  # asking must leave nothing running
        return _on_trial(project, limits.resolved(where.repo))
    with locked(places.folder() / "starting"):
        if not sharing.ask(name, "status", {}):
            _start_holder(limits.resolved(where.repo))
    if result := sharing.ask(name, operation, given):
        return result
    raise DeliveryError("The private display closed as soon as it had started.", "Run `delivery doctor`.")


def close(repo: Path | None) -> Result:
    _require_person()
    name = places.name_for(project_at(repo))
    closed = sharing.ask(name, sharing.CLOSE, {}) if sys.platform == "linux" else None
    return closed or Result("No private display of yours is open here.")


def history(repo: Path | None, most: int) -> list[reader.Record]:
    approvals.pending()
    project = project_at(repo)
    return desktop_events.latest(project.database if project else places.database(None), most)


def waiting() -> list[Request]:
    _require_person()
    return approvals.pending()


def answer(request: str, *, approve: bool, reason: str = "") -> Request:
    _require_person()
    return approvals.answer(request, approve=approve, reason=reason.strip().rstrip(".")[:1000])


def _require_person() -> None:
    """In the sandbox the files are out of reach as well. With it off, this is what tells an agent so."""
    if any(map(os.environ.get, MARKS)):
        raise DeliveryError("`delivery desktop` is for people.", "An agent has the tools claw_desktop_*.")


def _on_members(project: Project | None, where: Where, operation: str, given: Mapping[str, object]) -> Result:
    if where.screen:
        raise UsageError("--task-id and --screen each name a screen.", "Give one of them.")
    name = places.name_for(project, where.task_id or "")
    if sys.platform == "linux" and (result := sharing.ask(name, operation, given)):
        return result
    fix = "A team's computer-use-agent has one during its turn, as in TASK.computer-use-agent."
    raise DeliveryError(f"{where.task_id} has no private display now.", fix)


def _directly(project: Project | None, operation: str, given: Mapping[str, object], *, real: bool) -> Result:
    from delivery.operations.desktop import calls
    from delivery.toolbox.desktop.screen import Screen

    with closing(Screen(os.environ, None, real=real)) as screen:
        oversight = Oversight(project, PERSON, secret_values(os.environ), real)
        return calls.call(screen, oversight, operation, given, threading.Event())


def _on_trial(project: Project | None, folder: Path) -> Result:
    from delivery.operations import toolbox
    from delivery.operations.desktop.actions import Desktop
    from delivery.toolbox.desktop.screen import Screen

    with (
        toolbox.workplace_at(folder, project, os.environ) as place,
        closing(Screen(os.environ, place, real=False)) as screen,
    ):
        return Desktop(screen, Oversight(project, PERSON, (), real=False), threading.Event()).status()


def _start_holder(folder: Path) -> None:
    argv = (*processes.module_command("delivery.operations.desktop.holder", "mcp"), str(folder))
    quiet = subprocess.DEVNULL
    holder = subprocess.Popen(
        argv, cwd="/", stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, start_new_session=True
    )
    assert holder.stdout
    with holder.stdout as said:
        if complaint := said.read().decode(errors="replace"):
            raise DeliveryError(f"The private display could not be started. {complaint}")
