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
from delivery.store import reader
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
    return run_pass(Runtime(where), tidy=True) if where.database.exists() else Pass()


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

    def note(steps: Iterator[leftovers.Step]) -> None:
        cleaned.removals.extend(
            Removal(each.task_id, each.removes, each.name, each.kept_on) for each in steps
        )

    if task_id and not (task := reports.records(where, task_id)[0])["settled"]:
        raise DeliveryError(f"Task {task_id} is {task['status']}.", "Merge or kill it first.")
    due = [task_id] * (not task["cleaned_at"]) if task_id else reader.uncleaned(where.database)
    awaiting = leftovers.awaiting_workers(where)
    runtime = Runtime(where) if due or awaiting else None
    for name in awaiting:
        assert runtime
        try:
            context = runtime.task(name)
            whole = runtime.task(context.task.parent) if context.task.parent else context
            if whole.row.cleaned_at and task_id in (None, whole.id):
                with holding(context):
                    note(leftovers.late(context, dry_run=dry_run))
        except (DeliveryError, OSError) as error:
            cleaned.errors[name] = str(error)
    for name in due:
        assert runtime
        try:
            with holding(context := runtime.task(name)):
                if context.task.status in FINISHED:  # it may have been retried meanwhile
                    note(leftovers.plan(context) if dry_run else leftovers.clean(context))
        except (DeliveryError, OSError) as error:
            cleaned.errors[name] = str(error)
    if legacy:
        note(leftovers.legacy(where, dry_run=dry_run))
    return cleaned
