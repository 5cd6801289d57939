"""What follows from an action that was done, went unanswered or was refused."""

from delivery.core import outcomes, verdict
from delivery.core.decision import Decision
from delivery.core.observation import Ending
from delivery.core.states import FINISHED, Trigger
from delivery.core.task import Action, Failure, Hold, Job, Task, Work

PATIENCE_SECONDS = 12 * 3600
_LONGEST_GAP_SECONDS = 3600  # between two tries; for longer than that, the machine was asleep


def done(task: Task) -> Decision:
    """The first pending action is behind us."""
    decision = Decision(task)
    decision.set(pending=task.pending[1:], stuck_since=None)
    if task.pending[0] == Action.ANSWER:
        decision.set(feedback=())
    elif task.pending[0] == Action.LAUNCH and task.running:
        decision.wait(task.running.activity)
    return decision


def published(task: Task, number: int, url: str, now: float) -> Decision:
    assert task.work_commit
    assert task.pr_number in (None, number), "one task, one pull request"
    decision = done(task)
    decision.set(pr_number=number, pr_url=url)
    verdict.new_head(decision, task.work_commit, now)
    decision.wait("the gates")
    if task.feedback:
        decision.do(Action.ANSWER)
    return decision


def rerun(task: Task, taken: bool, now: float) -> Decision:
    decision = done(task)
    decision.set(rerun_at=now if taken else 0)
    if not taken:
        decision.note("rerun_refused", "This forge can't run the check again for us.")
    return decision


def joined(task: Task) -> Decision:
    """Someone else's commits go into the work, so it is no longer what anyone approved."""
    decision = Decision(task)
    decision.set(judged_commit=None)
    return decision


def overtaken(task: Task) -> Decision:
    """Someone pushed to the branch while we worked. Their commits are merged in, never overwritten."""
    decision = done(joined(task).task)
    failure = Failure("branch_moved", "Someone else pushed to the branch; taking their commits in.")
    outcomes.stumble(decision, failure, Work(Job.RECHECK))
    return decision


def unanswered(task: Task, cause: str, now: float) -> Decision:
    if task.pending[0] == Action.MERGE:  # never later, on gates that have grown old meanwhile
        decision = done(task)
        decision.wait(f"another try to merge: {cause}")
        return decision
    slept = max(0, now - (task.tried_at or now) - _LONGEST_GAP_SECONDS)
    since = min(now, task.stuck_since + slept) if task.stuck_since else now
    if now - since > PATIENCE_SECONDS:
        return refused(task, cause)
    decision = Decision(task)
    decision.set(stuck_since=since, tried_at=now)
    decision.wait(f"another try to {task.pending[0].replace('_', ' ')}: {cause}")
    return decision


def refused(task: Task, cause: str) -> Decision:
    action = task.pending[0]
    decision = done(task)
    if action in (Action.LAUNCH, Action.STOP) and task.running:
        decision.set(running=None)
        if task.status not in FINISHED:
            decision.set(due=outcomes.again_after(task.running))
            decision.abandon(Failure(Ending.BROKEN, cause))
            return decision
    if action == Action.PUBLISH:
        decision.move(Trigger.FAIL, cause)
        decision.set(failure=Failure("push_rejected", cause), hold=Hold.REFUSED, due=Work(Job.RECHECK))
        decision.wait(f"you: {cause} Then `delivery retry {task.id}`.", person=True)
        return decision
    if action == Action.RERUN:
        decision.set(rerun_at=0)
    if action == Action.MERGE:
        decision.set(failure=Failure("merge_refused", cause), merge_refused=task.head)
    decision.note(f"{action}_refused", cause)
    return decision
