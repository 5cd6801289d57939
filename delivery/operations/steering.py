"""A person's word on one task."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from delivery.agents.claude_program import with_token
from delivery.core import names, requests, results
from delivery.core.decision import Decision
from delivery.core.errors import DeliveryError
from delivery.core.pulls import Verdict
from delivery.core.states import FINISHED, JUDGED, State
from delivery.core.task import Action, Hold, Task
from delivery.forges.local import LocalForge
from delivery.operations import reports, texts
from delivery.operations.preflight import require_tools
from delivery.runtime import by_hand, environment, ledger, monitor, project, watching
from delivery.runtime.advance import advance, holding
from delivery.runtime.context import Context, Runtime
from delivery.store.reader import Record
from delivery.workspace import history, tmux, user_checkout


@dataclass(frozen=True)
class Killed:
    task: Record
    kept_on: list[str]  # the refs that hold its work


def context_of(repo: Path | None, task_id: str) -> Context:
    where = project.find(repo)
    reports.records(where, task_id)  # refuses an unknown task before anything is created
    return Runtime(where).task(task_id)


@contextmanager
def steering(context: Context) -> Iterator[None]:
    """Hold the task for a change, then take it as far as it can go."""
    try:
        with holding(context):
            yield
            advance(context, confirm=True)
        monitor.look_after_parent(context)
        monitor.start_waiting(context.runtime)
    finally:
        with suppress(DeliveryError):  # broken settings must not make a kill look as if it had failed
            watching.ensure(context.project, context.settings, context.env)


def record_of(context: Context) -> Record:
    return reports.records(context.project, context.id)[0]


def redirect(repo: Path | None, task_id: str, message: str) -> Record:
    """A running agent is interrupted and resumed with the message. An idle task starts a follow-up."""
    texts.require(message, "message")
    context = context_of(repo, task_id)
    with steering(context):
        _take_up_imported(context)
        if context.task.pending[:1] == (Action.LAUNCH,) and context.run_files.order.exists():
            ledger.apply(context, results.done)  # by a command that died before it could say so
        ledger.apply(context, lambda task: requests.redirect(task, message))
        by_hand.take_in(context)
        for entrant in map(context.runtime.task, context.task.children if context.task.racing else ()):
            with holding(entrant):
                if entrant.task.status not in FINISHED:
                    ledger.apply(entrant, lambda task: requests.redirect(task, message))
                    advance(entrant)
    return record_of(context)


def kill(repo: Path | None, task_id: str) -> Killed:
    """Abandon the task and end its processes. Its work is kept."""
    context = context_of(repo, task_id)
    with steering(context):
        ledger.apply(context, requests.kill)
    if context.row.tmux_session:
        with suppress(DeliveryError):
            context.session().kill()
    kept = [
        ref for each in (context, *map(context.runtime.task, context.task.children)) for ref in _refs(each)
    ]
    return Killed(record_of(context), [ref for ref in kept if history.resolve(context.git, ref)])


def _refs(context: Context) -> list[str]:
    number = context.task.attempt_count
    return [names.attempt_branch(context.id, number), context.branch, names.kept_ref(context.id, number)]


def retry(
    repo: Path | None,
    task_id: str,
    *,
    driver: str | None = None,
    model: str | None = None,
    message: str | None = None,
) -> Record:
    """Go on with a task that stopped, with new attempts and the environment of this command."""
    if message is not None:
        texts.require(message, "message")
    names.require_model(model or None)
    context = context_of(repo, task_id)
    # Settings that came with the `spawn` stay, unless they are given again.
    settings = {name: value for name, value in context.env.items() if name.startswith("DELIVERY_")}
    context.env = {**settings, **os.environ}
    with steering(context):
        task = context.task
        if not (away := context.uses_workers):
            require_tools(context.settings, context.env)
        name = context.settings.choose_driver(
            driver or task.driver, context.row.prompt_text or "", context.project.root, context.env, away=away
        )
        configured = context.settings.driver(name).model or None
        was_refused = task.failure is not None and task.failure.code == "unknown_model"
        chosen = model or (task.model if name == task.driver and not was_refused else configured)
        requests.retry(task, name, chosen, message or "")  # raises before anything is changed
        environment.keep(context.folder, with_token(context.env, context.settings.claude_oauth_token))
        context.update(tmux_socket=tmux.socket_for(context.env, os.getuid()))
        _take_up_imported(context)
        ledger.apply(context, lambda task: requests.retry(task, name, chosen, message or ""))
        if context.task.due:
            by_hand.take_in(context)
    if context.task.status == State.ABANDONED and context.task.failure:
        raise DeliveryError(context.task.failure.reason)
    return record_of(context)


def accept(repo: Path | None, task_id: str, commit: str | None = None) -> Record:
    """Release the holds on the task's present commit. `commit` is the one that the person saw."""
    context = context_of(repo, task_id)
    with steering(context):
        _require_head(context.task, commit)
        ledger.apply(context, lambda task: requests.accept(task, time.time()))
    return record_of(context)


def review(
    repo: Path | None,
    task_id: str,
    *,
    approve: bool,
    message: str = "",
    reviewer: str | None = None,
    commit: str | None = None,
) -> Record:
    """Review a pull request on the local forge. `commit` is the one that the person saw."""
    if not approve:
        texts.require(message, "message")
    context = context_of(repo, task_id)
    with steering(context):
        task, forge = context.task, context.forge()
        _require_head(task, commit)
        if not isinstance(forge, LocalForge):
            raise DeliveryError("This pull request is on a hosted forge.", f"Review it there: {task.pr_url}")
        if task.status not in JUDGED or not (task.pr_number and task.head):
            raise DeliveryError(f"Task {task_id} is {task.status}, so there is nothing to review yet.")
        author = reviewer or context.git.ask("config", "user.name") or context.env.get("USER") or "you"
        verdict = Verdict.APPROVED if approve else Verdict.CHANGES_REQUESTED
        forge.review(task.pr_number, task.head, author, verdict, message)
    return record_of(context)


def _require_head(task: Task, commit: str | None) -> None:
    """Asked under the task's lock, since whoever held that may have just taken in a push."""
    if commit not in (None, task.head):
        raise DeliveryError(f"Task {task.id} has a new commit.", "Look at its changes, then decide again.")


def _take_up_imported(context: Context) -> None:
    """A task from openclaw-swarm-core goes on from its old worktree or branch."""
    if context.row.site or context.task.work_commit:
        return
    git, old = context.git, Path(context.row.worktree_path or "").resolve()
    if (
        context.row.worktree_path
        and old != context.project.root
        and old in user_checkout.worktrees(git)
        and old.is_dir()
    ):
        work: str | None = user_checkout.snapshot(git.at(old), "Uncommitted work")
    else:
        work = history.resolve(git, f"refs/heads/{context.branch}")
    if work:
        history.keep(git, names.kept_ref(context.id, 0), work)

    def adopt(task: Task) -> Decision:
        decision = Decision(task)
        decision.set(work_commit=work)
        if context.site.forge == "local":  # its pull request was on another forge
            decision.set(pr_number=None, pr_url=None)
        return decision

    if context.task.hold == Hold.IMPORTED or work:
        ledger.apply(context, adopt)
