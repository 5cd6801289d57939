"""Whether a red check on a hosted forge is worth an agent's turn."""

from collections.abc import Iterable
from dataclasses import replace

from delivery.core import gates
from delivery.core.decision import Decision
from delivery.core.gates import Case
from delivery.core.observation import Diagnosis
from delivery.core.pulls import CheckState
from delivery.core.task import Action, Job, Red, Work

_RERUN_SECONDS = 300  # for a re-run that the forge took to show
_SIBLINGS_SECONDS = 1800  # for the other checks to finish first


def remember(decision: Decision, case: Case, diagnosis: Diagnosis | None) -> None:
    """Keep what has failed on this commit. What then passes on it was a flake."""
    known = {red.name: red for red in decision.task.reds}
    for red in diagnosis.reds if diagnosis else ():
        # The base may have healed since, and the commit that shared this failure be out of sight.
        shared = red.name in known and known[red.name].on_base and known[red.name].signature == red.signature
        known[red.name] = replace(red, on_base=red.on_base or shared)
    passed = {check.name for check in case.pull.checks if check.state == CheckState.PASSED}
    flakes = tuple(red for red in known.values() if red.name in passed and not red.on_base)
    if flakes:
        decision.flakes = flakes
        decision.note("flake", f"{_names(flakes)} failed, then passed on the same commit.")
    decision.set(reds=tuple(red for red in known.values() if red.name not in passed))


def failing(decision: Decision, case: Case) -> list[Red]:
    """The failures that stand, if there is an excuse for each. Otherwise none: the agent is needed."""
    task = decision.task
    names = [check.name for check in gates.counted(case.pull.checks, CheckState.FAILED)]
    reds = [replace(red, on_base=red.on_base and not task.fix_base) for red in task.reds if red.name in names]
    excused = all(red.on_base or red.not_ours or _may_pass(decision, case, red) for red in reds)
    return reds if excused and len(reds) == len(names) and task.blamed != task.head else []


def bide(decision: Decision, case: Case, diagnosis: Diagnosis, reds: list[Red]) -> None:
    """Do what may turn these checks green without an agent, or wait for it."""
    task, base = decision.task, case.pull.base
    shared = [red for red in reds if red.on_base]
    broken = [red for red in shared if diagnosis.base_checks.get(red.name) != CheckState.PASSED]
    # A base that has failed by chance is not going to be run again, so its failure does not rule ours out.
    hopeful = [red for red in reds if red not in broken or red.not_ours or red.suspicion]
    if shared and not broken and not case.branch.current:
        decision.queue(Work(Job.RECHECK, with_base=True), f"{base} has healed; bringing it in.")
    elif fresh := [red for red in hopeful if all(red.name != asked.name for asked in task.reruns)]:
        _rerun(decision, case, fresh)
    elif any(_awaited(decision, case, red) for red in reds):
        decision.wait(f"the re-run of {_names(reds)}")
    elif broken:
        # Between a push to the base and its checks, there is nothing for a person to do.
        person = any(diagnosis.base_checks.get(red.name) == CheckState.FAILED for red in broken)
        way = f"`delivery accept {task.id}` makes fixing it this task's job"
        decision.wait(
            f"{base} to pass {_names(broken)}, which failed there in the same way; {way}", person=person
        )
    else:
        ways = f"run it again on the forge, or `delivery accept {task.id}` hands it to the agent"
        decision.wait(f"you: {_names(reds)} failed, and {_cause(reds[0], base)}; {ways}", person=True)


def _rerun(decision: Decision, case: Case, reds: list[Red]) -> None:
    # A job that is still running may find a real fault, and GitHub repeats nothing before it ends.
    running = gates.counted(case.pull.checks, CheckState.PENDING)
    if running and case.now - decision.task.head_since < _SIBLINGS_SECONDS:
        decision.wait(f"{', '.join(check.name for check in running)} to finish, before a re-run")
        return
    decision.note("rerun", f"Asking for a re-run of {_names(reds)}: {_cause(reds[0], case.pull.base)}.")
    decision.set(reruns=(*decision.task.reruns, *reds))
    decision.do(Action.RERUN)
    decision.wait(f"the re-run of {_names(reds)}")


def _may_pass(decision: Decision, case: Case, red: Red) -> bool:
    """A suspected flake has one more run."""
    tried = any(red.name == asked.name for asked in decision.task.reruns)
    return bool(red.suspicion) and (not tried or _awaited(decision, case, red))


def _awaited(decision: Decision, case: Case, red: Red) -> bool:
    task = decision.task
    return any(red.run == asked.run for asked in task.reruns) and case.now - task.rerun_at < _RERUN_SECONDS


def _cause(red: Red, base: str) -> str:
    return red.not_ours or red.suspicion or f"{base} failed it too, and has passed it since"


def _names(reds: Iterable[Red]) -> str:
    return ", ".join(red.name for red in reds)
