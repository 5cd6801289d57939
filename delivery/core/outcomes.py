"""What follows from the end of a run."""

from delivery.core.decision import Decision
from delivery.core.observation import Ending, Outcome, Rules
from delivery.core.states import FINISHED, Trigger
from delivery.core.task import Action, Failure, Hold, Job, Work

MAX_STUMBLES = 8
FIRST_REST_SECONDS = 60  # doubled each time, where the agent names no time

# No agent can mend these, so a retry would only repeat them.
_FATAL = {Ending.LOGIN, Ending.MODEL, Ending.SETUP_FAILED, Ending.BROKEN}
_RESTFUL = {Ending.USAGE_LIMIT, Ending.OUTAGE}


def take_in(decision: Decision, outcome: Outcome, rules: Rules, now: float) -> None:
    task = decision.task
    assert task.running
    decision.set(running=None, work_commit=outcome.commit or task.work_commit)
    if outcome.cost_usd is not None:
        decision.set(cost_usd=(task.cost_usd or 0) + outcome.cost_usd)
    if task.status in FINISHED:
        return

    failure = Failure(outcome.ending, outcome.reason, outcome.evidence)
    again = again_after(task.running)
    if task.hold == Hold.TAKEN_OVER:
        decision.queue(again, "A person took over.")
    elif outcome.ending in _FATAL:
        decision.set(due=again)
        decision.abandon(failure)
    elif outcome.corrections < task.corrections:
        decision.queue(Work(Job.RESUME), "Interrupted to pass on a message.")
    elif outcome.question:
        decision.move(Trigger.FAIL, outcome.reason)
        decision.set(failure=failure, hold=Hold.QUESTION, due=again)
        decision.wait(
            f"your answer (`delivery redirect {task.id} -m ...`) to: {outcome.question}", person=True
        )
    elif outcome.ending in _RESTFUL:
        until = outcome.resets_at or 0
        decision.rest = (task.driver, until if until > now else now + FIRST_REST_SECONDS * 2**task.stumbles)
        stumble(decision, failure, again)
    elif outcome.ending == Ending.INTERRUPTED and (outcome.finished or not again.job.needs_agent):
        stumble(decision, failure, Work(Job.RECHECK) if outcome.finished else again)
    elif outcome.ending == Ending.CONFLICT:
        decision.fail(Trigger.FAIL, failure, Work(with_base=again.with_base, free=True))
    elif outcome.ending == Ending.NO_CHANGE and task.feedback and _only_answered(decision):
        decision.move(Trigger.PENDING, "The agent answered the feedback without changing the code.")
        decision.do(Action.ANSWER)
    elif outcome.ending == Ending.DONE:
        _deliver(decision, outcome, task.running, rules)
    else:
        decision.fail(Trigger.FAIL, failure, Work())


def again_after(work: Work) -> Work:
    """The work that takes up an unfinished run where it stopped."""
    return Work(Job.RESUME, work.with_base) if work.job.needs_agent else work


def stumble(decision: Decision, failure: Failure, work: Work) -> None:
    """Go again at no cost in attempts, but not for ever."""
    decision.set(failure=failure, stumbles=decision.task.stumbles + 1, due=work)
    if decision.task.stumbles > MAX_STUMBLES:
        decision.abandon(failure)
    else:
        decision.queue(work, failure.reason)


def _only_answered(decision: Decision) -> bool:
    """A comment may be a question or praise, but a red check is never answered with words."""
    task = decision.task
    return task.work_commit == task.head and task.ci_status != "failed"


def _deliver(decision: Decision, outcome: Outcome, work: Work, rules: Rules) -> None:
    task = decision.task
    only_base = work.job == Job.RECHECK and not rules.hosted and task.head == task.judged_commit
    decision.set(
        judged_commit=outcome.commit,
        checked=outcome.checked,
        same_work=(*task.same_work, task.head) if only_base and task.head else (),
    )
    if rules.hosted and outcome.checked and outcome.checked.failure:
        decision.fail(Trigger.FAIL, outcome.checked.failure, Work())  # no CI run for a failure we can see
    else:
        decision.do(Action.PUBLISH)
        decision.wait("the pull request to be updated" if task.pr_number else "the pull request to open")
