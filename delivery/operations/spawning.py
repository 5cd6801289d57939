"""Starting tasks."""

import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.operations import reports
from delivery.operations.orders import NewTask, Route, in_order
from delivery.runtime import project, settings_sources, watching
from delivery.runtime.project import Project
from delivery.store import reader
from delivery.store.reader import Record


@dataclass(frozen=True)
class Spawned:
    task: Record
    created: bool  # False where the same task was there already
    notes: list[str]


def spawn(repo: Path | None, asked: Sequence[NewTask]) -> list[Spawned]:
    """Record the tasks, all or none, and start those that may start. Repeating it changes nothing."""
    for task in asked:
        task.validate()
    asked = in_order(asked)
    where = project.find(repo)
    env = dict(os.environ)
    settings = settings_sources.load(where, env)
    if any(task.team and task.team.in_place for task in asked):
        settings = replace(settings, forge="local")
    new = _not_yet_recorded(where, asked)

    from delivery.operations.preflight import Cleared, Preflight

    def clear_all() -> tuple[Preflight, list[Cleared]]:
        preflight = Preflight(where, settings, env)
        return preflight, [preflight.clear(task) for task in new]

    # Git and the network take about as long as importing the ORM, so the two go side by side.
    sys.setswitchinterval(0.0005)
    with ThreadPoolExecutor(1) as pool:
        clearing = pool.submit(clear_all) if new else None
        from delivery.operations import recording, setup

    try:
        preflight, cleared = clearing.result() if clearing else (None, [])
    except DeliveryError:
        if _not_yet_recorded(where, asked):
            raise
        preflight, cleared = None, []  # the same command, run at the same moment, got there first
    setup.prepare(where)
    by_request = {each.asked: each for each in cleared}
    ids = [by_request[task].id if task in by_request else task.task_id or "" for task in asked]
    try:
        created = recording.record_and_start(
            where, settings, env, preflight.site if preflight else None, cleared, ids
        )
    finally:
        watching.ensure(where, settings, env)
    notes = {each.id: each.notes for each in cleared}
    for each in cleared:
        if settings.notify_enabled or each.asked.route != Route():
            from delivery.operations.notices import spawn_notes

            notes[each.id] += spawn_notes(each.asked.route, settings, env)
    return [Spawned(reports.records(where, name)[0], name in created, notes.get(name, [])) for name in ids]


def _not_yet_recorded(where: Project, asked: Sequence[NewTask]) -> list[NewTask]:
    known = {name.lower(): name for name in reader.ids(where.database)}
    new = []
    for task in asked:
        for other in task.after:
            if known.get(other.lower()) != other and all(other != each.task_id for each in asked):
                cause = f"{task.task_id or 'The task'} is to come after {other!r}, and there is no such task."
                raise DeliveryError(cause, "`delivery status --all` lists them.")
        if name := known.get((task.task_id or "").lower()):
            require_same(reader.tasks(where.database, task_id=name)[0], task)
        else:
            new.append(task)
    return new


def require_same(old: Record, asked: NewTask) -> None:
    prompt = old["prompt_text"] or ""
    # An issue's text may have been edited since, so only its number counts.
    same = f"#{asked.issue or asked.pr}" in prompt if asked.issue or asked.pr else prompt == asked.prompt
    if old["id"] != asked.task_id or not (same and prompt.startswith(asked.prompt or "")):
        fix = f"Choose another id, or steer it with `delivery redirect {old['id']}`."
        raise DeliveryError(f"Task {old['id']} already exists, with another prompt.", fix)
