"""What follows from a pull request's gates."""

from delivery.core import admission, feedback, gates, opinions, triage
from delivery.core.decision import Decision
from delivery.core.observation import Ending, Observation, Rules
from delivery.core.pulls import CheckState
from delivery.core.states import State, Trigger
from delivery.core.task import Action, Failure, Gate, Job, Mark, Red, Work

_CI_STATUS = {Mark.PASS: "passed", Mark.FAIL: "failed", Mark.WAIT: "pending", Mark.PERSON: "pending"}


def judge(decision: Decision, seen: Observation, rules: Rules, now: float) -> None:
    assert seen.pull
    assert seen.branch
    if seen.branch.tip != decision.task.head:
        decision.note("new_commit", f"Someone pushed {seen.branch.tip[:8]}.")
        decision.set(same_work=())
        new_head(decision, seen.branch.tip, now)
    if now < decision.task.head_since:  # the clock was set back, which must not lengthen any wait
        decision.set(head_since=now, accepted_at=decision.task.accepted_at + now - decision.task.head_since)
    case = gates.Case(decision.task, seen.pull, seen.branch, rules, now)
    found = {gate.name: gate for gate in gates.evaluate(case)}
    decision.set(gates=tuple(found.values()), ci_status=_CI_STATUS[found["checks"].mark], due=None)
    if seen.pull.head == seen.branch.tip:
        names = {*decision.task.known_checks, *(check.name for check in seen.pull.checks)}
        decision.set(known_checks=tuple(sorted(names)))
        triage.remember(decision, case, seen.diagnosis)
    if seen.branch.concerns and seen.branch.concerns != decision.task.concerns:
        decision.note("weakened", " ".join(seen.branch.concerns))
    decision.set(concerns=seen.branch.concerns, excused=False)

    if not _line_up_work(decision, case, found, seen):
        _settle(decision, case, found)
    news = feedback.unheard(decision.task, seen.pull, rules) if found["feedback"].mark == Mark.FAIL else ()
    if feedback.from_a_person(news, rules):
        decision.renew()
    if admission.admit(decision, seen, rules, now) and news and _agent_runs(decision):
        task = decision.task
        if feedback.from_a_person(news, rules):
            decision.note("review", "The agent was given a person's feedback.")
        decision.set(heard=(*task.heard, *(item.id for item in news)), feedback=(*task.feedback, *news))


def new_head(decision: Decision, commit: str, now: float) -> None:
    """Nothing that was known of the old head holds for this one."""
    decision.move(Trigger.PENDING, f"Pull request #{decision.task.pr_number} is at {commit[:8]}.")
    if commit != decision.task.head:
        decision.set(head=commit, head_since=now, reds=(), reruns=(), concerns=(), excused=False)
    decision.set(work_commit=commit, judged_commit=commit, gates=(), ci_status="pending")


def _agent_runs(decision: Decision) -> bool:
    return decision.task.running is not None and decision.task.running.job.needs_agent


def _line_up_work(decision: Decision, case: gates.Case, found: dict[str, Gate], seen: Observation) -> bool:
    """Set the work that a failed gate calls for. False if none does."""
    task, conflicts = decision.task, bool(case.branch.conflicts)
    red = found["checks"].mark == Mark.FAIL
    excused = triage.failing(decision, case) if red and seen.diagnosis else []
    reviewers = opinions.outstanding(task, case.pull, case.rules)
    if excused:
        decision.set(excused=True)
    if red and not excused:
        local = task.checked.failure if task.checked and case.has_no_ci else None
        failure = local or (seen.diagnosis.failure if seen.diagnosis else None)
        if failure is None:
            decision.move(Trigger.RED, found["checks"].reason)
            decision.wait(f"the log of the failed check: {seen.trouble or 'no answer'}")
        else:
            decision.fail(Trigger.RED, failure, Work(with_base=conflicts))
    elif found["feedback"].mark == Mark.FAIL:
        failure = Failure("changes_requested", f"There is {found['feedback'].reason}.")
        decision.fail(Trigger.FEEDBACK, failure, Work(with_base=conflicts))
    elif found["mergeable"].mark == Mark.FAIL and conflicts:
        failure = Failure(Ending.CONFLICT, f"The base moved, and {found['mergeable'].reason}.")
        decision.fail(Trigger.FAIL, failure, Work(with_base=True, free=True))
    elif found["mergeable"].mark == Mark.FAIL:
        decision.queue(Work(Job.RECHECK, with_base=True), "The branch must be brought up to date.")
    elif excused and seen.diagnosis:
        decision.move(Trigger.RED, f"{found['checks'].reason}, and the work may not be the cause.")
        triage.bide(decision, case, seen.diagnosis, excused)
    elif found["checks"].mark == Mark.PASS and reviewers:  # a red commit is not worth a review
        decision.queue(Work(Job.REVIEW, reviewer=reviewers[0]), f"Checks: {found['checks'].reason}.")
    elif found["checks"].mark == Mark.WAIT and case.has_no_ci and case.pull.head == case.branch.tip:
        decision.queue(Work(Job.RECHECK), "The check has not run on this commit.")
    else:
        return False
    return True


def _settle(decision: Decision, case: gates.Case, found: dict[str, Gate]) -> None:
    """Take the state that the gates allow, when there is no work to do."""
    task = decision.task
    closed = [gate for gate in found.values() if gate.mark != Mark.PASS]
    if not closed:
        _be_ready(decision, case, found["checks"].reason)
        return
    if found["feedback"].mark == Mark.PERSON and feedback.change_requests(case.pull, case.rules):
        decision.move(Trigger.FEEDBACK, "A change request stands.")
    elif found["checks"].mark == Mark.PASS:
        decision.move(Trigger.GREEN, f"Checks: {found['checks'].reason}.")
    else:
        decision.move(Trigger.PENDING, f"Waiting for {found['checks'].reason}.")
    person = all(gate.mark == Mark.PERSON for gate in closed)
    decision.wait("; ".join(dict.fromkeys(gate.reason for gate in closed)), person=person)

    asked = {red.name for red in task.reruns}
    cancelled = gates.counted(case.pull.checks, CheckState.CANCELLED)
    fresh = [Red(check.name, check.run) for check in cancelled if check.name not in asked]
    if fresh and found["checks"].mark == Mark.PERSON:
        decision.set(reruns=(*task.reruns, *fresh))
        decision.do(Action.RERUN)


def _be_ready(decision: Decision, case: gates.Case, checks: str) -> None:
    task = decision.task
    if task.status != State.READY:
        decision.move(Trigger.GREEN, f"Checks: {checks}.")
        decision.move(Trigger.READY, f"Every gate passes for {case.branch.tip[:8]}.")
    if task.enqueued == case.branch.tip and not case.pull.merging:
        # The queue tests a commit of its own, so ours stays green, and would be queued again without end.
        cause = f"The forge took #{case.pull.number} out of its merge queue; its page says why."
        decision.set(failure=Failure("merge_refused", cause), merge_refused=task.head)
        decision.note("merge_refused", cause)
    decision.set(enqueued=task.head if case.pull.merging else None)
    if case.pull.merging:
        decision.wait("the forge's merge queue")
    elif not case.rules.auto_merge or task.hold or decision.task.merge_refused == task.head:
        decision.wait(f"you: `delivery merge {task.id}`", person=True)
    else:
        start_merge(decision, case.branch.current, case.rules)


def start_merge(decision: Decision, current: bool, rules: Rules) -> None:
    """Merge a ready task; where there is no CI, only a result that was itself checked."""
    if current or decision.task.known_checks or not rules.check_command:
        decision.do(Action.MERGE)
        decision.wait("the merge")
    else:
        decision.queue(Work(Job.RECHECK, with_base=True), "The base moved; checking the merged result first.")
