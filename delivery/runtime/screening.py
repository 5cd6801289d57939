"""Sparing the tasks that only wait their lock and their transaction: `decide` is asked, and says so."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from delivery.core import gates
from delivery.core.decide import decide
from delivery.core.decision import Decision
from delivery.core.observation import Observation
from delivery.core.pulls import CheckState, PullState
from delivery.core.states import FINISHED, JUDGED
from delivery.runtime import ledger
from delivery.runtime.context import Context, Runtime
from delivery.runtime.neighbours import Neighbours
from delivery.runtime.observe import Look


def restless(runtime: Runtime, contexts: Sequence[Context], looks: Mapping[str, Look]) -> list[Context]:
    """Those that a step may change. When in doubt, a task is one of them."""
    trials = {}
    for context in contexts:
        with suppress(Exception):  # its step meets the same error, and reports it
            if seen := _as_before(context, looks.get(context.id)):
                trials[context.id] = context.task, seen, context.rules
    quiet = set()
    with suppress(Exception), runtime.database.transaction() as store:
        neighbours, now = Neighbours(store), time.time()
        for name, (task, seen, rules) in trials.items():
            if decide(task, neighbours.around(task, seen), rules, now) == Decision(task):
                quiet.add(name)
    return [context for context in contexts if context.id not in quiet]


def _as_before(context: Context, look: Look | None) -> Observation | None:
    """The observation, if it is the stored one, and neither git nor a runner need be asked."""
    task = context.task
    if task.status in FINISHED or task.pending or task.running or task.lead or ledger.has_progress(context):
        return None
    if not task.pr_number:
        return Observation()
    stored = context.seen
    pull, branch = stored.pull, stored.branch
    if not (pull and branch and pull == look and pull.state == PullState.OPEN and task.status in JUDGED):
        return None
    if pull.head != task.head or not branch.describes(pull.head, pull.base_head, task.anchor):
        return None
    return None if gates.counted(pull.checks, CheckState.FAILED) else Observation(pull=pull, branch=branch)
