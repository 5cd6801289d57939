"""A team as a direct run: the caller waits, and the reviewed result is put in their checkout."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from delivery.core import names, requests
from delivery.core.errors import DeliveryError
from delivery.core.states import State
from delivery.operations import limits, reports, spawning, steering, waiting
from delivery.operations.direct import DirectResult, require_timeout
from delivery.operations.orders import NewTask, Team
from delivery.runtime import ledger, project
from delivery.runtime.context import Context
from delivery.runtime.direct.changes import Changes, tracked
from delivery.runtime.direct.places import state_folder
from delivery.runtime.project import Project
from delivery.workspace import history, user_checkout
from delivery.workspace.git import Git


@dataclass(frozen=True)
class TeamRun:
    task: str | None = None  # with `resume`, a message for the master
    workdir: Path | None = None
    driver: str = "auto"
    model: str | None = None
    timeout: float = 600
    template: str = ""
    resume: str | None = None  # the id of a run that ended early


def run(
    request: TeamRun,
    on_text: Callable[[str], None] = lambda text: None,
    *,
    limited: bool,
    on_start: Callable[[str], None] = lambda task_id: None,
    stop: threading.Event | None = None,
) -> DirectResult:
    """The result's `conversation` is the id of the team's task and of its channel."""
    require_timeout(request.timeout)
    where = _repository(limits.require_allowed_repository(request.workdir) if limited else request.workdir)
    timeout, offsets = limits.clamp(request.timeout) if limited else request.timeout, dict[Path, int]()
    with limits.slot() if limited else nullcontext():
        name = _resume(where, request, offsets) if request.resume else _begin(where, request)
        on_start(name)
        status, error = _follow(where, name, timeout, offsets, on_text, stop or threading.Event())
    task, changes = reports.show(where.here, name), Changes([])
    if task["status"] == State.READY and not error:
        try:
            changes = _apply(where, steering.context_of(where.here, name))
        except DeliveryError as refusal:
            status, error = "failed", str(refusal)
    words = next((each["summary"] for each in reversed(task["attempts"]) if each["summary"]), "")
    return DirectResult(
        *(not error, status, words, error, changes.files, changes.restore_point),
        *(name, "teams", task["driver"], str(where.here), timeout, task["log_path"] or ""),
    )


def spawn(request: TeamRun, *, limited: bool) -> spawning.Spawned:
    """The same team, for a pull request. It does not wait."""
    repo = limits.require_allowed_repository(request.workdir) if limited else request.workdir
    asked = NewTask(request.task, driver=request.driver, model=request.model, team=Team(request.template))
    return spawning.spawn(repo, [asked])[0]


def _repository(workdir: Path | None) -> Project:
    try:
        return project.find(workdir)
    except DeliveryError as error:
        raise DeliveryError(
            error.cause, "A team needs a git repository; --native and `delivery exec` don't."
        ) from None


def _begin(where: Project, request: TeamRun) -> str:
    branch = user_checkout.current_branch(Git(where.here, os.environ))
    asked = NewTask(
        request.task, None, request.driver, request.model, branch, True, team=Team(request.template, True)
    )
    return str(spawning.spawn(where.here, [asked])[0].task["id"])


def _resume(where: Project, request: TeamRun, offsets: dict[Path, int]) -> str:
    assert request.resume
    context = steering.context_of(where.here, request.resume)
    if not (context.task.lead and context.task.lead.in_place):
        raise DeliveryError(f"Task {context.id} is not a run of `delivery teams`.", "Use `delivery retry`.")
    for _ in reports.news_of(where, steering.record_of(context), offsets):
        pass  # that was shown before
    if context.task.status in (State.ABANDONED, State.MERGED):
        steering.retry(where.here, context.id, message=request.task)
    elif request.task:
        steering.redirect(where.here, context.id, request.task)
    return context.id


def _follow(
    where: Project,
    name: str,
    timeout: float,
    offsets: dict[Path, int],
    on_text: Callable[[str], None],
    stop: threading.Event,
) -> tuple[str, str]:
    """How it ended, and the error if that is not well."""
    deadline, again = time.monotonic() + timeout, f"`delivery teams --resume {name}` goes on."
    for (task,) in waiting.follow(where.here, [name]):
        for owner, text in reports.news_of(where, task, offsets):
            for line in text.splitlines():
                on_text(f"[{owner or 'master'}] {line}")
        if not reports.is_at_rest(task) and (stop.is_set() or time.monotonic() > deadline):
            steering.kill(where.here, name)
            if stop.is_set():
                return "stopped", f"The team was stopped, and its work kept. {again}"
            return "timed_out", f"The team timed out after {timeout:g} s, and its work was kept. {again}"
    if task["status"] == State.ABANDONED and task["last_error_code"] != "no_change":
        return "failed", f"{task['last_error_reason']} {again}"
    if task["status"] not in (State.READY, State.MERGED, State.ABANDONED):
        return "failed", f"The team waits on {task['waiting_on']}. Then {again}"
    return "done", ""


def _apply(where: Project, context: Context) -> Changes:
    """Merged with whatever the user has changed meanwhile. Their index and HEAD stay as they are."""
    git, head = Git(where.here, os.environ), context.task.head or ""
    start = history.resolve(git, names.kept_ref(context.id, 0)) or ""
    label = f"teams {context.id}: {context.masked(context.row.title or '')}"
    with (
        steering.steering(context),
        tracked(where.here, state_folder(os.environ), label, confined=True) as changes,
    ):
        now = user_checkout.snapshot(git, "The checkout")
        tree = history.tree_of(git, now)
        merge = history.try_merge(git, history.commit(git, tree, [now, start], "The checkout"), head)
        if merge.conflicts:
            cause = (
                f"The team's work conflicts with what you changed meanwhile in {', '.join(merge.conflicts)}."
            )
            raise DeliveryError(
                cause, f"It is on {context.branch}; `delivery teams --resume {context.id}` tries again."
            )
        if patch := history.patch(git, tree, merge.tree, "-p", "--binary"):
            git("apply", "--whitespace=nowarn", stdin=patch + "\n")
        ledger.apply(context, lambda task: requests.applied(task, head, str(where.here)))
    return changes
