"""Monitoring and cleaning up: what cron runs."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.core.states import FINISHED
from delivery.operations import reports, setup
from delivery.runtime import cleanup as leftovers
from delivery.runtime import project, settings_sources
from delivery.runtime.advance import holding
from delivery.runtime.context import Runtime
from delivery.runtime.monitor import Pass as Pass
from delivery.runtime.monitor import run_pass
from delivery.runtime.polling import poll
from delivery.store.database import timestamp
from delivery.workspace.files import locked


@dataclass(frozen=True)
class Removal:
    task_id: str | None
    removes: str
    name: str
    kept_on: str


@dataclass
class Cleaned:
    removals: list[Removal] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)


def monitor(repo: Path | None) -> Pass:
    """One pass over every active task."""
    where = project.find(repo)
    settings_sources.load(where, os.environ)  # a broken line is this command's error, not each task's
    return run_pass(Runtime(where)) if where.database.exists() else Pass()


def watch(repo: Path | None, webhook_port: int | None = None) -> Iterator[Pass]:
    """Pass after pass, until interrupted. A signed webhook brings the next one forward."""
    where = project.find(repo)
    settings, hint = settings_sources.load(where, os.environ), threading.Event()
    with ExitStack() as stack:
        if webhook_port is not None:
            from delivery.runtime.webhooks import listening

            stack.enter_context(listening(webhook_port, settings.webhook_secret, hint))
        setup.prepare(where)
        with suppress(BlockingIOError):  # holding it spares the background watcher; two do no harm
            stack.enter_context(locked(where.watcher_lock, timeout=0))
        yield from poll(where, settings.poll_seconds, until_idle=False, hint=hint)


def cleanup(
    repo: Path | None, *, task_id: str | None = None, dry_run: bool = False, legacy: bool = False
) -> Cleaned:
    """Remove the worktrees and branches of finished tasks, once all that they hold is on a ref."""
    where, cleaned = project.find(repo), Cleaned()

    def take(steps: Iterator[leftovers.Step]) -> None:
        for step in list(steps):
            if not dry_run:
                step.run()
            cleaned.removals.append(Removal(step.task_id, step.removes, step.name, step.kept_on))

    tasks = reports.records(where, task_id)
    if task_id and not tasks[0]["settled"]:
        raise DeliveryError(f"Task {task_id} is {tasks[0]['status']}.", "Merge or kill it first.")
    due = [task["id"] for task in reversed(tasks) if task["settled"] and not task["cleaned_at"]]
    runtime = Runtime(where) if due else None
    for name in due:
        assert runtime
        try:
            with holding(context := runtime.task(name)):
                if context.task.status in FINISHED:  # it may have been retried meanwhile
                    take(leftovers.plan(context))
                    if not dry_run:
                        context.update(cleaned_at=timestamp())
        except (DeliveryError, OSError) as error:
            cleaned.errors[name] = str(error)
    if legacy:
        take(leftovers.plan_legacy(where))
    return cleaned
