"""What follows from the end of a run."""

from dataclasses import replace

from delivery.core import crew, opinions
from delivery.core.decision import Decision
from delivery.core.observation import Ending, Outcome, Rules
from delivery.core.states import FINISHED, Trigger
from delivery.core.task import Action, Failure, Hold, Job, Opinion, Task, Work

MAX_STUMBLES = 8

# No agent can mend these, so a retry would only repeat them.
_FATAL = {Ending.LOGIN, Ending.MODEL, Ending.SETUP_FAILED, Ending.NO_CHECK, Ending.BROKEN}
# The machine's doing, and not the agent's.
_HINDERED = {Ending.UNSTARTED, Ending.DISK_FULL}
# The first rest, where the agent names no time. Doubled each time, so that a daily quota comes back.
_RESTFUL = {Ending.USAGE_LIMIT: 360, Ending.OUTAGE: 60}


def take_in(decision: Decision, outcome: Outcome, rules: Rules, now: float) -> None:
    task = decision.task
    assert task.running
    reviewer = task.running.reviewer
    decision.set(running=None, work_commit=(None if task.reads_only else outcome.commit) or task.work_commit)
    if outcome.cost_usd is not None:
        decision.set(cost_usd=(task.cost_usd or 0) + outcome.cost_usd)
    if task.status in FINISHED:
        return

    failure = Failure(outcome.ending, outcome.reason, outcome.evidence, _signature(task, outcome))
    again = again_after(task.running)
    if task.hold == Hold.TAKEN_OVER:
        decision.queue(Work(Job.COLLECT) if reviewer else again, "A person took over.")
    elif (outcome.ending in _FATAL and not reviewer) or (outcome.question and task.parent and not task.seat):
        decision.set(due=Work(Job.RECHECK) if outcome.ending == Ending.NO_CHECK else again)
        decision.abandon(failure)
    elif outcome.corrections < task.corrections:
        decision.queue(Work(Job.RESUME), "Interrupted to pass on a message.")
    elif outcome.ending == Ending.INTERRUPTED and task.paused_run == task.run:
        decision.queue(Work(Job.RECHECK) if outcome.finished else again, "Interrupted by `delivery stop`.")
    elif outcome.ending == Ending.OVER_BUDGET:
        decision.queue(again, outcome.reason)  # admission knows whether the limit has been raised
    elif outcome.ending in _HINDERED:
        stumble(decision, failure, Work(Job.RECHECK) if outcome.finished else again)
    elif reviewer and outcome.ending not in _RESTFUL:
        _take_opinion(decision, outcome, reviewer.driver)
    elif task.seat and (
        task.parent if outcome.question else outcome.ending in (Ending.DONE, Ending.NO_CHANGE)
    ):
        crew.end_turn(decision, outcome)
    elif outcome.question:
        decision.move(Trigger.FAIL, outcome.reason)
        decision.set(failure=failure, hold=Hold.QUESTION, due=again)
        decision.wait(
            f"your answer (`delivery redirect {task.id} -m ...`) to: {outcome.question}", person=True
        )
    elif outcome.ending in _RESTFUL:
        until = outcome.resets_at or 0
        driver = reviewer.driver if reviewer else task.driver
        decision.rest = (driver, until if until > now else now + _RESTFUL[outcome.ending] * 2**task.stumbles)
        stumble(decision, failure, again)
    elif outcome.ending == Ending.INTERRUPTED and (outcome.finished or not again.job.needs_agent):
        stumble(decision, failure, Work(Job.RECHECK) if outcome.finished else again)
    elif outcome.ending == Ending.CONFLICT:
        decision.fail(Trigger.FAIL, failure, Work(with_base=again.with_base, free=True))
    elif outcome.ending == Ending.NO_CHANGE and task.feedback and _only_answered(decision):
        decision.move(Trigger.PENDING, "The agent answered the feedback without changing the code.")
        decision.do(Action.ANSWER)
    elif outcome.answer and task.pr_number and _only_answered(decision):
        decision.move(Trigger.PENDING, f"The agent answered without changing the code: {outcome.answer}")
    elif outcome.ending == Ending.DONE:
        _deliver(decision, outcome, task, rules)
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


def _signature(task: Task, outcome: Outcome) -> str:
    if outcome.ending == Ending.NO_CHANGE:  # whatever was wrong still is
        return (task.setbacks[-1].signature if task.setbacks else "") or outcome.ending
    return outcome.reason if outcome.ending in (Ending.STALLED, Ending.AGENT_FAILED) else ""


def _take_opinion(decision: Decision, outcome: Outcome, reviewer: str) -> None:
    """A review that gave no verdict is tried once more, and is never an approval."""
    task = decision.task
    opinion = outcome.opinion or Opinion(reviewer, task.head or "", None, outcome.reason)
    if opinion.verdict is None:
        last = outcome.ending in _FATAL or opinions.on_head(task, reviewer) is not None
        opinion = replace(opinion, last_word=last)
    decision.set(opinions=(*(each for each in task.opinions if each.reviewer != reviewer), opinion))
    verdict = (opinion.verdict or "no verdict").replace("_", " ")
    decision.move(Trigger.PENDING, f"The review by {reviewer}: {verdict}. {opinion.summary}".strip())
    decision.wait("the gates")


def _only_answered(decision: Decision) -> bool:
    """A comment may be a question or praise, but a red check is never answered with words."""
    task = decision.task
    return task.work_commit == task.head and (task.ci_status != "failed" or task.excused)


def _deliver(decision: Decision, outcome: Outcome, before: Task, rules: Rules) -> None:
    task, work = decision.task, before.running
    assert work
    # A check that was interrupted is run again in the same way, but on work that no one has approved.
    from_head = task.head == task.judged_commit == before.work_commit
    only_base = work.job == Job.RECHECK and not task.known_checks and from_head
    checked = outcome.checked or (task.checked if work.checked else None)
    red = checked.failure if checked else None
    if only_base and task.anchor_tests and checked and task.checked:  # the base may add and remove tests
        decision.set(anchor_tests=task.anchor_tests + (checked.tests or 0) - (task.checked.tests or 0))
    decision.set(
        judged_commit=outcome.commit,
        checked=checked,
        same_work=(*task.same_work, task.head) if only_base and task.head else (),
    )
    if task.parent:  # the task that it runs for does the publishing
        decision.abandon(red or Failure("race_over", f"Its work passed, and is for {task.parent} to take."))
    elif rules.hosted and red:
        decision.fail(Trigger.FAIL, red, Work())  # no CI run for a failure we can see
    else:
        decision.do(Action.PUBLISH)
        decision.wait("the pull request to be updated" if task.pr_number else "the pull request to open")
