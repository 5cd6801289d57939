"""The part of `spawn` that writes: the tasks first, then their worktrees and sessions."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from sqlmodel import select

from delivery.agents.claude_program import with_token
from delivery.core import names
from delivery.core.decision import Event
from delivery.core.errors import DeliveryError
from delivery.core.states import State
from delivery.core.task import Task, Work
from delivery.forges.registry import Site
from delivery.operations.preflight import Cleared
from delivery.runtime import environment
from delivery.runtime.advance import advance, holding
from delivery.runtime.context import Context, Runtime
from delivery.runtime.project import Project
from delivery.runtime.settings import Settings
from delivery.store.database import Transaction, timestamp
from delivery.store.tables import TaskRow
from delivery.workspace import history, tmux


def record_and_start(
    where: Project,
    settings: Settings,
    env: Mapping[str, str],
    site: Site | None,
    cleared: Sequence[Cleared],
    ids: Sequence[str],
) -> set[str]:
    """The ids that were new."""
    runtime, created = Runtime(where), {}
    runtime.settings(env, known=settings)
    with runtime.database.transaction() as store:
        for each in cleared:
            assert site
            if _is_new(store, each):
                for task in _tasks(each, settings):
                    if task.parent and store.task(task.id):
                        raise DeliveryError(
                            f"The race needs the id {task.id}, which is taken.", "Choose another id."
                        )
                    started = Event("spawn", each.title, task.status, task.status)
                    store.save(_row(task.id, each, where, site, env), task, [started])
                    created[task.id] = each
        for name in created:
            environment.keep(where.task_folder(name), with_token(env, settings.claude_oauth_token))
    for name in ids:
        owner = runtime.task(name)
        for context in (*map(runtime.task, owner.task.children), owner):
            _start(context, created.get(context.id))
    return set(created)


def _start(context: Context, new: Cleared | None) -> None:
    if new:
        context.fresh_base = new.base_commit
        if new.work_commit:
            history.keep(context.git, names.kept_ref(context.id, 0), new.work_commit)
    with holding(context):
        # For a task that was there, this only finishes what a `spawn` that was killed had begun.
        if new or context.task.pending or context.task.status == State.QUEUED:
            advance(context)


def _is_new(store: Transaction, cleared: Cleared) -> bool:
    if old := store.task(cleared.id):
        if old.prompt_text != cleared.prompt:
            raise DeliveryError(
                f"Task {cleared.id} already exists, with another prompt.", "Choose another id."
            )
        return False
    if cleared.pull:
        query = select(TaskRow.id).where(TaskRow.pr_number == cleared.pull.number, TaskRow.settled == False)  # noqa: E712
        if other := store.exec(query).first():
            raise DeliveryError(
                f"Task {other} already has pull request #{cleared.pull.number}.", "Redirect that."
            )
    return True


def _tasks(cleared: Cleared, settings: Settings) -> list[Task]:
    """The task, after those that race for it."""
    task = _task(cleared, settings)
    entrants = [
        replace(task, id=name, **asdict(choice), parent=task.id, issue=None, max_attempts=1, budget=1)
        for name, choice in cleared.entrants.items()
    ]
    return [*entrants, replace(task, children=tuple(cleared.entrants), racing=bool(entrants))]


def _task(cleared: Cleared, settings: Settings) -> Task:
    asked, pull, work = cleared.asked, cleared.pull, cleared.work_commit
    task = Task(
        cleared.id,
        cleared.driver,
        cleared.model,
        waiting_on="its start",
        after=asked.after,
        issue=asked.issue,
        fix_base=asked.fix_base,
        on=(asked.on or "").lower(),
        seat=cleared.seat,
        lead=cleared.lead,
        max_attempts=settings.max_attempts,
        budget=settings.max_attempts,
        due=Work(),
        work_commit=work,
        judged_commit=work,
    )
    if pull:
        task = replace(task, pr_number=pull.number, pr_url=pull.url, head=work, head_since=time.time())
    # With no prompt of its own there is nothing for an agent to do until a gate fails.
    return replace(task, status=State.PR_CREATED, due=None) if pull and asked.prompt is None else task


def _row(name: str, cleared: Cleared, where: Project, site: Site, env: Mapping[str, str]) -> TaskRow:
    return TaskRow(
        id=name,
        status=State.QUEUED,
        title=cleared.title,
        prompt_text=cleared.prompt,
        repo_path=str(where.root),
        base_branch=cleared.base_branch,
        base_commit=cleared.base_commit,
        branch=cleared.pull.branch if cleared.pull else names.pull_branch(name),
        draft=cleared.asked.draft,
        site=json.dumps(asdict(site)),
        tmux_socket=tmux.socket_for(env, os.getuid()),
        created_at=timestamp(),
        **asdict(cleared.asked.route),
    )
