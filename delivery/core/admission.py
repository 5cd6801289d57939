"""Whether the work that is due may start now."""

from datetime import UTC, datetime

from delivery.core.decision import Decision
from delivery.core.observation import Observation, Rules
from delivery.core.states import State, Trigger
from delivery.core.task import Action, Failure, Hold, Job, Task, Work


def admit(decision: Decision, seen: Observation, rules: Rules, now: float) -> bool:
    """Start the run that is due, or say what it waits on. True if it started."""
    task = decision.task
    work = task.due
    if task.hold == Hold.IMPORTED and task.status != State.READY:
        ways = f"`delivery retry {task.id}` takes it up, `delivery kill {task.id}` drops it"
        decision.wait(f"you: openclaw-swarm-core left this task unfinished; {ways}", person=True)
    if work is None or task.hold or task.running or task.pending:
        return False
    if work.job == Job.ATTEMPT and not work.free and task.attempt_count >= task.max_attempts:
        _give_up(decision, f"Gave up after {task.attempt_count} attempt{'s' * (task.attempt_count != 1)}.")
        return False

    blockers = [other for other in task.after if seen.others.get(other) != State.MERGED]
    if dead := [other for other in blockers if seen.others.get(other) == State.ABANDONED]:
        decision.wait(f"task {dead[0]}, which was abandoned: retry it, or kill this one", person=True)
    elif blockers:
        decision.wait(f"the merge of {', '.join(blockers)}")
    elif work.job.needs_agent and (until := seen.resting.get(task.driver, 0)) > now:
        moment = datetime.fromtimestamp(until, UTC)
        decision.wait(f"{task.driver}, which rests until {moment:%Y-%m-%d %H:%M} UTC")
    elif work.job.needs_agent and seen.busy >= rules.max_concurrent:
        decision.wait(f"a free slot (max_concurrent is {rules.max_concurrent})")
    else:
        _start(decision, work)
        return True
    return False


def _start(decision: Decision, work: Work) -> None:
    task = decision.task
    if work.job == Job.ATTEMPT or task.attempt_count == 0:
        decision.set(
            attempt_count=task.attempt_count + 1, max_attempts=task.max_attempts + work.free, stumbles=0
        )
    number = decision.task.attempt_count
    messages = {
        Job.ATTEMPT: f"Attempt {number} started with {task.driver}.",
        Job.RESUME: f"Attempt {number} resumed with {task.driver}.",
        Job.COLLECT: "Checking what was left in the worktree.",
        Job.RECHECK: "Checking the branch with its base merged in." if work.with_base else "Checking again.",
    }
    decision.move(Trigger.START, messages[work.job])
    decision.set(due=None, running=work, run=task.run + 1, gates=())
    decision.do(Action.LAUNCH)
    decision.wait("the agent" if work.job.needs_agent else "the check")


def _give_up(decision: Decision, why: str) -> None:
    last = decision.task.failure or Failure("max_attempts", "")
    decision.abandon(Failure(last.code, f"{why} {summary(decision.task)}".strip(), last.evidence))


def summary(task: Task) -> str:
    return " ".join(f"Attempt {past.attempt} ({past.driver}): {past.reason}" for past in task.setbacks)
