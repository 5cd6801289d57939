"""Merging, which is a person's act."""

import time
from collections.abc import Callable
from pathlib import Path

from delivery.core import requests
from delivery.core.errors import DeliveryError
from delivery.core.states import JUDGED, State
from delivery.core.task import Job
from delivery.operations.halting import require_going
from delivery.operations.steering import context_of, record_of, steering
from delivery.runtime import by_hand, ledger
from delivery.runtime.advance import advance, holding, step
from delivery.runtime.context import Context
from delivery.store.reader import Record

_ROUNDS = 10  # other merges may move the base while ours is being checked


def merge(
    repo: Path | None, task_id: str, tell: Callable[[str], None] = lambda _: None, commit: str | None = None
) -> Record:
    """Merge the commit that passed the gates, and no other. `commit` is the one that the person saw."""
    context = context_of(repo, task_id)
    require_going(context.project)
    if context.task.status == State.READY and (edited := by_hand.edited(context)):
        tell(
            f"Edits in {edited.path} are not part of this merge. They stay there, and on a ref after cleanup."
        )
    commit, attempt = commit or context.task.head, context.task.attempt_count
    for _ in range(_ROUNDS):
        with steering(context):
            _ask(context, commit, attempt)
        task = context.task
        if task.status == State.MERGED or (context.seen.pull and context.seen.pull.merging):
            return record_of(context)
        if task.merge_refused and task.failure:
            raise DeliveryError(task.failure.reason)
        if task.running and task.running.job == Job.RECHECK:
            tell(f"{context.base_branch} has moved; checking the merged result first.")
            _wait_for_check(context)
        else:
            time.sleep(0.5)
    raise DeliveryError(
        f"Task {task_id} is not merged yet: it waits on {context.task.waiting_on}.", "Try again."
    )


def _ask(context: Context, commit: str | None, attempt: int) -> None:
    if context.task.pending:
        advance(context, confirm=True)
    seen = step(context, confirm=True)
    task = context.task
    if task.pending:  # what the look has set going, such as a retry, goes on whatever we answer
        advance(context)
        task = context.task
    if task.status == State.MERGED or (task.running and task.running.job == Job.RECHECK):
        return
    if task.attempt_count > attempt and task.failure:
        cause = f"Task {task.id} was not merged. On a fresh look at it and its base: {task.failure.reason}"
        raise DeliveryError(cause, f"The agent is mending that; see `delivery wait {task.id}`.")
    if task.status in JUDGED and not seen.branch:
        raise DeliveryError(f"The gates of {task.id} can't be checked now. {seen.trouble}".strip())
    current, rules = bool(seen.branch and seen.branch.current), context.rules
    ledger.apply(context, lambda task: requests.merge(task, commit, current, rules))


def _wait_for_check(context: Context) -> None:
    run = context.task.run
    while context.task.running and context.task.run == run:
        time.sleep(0.1)
        with holding(context):
            advance(context)
    for _ in range(60):  # a hosted forge takes a moment to show the push
        if context.task.status != State.PR_CREATED:
            return
        time.sleep(0.5)
        with holding(context):
            advance(context)
