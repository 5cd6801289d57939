"""The ten states, and every move between them."""

from enum import StrEnum


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PR_CREATED = "pr_created"
    CI_FAILED = "ci_failed"
    CI_PASSED = "ci_passed"
    CHANGES_REQUESTED = "review_changes_requested"
    READY = "ready_to_merge"
    MERGED = "merged"
    FAILED = "failed"
    ABANDONED = "abandoned"


class Trigger(StrEnum):
    START = "start"  # a run begins
    QUEUE = "queue"  # there is more to do, and not because the work was bad
    FAIL = "fail"  # the attempt gave nothing to publish, or the branch conflicts
    PENDING = "pending"  # the pull request has a commit that is not judged yet
    RED = "red"
    GREEN = "green"
    FEEDBACK = "feedback"
    READY = "ready"
    MERGE = "merge"
    ABANDON = "abandon"  # killed, closed, or out of attempts
    RETRY = "retry"  # only ever by `delivery retry`


_ENDINGS = {Trigger.MERGE: State.MERGED, Trigger.ABANDON: State.ABANDONED}
_ACTIVE = {**_ENDINGS, Trigger.QUEUE: State.QUEUED, Trigger.PENDING: State.PR_CREATED}
_JUDGED = {
    **_ACTIVE,
    Trigger.RED: State.CI_FAILED,
    Trigger.GREEN: State.CI_PASSED,
    Trigger.FEEDBACK: State.CHANGES_REQUESTED,
    Trigger.FAIL: State.FAILED,
}
_START = {Trigger.START: State.RUNNING}

TRANSITIONS: dict[State, dict[Trigger, State]] = {
    State.QUEUED: {**_ACTIVE, **_START},
    State.RUNNING: {**_ACTIVE, Trigger.FAIL: State.FAILED},
    State.PR_CREATED: _JUDGED,
    State.CI_FAILED: {**_JUDGED, **_START},
    State.CI_PASSED: {**_JUDGED, Trigger.READY: State.READY},
    State.CHANGES_REQUESTED: {**_JUDGED, **_START},
    State.READY: _JUDGED,
    State.FAILED: {**_ENDINGS, **_START, Trigger.QUEUE: State.QUEUED},
    State.MERGED: {},
    State.ABANDONED: {Trigger.RETRY: State.QUEUED},
}

FINISHED = frozenset({State.MERGED, State.ABANDONED})
# The states in which the pull request holds all the work, and its gates say what comes next.
JUDGED = frozenset(state for state, moves in TRANSITIONS.items() if Trigger.GREEN in moves)
