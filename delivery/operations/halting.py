"""The emergency stop."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.runtime import project
from delivery.runtime.project import Project
from delivery.store import halts, reader

_PATIENCE_SECONDS = 30


@dataclass
class Stopped:
    interrupted: list[str] = field(default_factory=list)
    finishing: list[str] = field(default_factory=list)  # their turn goes on, and nothing follows it
    errors: dict[str, str] = field(default_factory=dict)


def stop(repo: Path | None, *, interrupt: bool = False, reason: str = "") -> Stopped:
    """Pause the repository's tasks and teams until `resume`: nothing starts, is pushed, merged or delivered."""
    from delivery.core import requests
    from delivery.operations import conversations, setup
    from delivery.runtime import ledger
    from delivery.runtime.advance import advance, holding
    from delivery.runtime.context import Runtime
    from delivery.runtime.desktop import places

    where, stopped = project.find(repo), Stopped()
    setup.prepare(where)
    halts.begin(where.database, reason[:1000], interrupt=interrupt)
    places.note_stop(where)
    runtime = Runtime(where)
    for name in reader.unsettled(where.database):
        try:
            # Whoever holds a task may be in the middle of starting its agent.
            with holding(context := runtime.task(name), _PATIENCE_SECONDS):
                # A run that still waits for a worker has not started, and now must not.
                unstarted = context.task.away and not ((report := context.report()) and report.worker)
                if context.task.running and (interrupt or unstarted):
                    ledger.apply(context, requests.interrupt)
                    advance(context)
                    (stopped.finishing if context.task.running else stopped.interrupted).append(name)
                elif context.task.running:
                    stopped.finishing.append(name)
        except BlockingIOError:
            stopped.errors[name] = "It is in the middle of a step, and stops after that."
        except (DeliveryError, OSError) as error:
            stopped.errors[name] = str(error)
    for run in conversations.listed(limited=False):
        if run.status == "running" and Path(run.workdir).is_relative_to(where.root):
            ended = interrupt and conversations.stop(run.name, limited=False).status != "running"
            (stopped.interrupted if ended else stopped.finishing).append(run.name)
    return stopped


def resume(repo: Path | None) -> bool:
    """Lift the stop. What waited for another reason still waits. False if nothing was stopped."""
    from delivery.runtime import monitor, settings_sources, watching
    from delivery.runtime.context import Runtime

    where = project.find(repo)
    if not halts.current(where.database):
        return False
    halts.lift(where.database)
    monitor.run_pass(Runtime(where))
    with suppress(DeliveryError):
        watching.ensure(where, settings_sources.load(where, os.environ), os.environ)
    return True


def require_going(where: Project) -> None:
    if halts.current(where.database):
        raise DeliveryError(f"Everything in {where.root} is stopped.", "`delivery resume` lifts that.")
