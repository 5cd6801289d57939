"""The eight states of a work item, and every move between them. Pure."""

from enum import StrEnum


class Status(StrEnum):
    READY = "ready"
    ASSIGNED = "assigned"
    RUNNING = "running"
    BLOCKED = "blocked"
    REVIEW = "review"
    VERIFIED = "verified_complete"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Move(StrEnum):
    EDIT = "edit"
    ASSIGN = "assign"  # to a member or to a task
    RELEASE = "release"  # its owner is gone
    START = "start"  # never asked for: its dependencies have finished
    BLOCK = "block"
    UNBLOCK = "unblock"
    SUBMIT = "submit"
    EVIDENCE = "evidence"
    APPROVE = "approve"
    RETURN = "return"  # changes are asked for
    ESCALATE = "escalate"  # changes are asked for, and the rounds are used up
    ACCEPT = "accept"  # only ever by the operator
    FAIL = "fail"
    CANCEL = "cancel"


_OPEN = {Move.CANCEL: Status.CANCELLED}
_OWNED = {**_OPEN, Move.FAIL: Status.FAILED, Move.RELEASE: Status.READY}
_ASSIGN = {Move.ASSIGN: Status.ASSIGNED}

MOVES: dict[Status, dict[Move, Status]] = {
    Status.READY: {**_OPEN, **_ASSIGN, Move.EDIT: Status.READY},
    Status.ASSIGNED: {**_OWNED, **_ASSIGN, Move.EDIT: Status.ASSIGNED, Move.START: Status.RUNNING},
    Status.RUNNING: {
        **_OWNED,
        **dict.fromkeys((Move.EDIT, Move.EVIDENCE), Status.RUNNING),
        Move.BLOCK: Status.BLOCKED,
        Move.SUBMIT: Status.REVIEW,
    },
    Status.BLOCKED: {**_OWNED, **_ASSIGN, Move.EDIT: Status.BLOCKED, Move.UNBLOCK: Status.ASSIGNED},
    Status.REVIEW: {
        **_OWNED,
        **dict.fromkeys((Move.EDIT, Move.EVIDENCE, Move.APPROVE), Status.REVIEW),
        Move.RETURN: Status.RUNNING,
        Move.ESCALATE: Status.BLOCKED,
        Move.ACCEPT: Status.VERIFIED,
    },
    Status.FAILED: {**_OPEN, **_ASSIGN, Move.EDIT: Status.FAILED},
    Status.VERIFIED: {},
    Status.CANCELLED: {},
}

FINISHED = frozenset(status for status, moves in MOVES.items() if not moves)
# The states in which an item's files are spoken for.
HOLDING = frozenset(status for status, moves in MOVES.items() if Move.RELEASE in moves)
