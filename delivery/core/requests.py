"""What follows when a person asks for something. A request that the state does not allow raises."""

from delivery.core import outcomes, verdict
from delivery.core.decision import Decision
from delivery.core.errors import DeliveryError
from delivery.core.observation import Rules
from delivery.core.states import FINISHED, JUDGED, State, Trigger
from delivery.core.task import Action, Failure, Hold, Job, Task, Work

CALLED_OFF = "called_off"


def kill(task: Task, why: str = "") -> Decision:
    """`why` is for a kill that no person asked for."""
    decision = Decision(task)
    if task.status == State.ABANDONED:
        return decision
    _require_active(task)
    if task.running and task.running.job.needs_agent:
        decision.set(due=Work(Job.RESUME if task.seat else Job.ATTEMPT))
    elif task.status == State.RUNNING and not (task.racing or task.seat):
        decision.set(due=task.running or Work(Job.RECHECK))
    if not why:
        decision.note("kill", "A person stopped the task.")
    decision.abandon(Failure(CALLED_OFF, why) if why else Failure("killed", "Killed on request."))
    return decision


def redirect(task: Task, message: str) -> Decision:
    _require_active(task)
    if task.hold == Hold.TAKEN_OVER:
        raise DeliveryError(
            f"A person has taken over {task.id}.", f"`delivery retry {task.id}` hands it back."
        )
    decision = Decision(task)
    _correct(decision, message)
    decision.set(hold=None)
    if task.racing:
        return decision
    if task.running:
        # A run that is not launched yet will be given the message anyway, unless it has no agent.
        if Action.LAUNCH not in task.pending or not task.running.job.needs_agent:
            decision.set(pending=(Action.STOP,))
        return decision
    _drop_actions(decision)
    work = (
        task.due if task.due and task.due.job.needs_agent else Work(Job.RESUME if task.seat else Job.ATTEMPT)
    )
    if work.job == Job.ATTEMPT or task.seat:
        decision.renew()
    decision.queue(work, "A follow-up was asked for.")
    return decision


def retry(task: Task, driver: str, model: str | None, message: str = "") -> Decision:
    if task.status == State.MERGED:
        _require_active(task)
    if task.parent:
        fix = f"Use `delivery retry {task.parent}` if that has stopped, and `delivery redirect` on it if not."
        raise DeliveryError(f"{task.id} only works for {task.parent}.", fix)
    if task.running or (task.racing and task.status not in FINISHED):
        raise DeliveryError(f"Task {task.id} is running.", f"Steer it with `delivery redirect {task.id}`.")
    decision = Decision(task)
    if task.status == State.ABANDONED:
        decision.move(Trigger.RETRY, "A retry was asked for.")
    elif not message:
        decision.note(Trigger.RETRY, "A retry was asked for.")
    decision.rest = (driver, 0)  # the person may know that its limit is lifted
    decision.set(hold=None, stumbles=0, driver=driver, model=model)
    decision.set(first_choice=task.first_choice if driver == task.driver else None)
    unread = [opinion for opinion in task.opinions if opinion.verdict is None]
    decision.set(opinions=tuple(opinion for opinion in task.opinions if opinion not in unread))
    if task.excused and task.status == State.CI_FAILED and not message:
        _blame(decision)
    decision.set(pending=tuple(action for action in task.pending if action != Action.FORGET))
    if message:
        return _then(decision, redirect(decision.task, message))
    stuck = task.hold or task.due or unread or task.blind_since
    if task.status in JUDGED and task.status != State.CI_FAILED and not stuck:
        fix = f"To ask for more, use `delivery redirect {task.id} --message ...`."
        raise DeliveryError(f"Task {task.id} is {task.status}: there is no failure to retry.", fix)
    if task.due is None and task.status == State.ABANDONED and task.pr_number:
        decision.move(Trigger.PENDING, "Watching the pull request again.")
    elif task.due is None and not decision.task.pending and not (task.status in JUDGED and task.pr_number):
        decision.queue(Work(), "A retry was asked for.")
    work = decision.task.due
    if work is None or work.job == Job.ATTEMPT:
        decision.renew()
    return decision


def take_over(task: Task) -> Decision:
    _require_active(task)
    if task.racing or (task.parent and not task.seat):
        raise DeliveryError(f"Task {task.id} is in a race.", "Take the task over once that has ended.")
    if task.seat and not task.seat.writes:
        raise DeliveryError(
            f"{task.seat.name} may not write.", f"Steer it with `delivery redirect {task.id}`."
        )
    if not task.attempt_count:
        raise DeliveryError(f"Task {task.id} has not started.", "Take it over once it runs.")
    decision = Decision(task)
    decision.set(hold=Hold.TAKEN_OVER)
    decision.note("take_over", "Automation is paused.")
    if task.running:
        decision.set(pending=(Action.STOP,))
    else:
        _drop_actions(decision)
        unfinished = task.due is not None and task.due.job == Job.RESUME and task.hold != Hold.QUESTION
        work = outcomes.again_after(task.due) if unfinished and task.due else Work(Job.COLLECT)
        decision.queue(work, "A person took over.")
    decision.wait(f"the person who took over; `delivery retry {task.id}` hands it back", person=True)
    return decision


def interrupt(task: Task) -> Decision:
    """End the run for `delivery stop`. It is taken up again at no cost."""
    decision = Decision(task)
    if task.running and Action.STOP not in task.pending:
        decision.set(paused_run=task.run, pending=(Action.STOP,))
    return decision


def hand_back(task: Task) -> Decision:
    decision = Decision(task)
    if task.hold == Hold.TAKEN_OVER:
        decision.set(hold=None)
        decision.note("hand_back", "Automation goes on.")
    return decision


def accept(task: Task, now: float) -> Decision:
    _require_active(task)
    if task.status not in JUDGED or not task.head:
        fix = f"`delivery show {task.id}` says what it waits on."
        raise DeliveryError(f"Task {task.id} is {task.status}, so there is no commit to accept.", fix)
    decision = Decision(task)
    if task.excused:
        _blame(decision)
        decision.note("accept", "A person made the failing check this task's to mend.")
        return decision
    decision.set(accepted=task.head, accepted_at=now)
    if task.concerns:
        decision.set(anchor_tests=task.checked.tests if task.checked else None)
        decision.set(anchor=task.head, accepted_concerns=(*task.accepted_concerns, *task.concerns))
    decision.note("accept", f"A person accepted {task.head[:8]}.")
    return decision


def merge(task: Task, commit: str | None, current: bool, rules: Rules) -> Decision:
    """Merge the work that was at `commit` when the person asked."""
    if task.status != State.READY:
        why = task.waiting_on and f"it waits on {task.waiting_on}"
        cause = f"Task {task.id} is {task.status}, not ready to merge{why and ': '}{why}."
        raise DeliveryError(cause, f"See `delivery show {task.id}`.")
    if not task.is_head(commit):
        fix = f"Look at `delivery diff {task.id}`, then merge again."
        raise DeliveryError(f"The branch of {task.id} has a new commit.", fix)
    decision = Decision(task)
    decision.set(hold=None, merge_refused=None)
    verdict.start_merge(decision, current, rules)
    return decision


def applied(task: Task, commit: str, place: str) -> Decision:
    """The ready work at `commit` is in the user's checkout now, so there is nothing left to merge."""
    decision = Decision(task)
    if task.status == State.READY and task.head == commit:
        decision.finish(Trigger.MERGE, f"The work was applied to {place}.")
    return decision


def _require_active(task: Task) -> None:
    if task.status in FINISHED:
        merged = task.status == State.MERGED
        fix = "Spawn a new task." if merged else f"`delivery retry {task.id} [--message ...]` revives it."
        raise DeliveryError(f"Task {task.id} is {task.status}.", fix)


def _blame(decision: Decision) -> None:
    task = decision.task
    decision.set(blamed=task.head, fix_base=task.fix_base or any(red.on_base for red in task.reds))
    decision.set(pending=tuple(action for action in task.pending if action != Action.RERUN))


def _correct(decision: Decision, message: str) -> None:
    decision.note("correction", message)
    decision.set(corrections=decision.task.corrections + 1)


def _drop_actions(decision: Decision) -> None:
    """Work that is about to change is neither published nor merged."""
    stale = (Action.PUBLISH, Action.RERUN, Action.MERGE)
    kept = tuple(action for action in decision.task.pending if action not in stale)
    decision.set(pending=kept, stuck_since=None)


def _then(first: Decision, second: Decision) -> Decision:
    return Decision(second.task, first.events + second.events, first.rest)
