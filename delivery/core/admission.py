"""Whether the work that is due may start now."""

from datetime import UTC, datetime
from itertools import groupby

from delivery.core import escalation
from delivery.core.decision import Decision
from delivery.core.observation import Ending, Observation, Rules
from delivery.core.states import State, Trigger
from delivery.core.task import Action, Failure, Hold, Job, Task, Work

_LONG_REST_SECONDS = 12 * 3600  # a person would want to know, and perhaps pick another driver


def admit(decision: Decision, seen: Observation, rules: Rules, now: float) -> bool:
    """Start the run that is due, or say what it waits on. True if it started."""
    task = decision.task
    work = task.due
    if task.hold == Hold.IMPORTED and task.status != State.READY:
        ways = f"`delivery retry {task.id}` takes it up, `delivery kill {task.id}` drops it"
        decision.wait(f"you: openclaw-swarm-core left this task unfinished; {ways}", person=True)
    if work is None or task.hold or task.running or task.pending:
        return False
    if not _may_go_on(decision, work, rules):
        return False
    if work.job.needs_agent:
        escalation.relieve(decision, seen, rules, now)
    driver = work.reviewer.driver if work.reviewer else decision.task.driver

    blockers = [other for other in task.after if seen.others.get(other) != State.MERGED]
    if dead := [other for other in blockers if seen.others.get(other) == State.ABANDONED]:
        decision.wait(f"task {dead[0]}, which was abandoned: retry it, or kill this one", person=True)
    elif blockers:
        decision.wait(f"the merge of {', '.join(blockers)}")
    elif work.job.uses_model and (until := seen.resting.get(driver, 0)) > now:
        rest = f"rests until {datetime.fromtimestamp(until, UTC):%Y-%m-%d %H:%M} UTC"
        decision.wait(f"{driver}, which {rest}", person=until - now > _LONG_REST_SECONDS)
        if task.parent and not task.seat:  # a race does not wait for it
            decision.abandon(Failure(Ending.USAGE_LIMIT, f"{driver} {rest}."))
    elif work.job.uses_model and seen.busy >= rules.max_concurrent:
        decision.wait(f"a free slot (max_concurrent is {rules.max_concurrent})")
    else:
        _start(decision, work)
        return True
    return False


def within_budget(decision: Decision, rules: Rules) -> bool:
    """Abandons a task that is not."""
    task, limit = decision.task, rules.max_cost_usd
    if not (limit and task.cost_usd and task.cost_usd >= limit):
        return True
    why = f"The task has cost ${task.cost_usd:.4g}, and max_cost_usd is {limit:g}."
    _give_up(decision, f"{why} Raise that, then `delivery retry {task.id}`.", Ending.OVER_BUDGET)
    return False


def _may_go_on(decision: Decision, work: Work, rules: Rules) -> bool:
    """Abandons a task that has spent its attempts or its money, or is getting nowhere."""
    task, counts = decision.task, work.job == Job.ATTEMPT and not work.free
    if counts and task.attempt_count >= task.max_attempts:
        _give_up(decision, f"Gave up after {task.attempt_count} attempt{'s' * (task.attempt_count != 1)}.")
    elif counts and not escalation.escalate(decision, rules):
        why = f"Stopped early: {escalation.repeats(task)} attempts in a row ended in the same failure."
        _give_up(decision, f"{why} `delivery retry {task.id}` takes a --message or another --driver.")
    else:
        return not work.job.uses_model or within_budget(decision, rules)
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
        Job.RECHECK: "Checking the branch with its base merged in."
        if work.with_base
        else "Checking the work.",
        Job.REVIEW: f"Starting {work.activity}.",
    }
    decision.move(Trigger.START, messages[work.job])
    decision.set(due=None, running=work, run=task.run + 1, gates=())
    decision.do(Action.LAUNCH)
    decision.wait(work.activity)


def _give_up(decision: Decision, why: str, code: str = "") -> None:
    last = decision.task.failure or Failure("max_attempts", "")
    decision.abandon(Failure(code or last.code, f"{why} {summary(decision.task)}".strip(), last.evidence))


def summary(task: Task) -> str:
    told = []
    for (driver, reason), same in groupby(task.setbacks, lambda past: (past.driver, past.reason)):
        numbers = [str(past.attempt) for past in same]
        told.append(f"Attempt{'s' * (len(numbers) > 1)} {', '.join(numbers)} ({driver}): {reason}")
    return " ".join(told)
