"""Taking one task as far as it can go now: observe, decide, commit, act."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from delivery.core import results
from delivery.core.decide import decide
from delivery.core.decision import Decision
from delivery.core.observation import Observation, Rules
from delivery.core.states import FINISHED, JUDGED
from delivery.core.task import Action, Task
from delivery.runtime import actions, ledger
from delivery.runtime.context import Context, Seen
from delivery.runtime.neighbours import Neighbours
from delivery.runtime.observe import Look, observe
from delivery.runtime.run_files import TASK_LOCK
from delivery.store import halts
from delivery.store.database import Transaction
from delivery.workspace.files import locked

_MOST_ACTIONS = 20  # in one go; the next pass does the rest


@contextmanager
def holding(context: Context, timeout: float | None = None) -> Iterator[None]:
    """Only the holder may decide or act for a task, however many monitors run."""
    with locked(context.folder / TASK_LOCK, timeout):
        context.reload()
        yield


def advance(context: Context, look: Look | None = None, *, confirm: bool = False) -> None:
    """The caller holds the task. `look` is its pull request, if a batch has just fetched it."""
    done: list[Action] = []
    while True:
        while context.task.pending:
            action = context.task.pending[0]
            if action == Action.MERGE and action in done:  # the forge took it, and does not show it yet
                ledger.apply(context, results.done)
                return
            if not action.winds_down and halts.current(context.project.database):
                return
            if len(done) > _MOST_ACTIONS or not actions.act(context):
                return
            done.append(action)
            look = None
        if done[-1:] == [Action.LAUNCH] and context.task.running:
            return
        was_running = context.task.running
        step(context, look, confirm=confirm)
        # A review leaves nothing to do, but for the gates to be looked at again.
        if not (context.task.pending or (was_running and context.task.status in JUDGED)):
            return


def step(context: Context, look: Look | None = None, *, confirm: bool = False) -> Observation:
    """Observe, decide and commit, but take none of this task's actions."""
    # A finished task only winds down, and must do so even if the settings are broken.
    rules = Rules() if context.task.status in FINISHED else context.rules
    seen = observe(context, look, confirm=confirm)
    if seen.pull and seen.branch and not confirm:
        trial = decide(context.task, seen, rules, time.time())
        if trial.events or trial.task.pending:  # worth a fetch, which a quiet pass is spared
            seen = observe(context, seen.pull, confirm=True)

    if context.task.leading and not (
        context.task.status in FINISHED or halts.current(context.project.database)
    ):
        from delivery.runtime.teams import steward

        seen = replace(seen, team=steward.tend(context))

    def judge(task: Task, store: Transaction) -> Decision:
        return decide(task, Neighbours(store).around(task, seen), rules, time.time())

    remembered = Seen(seen.pull, seen.branch or context.seen.branch) if seen.pull else None
    ledger.commit(context, judge, remembered)
    return seen
