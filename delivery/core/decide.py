"""The one function that says what a task does next."""

from dataclasses import replace

from delivery.core import admission, crew, outcomes, race, verdict
from delivery.core.decision import Decision
from delivery.core.observation import Observation, Rules
from delivery.core.pulls import PullRequest, PullState
from delivery.core.states import FINISHED, JUDGED, Trigger
from delivery.core.task import Action, Failure, Task

_BLIND_SECONDS = 3600


def decide(task: Task, seen: Observation, rules: Rules, now: float) -> Decision:
    decision = Decision(task)
    if task.pending:
        return decision  # what was seen may predate those actions
    if task.running and seen.outcome:
        outcomes.take_in(decision, seen.outcome, rules, now)
    elif task.running and seen.runner_gone:
        decision.do(Action.STOP)
    if decision.task.status in FINISHED or seen.halted:
        return decision
    if decision.rest:  # it is stored only with this decision, which must not start the same driver again
        seen = replace(seen, resting={**seen.resting, decision.rest[0]: decision.rest[1]})
    if seen.team:
        crew.lead(decision, seen.team, rules)
    elif task.racing:
        race.referee(decision, seen)
        if decision.task.racing:
            return decision

    if seen.pull and seen.pull.state != PullState.OPEN:
        _follow_ending(decision, seen.pull)
    elif task.status not in JUDGED:  # as it was when the forge was looked at
        admission.admit(decision, seen, rules, now)
    elif seen.pull and seen.branch:
        verdict.judge(decision, seen, rules, now)
    else:
        decision.wait(f"the forge: {seen.trouble or 'no answer'}")
    _note_trouble(decision, seen, now)
    return decision


def _note_trouble(decision: Decision, seen: Observation, now: float) -> None:
    """A forge that refuses us, or stays silent for long, is for a person to look into."""
    task = decision.task
    since = (task.blind_since or now) if seen.trouble and task.status in JUDGED else None
    decision.set(blind_since=since)
    if since and (seen.refused or now - since > _BLIND_SECONDS):
        way = f"After a change of token, `delivery retry {task.id}`."
        decision.wait(f"you: {seen.trouble} {way}", person=True)


def _follow_ending(decision: Decision, pull: PullRequest) -> None:
    task = decision.task
    if pull.state == PullState.CLOSED:
        reason = f"Pull request #{pull.number} was closed, or its branch deleted. Restore it before a retry."
        decision.abandon(Failure("pr_closed", reason))
        return
    decision.set(head=pull.head, due=None)
    decision.finish(Trigger.MERGE, f"Pull request #{pull.number} was merged into {pull.base}.")
    if task.issue:
        decision.set(pending=(Action.CLOSE_ISSUE, *decision.task.pending))
