"""Teams: the task's agent is the master, and its members are hidden tasks that take turns."""

from dataclasses import replace

from delivery.core import admission
from delivery.core.decision import Decision
from delivery.core.observation import Ending, Outcome, Rules, Standing
from delivery.core.pulls import Verdict
from delivery.core.states import Trigger
from delivery.core.task import Action, Failure, Job, Opinion, Task, Work

MOST_TURNS = 30


def end_turn(decision: Decision, outcome: Outcome) -> None:
    """In a team, a turn that changes nothing is no failure, and a question goes to the master."""
    task = decision.task
    assert task.seat
    decision.set(seat=replace(task.seat, turns=task.seat.turns + 1, asks=outcome.question), stumbles=0)
    if task.seat.writes and not outcome.question:
        decision.set(judged_commit=outcome.commit)
    if task.parent:
        decision.queue(None, "Its turn has ended.")
    decision.wait("mail" if task.parent else "the team")


def wake(task: Task) -> Decision:
    decision = Decision(task)
    if task.is_idle:
        decision.queue(Work(Job.RESUME), "There is mail for it.")
    return decision


def revive(task: Task) -> Decision:
    """A member that was stopped with its team goes on with it."""
    decision = Decision(task)
    decision.move(Trigger.RETRY, "Its team goes on.")
    decision.set(failure=None, pending=tuple(action for action in task.pending if action != Action.FORGET))
    decision.wait("mail")
    return decision


def take_in(task: Task, commit: str, what: str) -> Decision:
    assert task.lead
    decision = Decision(task)
    decision.set(work_commit=commit, lead=replace(task.lead, merged=task.lead.merged + 1))
    decision.note("team", f"Merged {what}.")
    return decision


def lead(decision: Decision, team: Standing, rules: Rules) -> None:
    task = decision.task
    assert task.lead
    if team.cost_usd is not None:
        total = (task.cost_usd or 0) + (team.cost_usd - task.lead.cost_usd)
        decision.set(cost_usd=total, lead=replace(task.lead, cost_usd=team.cost_usd))
    if not task.is_idle or ((team.busy or team.news) and not admission.within_budget(decision, rules)):
        return
    if team.news:
        _wake_master(decision)
    elif team.busy:
        decision.wait(f"the team: {', '.join(team.busy)}")
    elif team.unfinished:
        way = f"See `delivery board list --channel {task.id}`, or tell the master with `delivery redirect {task.id}`"
        decision.wait(f"you: {'; '.join(team.unfinished)}. {way}", person=True)
    elif not task.lead.merged:
        decision.abandon(Failure(Ending.NO_CHANGE, "The team changed nothing."))
    else:
        _conclude(decision, team)


def _wake_master(decision: Decision) -> None:
    lead = decision.task.lead
    assert lead
    if lead.woken >= MOST_TURNS:
        decision.abandon(
            Failure("team_turns", f"The master took {MOST_TURNS} turns, and the job is not done.")
        )
    else:
        decision.set(lead=replace(lead, woken=lead.woken + 1))
        decision.queue(Work(Job.RESUME), "There is news for the master.")


def _conclude(decision: Decision, team: Standing) -> None:
    """From here on it is an ordinary task, whose further commits the team's reviewer must approve."""
    task = decision.task
    assert task.lead
    assert task.work_commit
    reviewed = Opinion(
        task.lead.reviewer.driver,
        task.work_commit,
        Verdict.APPROVED,
        "Each part was reviewed.",
        by=", ".join(team.approvers),
    )
    decision.set(seat=None, lead=replace(task.lead, last_attempt=task.attempt_count), opinions=(reviewed,))
    decision.set(anchor=None)  # a master that stalled was no failure of the work
    decision.do(Action.CALL_OFF)
    decision.queue(Work(Job.RECHECK), "The team has finished.")
