from dataclasses import replace

from delivery.core import requests, results, verdict
from delivery.core.decision import Decision
from delivery.core.observation import Branch, Observation, Rules
from delivery.core.pulls import Check, CheckState, PullRequest, PullState
from delivery.core.states import State
from delivery.core.task import Action, Task

RULES = Rules(hosted=True, auto_merge=True)
PULL = PullRequest(
    1, "url", PullState.OPEN, "swarm/t", "b", "main", "m", checks=(Check("test", CheckState.PASSED),)
)


def judged(task, *, merging):
    decision = Decision(task)
    seen = Observation(pull=replace(PULL, merging=merging), branch=Branch("b", "m", ahead=True, current=True))
    verdict.judge(decision, seen, RULES, 0)
    return decision.task


def test_what_the_queue_threw_out_is_queued_again_only_when_a_person_asks():
    task = judged(
        Task("t", "codex", status=State.READY, head="b", pr_number=1, attempt_count=1), merging=False
    )
    assert task.pending == (Action.MERGE,)
    task = judged(results.done(task).task, merging=True)
    for _ in range(2):
        task = judged(task, merging=False)
        assert (task.pending, task.needs_person) == ((), True)
    assert "out of its merge queue" in task.failure.reason
    assert requests.merge(task, "b", True, RULES).task.pending == (Action.MERGE,)
