"""Committing a decision: the state, its events, pending actions and notices, in one transaction."""

import json
from collections.abc import Callable

from delivery.core import names
from delivery.core.decision import Decision
from delivery.core.errors import DeliveryError
from delivery.core.observation import Ending
from delivery.core.states import State
from delivery.core.task import Task
from delivery.runtime import places
from delivery.runtime.context import Context, Seen
from delivery.store.database import Transaction, codec, task_of, timestamp
from delivery.store.tables import AttemptRow, TaskRow


def commit(
    context: Context, decide: Callable[[Task, Transaction], Decision], seen: Seen | None = None
) -> Decision:
    announced = False
    if is_heard := _is_heard(context):
        from delivery.runtime.notices import announcing, dispatch
    with context.database.transaction() as store:
        row = store.task(context.id)
        assert row
        before = task_of(row)
        decision = decide(before, store)
        after = decision.task
        if seen and (text := codec(Seen).dump_json(seen).decode()) != row.seen:
            row.seen = text
        if after != before or decision.events:
            _update_attempt(context, store, before, after)
            if opens := after.attempt_count > before.attempt_count:
                _open_attempt(context, store, row, after)
            # An attempt that has a worktree here stays here, since that may hold more than its commits.
            if after.run > before.run:
                decision.set(away=(opens or before.away) and context.uses_workers)
                after = decision.task
            if after.away or before.away:
                _place(store, row, after)
            store.save(row, after, decision.events)
        if decision.rest:
            store.rest(*decision.rest)
        for red in decision.flakes:
            store.remember_flake(red)
        if is_heard:
            announced = announcing.enqueue(context, store, row, before, decision)
    context.row, context.task = row, after
    if announced:
        dispatch.start_couriers(context.project)
    return decision


def apply(context: Context, change: Callable[[Task], Decision]) -> Decision:
    return commit(context, lambda task, _: change(task))


def has_progress(context: Context) -> bool:
    """Whether a commit that changes nothing may still send a progress line."""
    if not _is_heard(context):
        return False
    from delivery.runtime.notices.events import is_under_way

    return is_under_way(context.task)


def _is_heard(context: Context) -> bool:
    if context.task.parent or (context.task.lead and context.task.lead.in_place):
        return False
    try:
        # openclaw-swarm-core's tasks, which have no site, may have a target that nobody asked for.
        return context.notice_settings.notifies(context.row.notify_target if context.row.site else None)
    except (DeliveryError, OSError):  # broken settings must not keep a decision from being recorded
        return False


def _open_attempt(context: Context, store: Transaction, row: TaskRow, task: Task) -> None:
    number = task.attempt_count
    name = context.attempt_name(number)
    row.started_at, row.cleaned_at = row.started_at or timestamp(), None
    row.worktree_path = str(places.worktree_base(context.project, context.settings, context.env) / name)
    row.tmux_session, row.log_path = f"swarm-{name}", str(context.folder / f"attempt-{number}.log")
    attempt = AttemptRow(task_id=task.id, attempt_no=number, driver=task.driver, model=task.model)
    attempt.branch, attempt.started_at = names.attempt_branch(task.id, number), timestamp()
    attempt.worktree_path, attempt.tmux_session, attempt.log_path = (
        row.worktree_path,
        row.tmux_session,
        row.log_path,
    )
    if number == 1 and task.winner and (winner := store.task(task.winner)):
        row.base_commit = winner.base_commit
        for theirs in store.attempts(task.winner):
            attempt.conversation, attempt.counters = theirs.conversation, theirs.counters
            attempt.summary = theirs.summary
    store.add(attempt)


def _place(store: Transaction, row: TaskRow, task: Task) -> None:
    attempt = store.attempts(task.id)[-1]
    row.worktree_path = None if task.away else attempt.worktree_path
    row.tmux_session = None if task.away else attempt.tmux_session


def _update_attempt(context: Context, store: Transaction, before: Task, after: Task) -> None:
    ended = before.running is not None and (after.running is None or after.run != before.run)
    attempts = store.attempts(before.id) if ended or after.failure != before.failure else ()
    if not attempts:
        return
    attempt = attempts[-1]
    if (
        ended
        and (report := context.report())
        and report.outcome
        and report.outcome.ending != Ending.UNSTARTED
    ):
        if not (before.running and before.running.reviewer):
            attempt.ended_at, attempt.end_commit = timestamp(), report.outcome.commit or attempt.end_commit
            attempt.reason = report.outcome.reason
        if before.running and before.running.job.needs_agent:
            attempt.driver, attempt.model, attempt.exit_code = before.driver, before.model, report.exit_code
            attempt.conversation, attempt.counters = report.conversation, json.dumps(report.counters)
            attempt.summary = report.summary or attempt.summary
        for name, used in report.usage.items():
            setattr(attempt, name, (getattr(attempt, name) or 0) + used)
    setback = next((past for past in after.setbacks if past.attempt == attempt.attempt_no), None)
    if setback and setback not in before.setbacks:
        attempt.reason = setback.reason
    elif after.failure and after.status == State.ABANDONED and before.running:
        attempt.reason = after.failure.reason
