"""Doing a task's first pending action, and recording how that went."""

import time
from collections.abc import Callable

from delivery.core import requests, results
from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.states import FINISHED
from delivery.core.task import Action
from delivery.forges.local import LocalForge
from delivery.runtime import answering, environment, launching, ledger, publishing, stopping
from delivery.runtime.context import Context
from delivery.workspace.remote import OvertakenError


def act(context: Context) -> bool:
    """False if it got no answer, and is still pending."""
    action = context.task.pending[0]
    try:
        if action == Action.PUBLISH:
            number, url = publishing.publish(context)
            ledger.apply(context, lambda task: results.published(task, number, url, time.time()))
            return True
        if action == Action.RERUN:
            taken = _rerun(context)
            ledger.apply(context, lambda task: results.rerun(task, taken, time.time()))
            return True
        _ACTIONS[action](context)
    except OvertakenError:
        ledger.apply(context, results.overtaken)
    except (UnavailableError, OSError) as error:  # a full disk passes too
        cause = context.respect(error)
        if isinstance(error, PermissionError | NotADirectoryError | FileExistsError):
            ledger.apply(context, lambda task: results.refused(task, f"{cause}."))
            return True
        ledger.apply(context, lambda task: results.unanswered(task, cause, time.time()))
        return context.task.pending[:1] != (action,)
    except DeliveryError as error:
        cause = context.respect(error)
        ledger.apply(context, lambda task: results.refused(task, cause))
    else:
        ledger.apply(context, results.done)
    return True


def _rerun(context: Context) -> bool:
    pull, asked = context.seen.pull, {red.run for red in context.task.reruns}
    taken = [context.forge().rerun(check) for check in (pull.checks if pull else ()) if check.run in asked]
    return all(taken)


def _call_off(context: Context) -> None:
    from delivery.runtime.advance import advance, holding  # which imports this module

    why = f"Stopped, as {context.id} no longer needs it."
    for child in map(context.runtime.task, context.task.children):
        with holding(child):
            if child.task.status not in FINISHED:
                ledger.apply(child, lambda task: requests.kill(task, why))
            advance(child)
        if child.task.running:
            raise UnavailableError(f"{child.id} has not stopped yet.")
    if context.task.lead:
        from delivery.runtime.teams import seats

        seats.report_all(context, "stopped")


def _merge(context: Context) -> None:
    task = context.task
    assert task.pr_number
    assert task.head
    forge, judged = context.forge(), context.seen.branch
    if isinstance(forge, LocalForge) and judged:
        forge.merge(task.pr_number, task.head, onto=judged.base)
    else:
        forge.merge(task.pr_number, task.head)


def _close_issue(context: Context) -> None:
    assert context.task.issue
    context.forge().close_issue(context.task.issue)  # `Closes #N` works only on the default branch


_ACTIONS: dict[Action, Callable[[Context], None]] = {
    Action.LAUNCH: launching.launch,
    Action.STOP: stopping.stop,
    Action.ANSWER: answering.answer,
    Action.CALL_OFF: _call_off,
    Action.MERGE: _merge,
    Action.CLOSE_ISSUE: _close_issue,
    Action.FORGET: lambda context: environment.forget(context.folder),
}
