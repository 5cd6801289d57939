"""Best of N: hidden tasks make the first attempt side by side, and the task goes on from the best."""

from delivery.core.decision import Decision
from delivery.core.observation import Ending, Observation
from delivery.core.states import FINISHED, State, Trigger
from delivery.core.task import Action, Failure, Job, Task, Work

_UNFIT = (Ending.LOGIN, Ending.MODEL, Ending.USAGE_LIMIT)


def referee(decision: Decision, seen: Observation) -> None:
    task, entrants = decision.task, seen.entrants
    costs = [entrant.cost_usd for entrant in entrants if entrant.cost_usd is not None]
    decision.set(cost_usd=sum(costs) if costs else None)
    running = [entrant for entrant in entrants if entrant.status not in FINISHED or entrant.running]
    if task.status == State.QUEUED and any(entrant.attempt_count for entrant in running):
        decision.move(Trigger.START, f"The race between {', '.join(task.children)} started.")
    if not running:
        _go_on(decision, entrants)
    elif decision.task.status == State.QUEUED:
        decision.wait(running[0].waiting_on, person=running[0].needs_person)
    elif any(_passed(entrant) for entrant in entrants):
        decision.do(Action.CALL_OFF)
    else:
        decision.wait(f"the race between {', '.join(entrant.id for entrant in running)}")


def _go_on(decision: Decision, entrants: tuple[Task, ...]) -> None:
    """From the first whose work passed; failing that, from the one that got furthest."""
    best = max(entrants, key=lambda each: (_passed(each), bool(each.checked), _fit(each), each.attempt_count))
    for entrant in entrants:
        failure = entrant.failure or Failure("", "")
        decision.note("race", f"{entrant.id}: {'It passed.' if _passed(entrant) else failure.reason}")
    decision.set(racing=False, winner=best.id, driver=best.driver, model=best.model, checked=best.checked)
    decision.set(work_commit=best.work_commit or decision.task.work_commit)
    if best.checked:
        verb = "won" if _passed(best) else "got furthest"
        decision.queue(Work(Job.RECHECK, checked=True), f"{best.driver} {verb}.")
        return
    decision.queue(Work(), "No entrant finished its work.")
    decision.set(max_attempts=decision.task.max_attempts - 1)  # the race was one
    if not decision.task.max_attempts:
        decision.abandon(best.failure or Failure(Ending.AGENT_FAILED, "No entrant finished its work."))


def _passed(entrant: Task) -> bool:
    return entrant.checked is not None and entrant.checked.failure is None


def _fit(entrant: Task) -> bool:
    return not (entrant.failure and entrant.failure.code in _UNFIT)
