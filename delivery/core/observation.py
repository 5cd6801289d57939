"""What the monitor saw, and the settings that bear on it. None always means "not known"."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from delivery.core.pulls import CheckState, PullRequest
from delivery.core.states import State
from delivery.core.task import Checked, Choice, Failure, Opinion, Red, Task


class Ending(StrEnum):
    """How a run ended. But for DONE, this is also the task's error code."""

    DONE = "done"
    NO_CHANGE = "no_change"
    QUESTION = "agent_question"
    STALLED = "stalled"
    TIMED_OUT = "timeout"
    AGENT_FAILED = "agent_failed"
    UNCOMMITTABLE = "commit_refused"
    CONFLICT = "merge_conflict"
    INTERRUPTED = "attempt_lost"
    UNSTARTED = "runner_not_started"
    DISK_FULL = "disk_full"
    USAGE_LIMIT = "usage_limit"
    OUTAGE = "model_outage"
    OVER_BUDGET = "max_cost"
    LOGIN = "login_required"
    MODEL = "unknown_model"
    SETUP_FAILED = "setup_failed"
    NO_CHECK = "check_not_found"
    BROKEN = "runner_failed"


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    reason: str = ""
    evidence: str = ""
    commit: str | None = None  # all that the run left; None if it never had a worktree
    finished: bool = False  # the agent had finished, and `commit` passed the hooks
    checked: Checked | None = None
    question: str = ""
    answer: str = ""  # what an agent that ended well said, in place of a change
    corrections: int = 0  # how many redirects the agent had been given
    resets_at: float | None = None
    cost_usd: float | None = None
    opinion: Opinion | None = None


@dataclass(frozen=True)
class Branch:
    """What git itself says of the pull request's branch against its base."""

    tip: str
    base: str
    ahead: bool  # it has a commit that the base lacks
    current: bool  # it has every commit of the base
    conflicts: tuple[str, ...] = ()
    driven: bool = False  # it may merge cleanly only by a merge driver, which a hosted forge ignores
    empty: bool = False  # merging it would change no file
    ui_change: bool = False
    expects_ci: bool = False
    anchor: str | None = None
    concerns: tuple[str, ...] = ()  # signs, since the anchor, of checks made to ask less

    def describes(self, tip: str, base: str, anchor: str | None) -> bool:
        return (self.tip, self.base, self.anchor) == (tip, base, anchor)


@dataclass(frozen=True)
class Diagnosis:
    """Why the forge's checks on the head failed."""

    failure: Failure
    reds: tuple[Red, ...] = ()
    base_checks: Mapping[str, CheckState] = field(default_factory=dict)  # on the base as it is now


@dataclass(frozen=True)
class Standing:
    """How a team stands, once all that can go on without its master has been set going."""

    busy: tuple[str, ...] = ()  # the members at work
    news: bool = False  # there is mail that the master should be woken for
    unfinished: tuple[str, ...] = ()  # each item that the result would lack, and why
    cost_usd: float | None = None
    approvers: tuple[str, ...] = ()  # of the items with code


@dataclass(frozen=True)
class Observation:
    outcome: Outcome | None = None
    runner_gone: bool = False  # certainly gone, and without an outcome
    pull: PullRequest | None = None
    branch: Branch | None = None
    diagnosis: Diagnosis | None = None
    trouble: str = ""  # why something is not known
    refused: bool = False  # asking again will not mend that trouble
    halted: bool = False  # by `delivery stop`
    busy: int = 0  # other tasks with a run under way
    others: Mapping[str, State] = field(default_factory=dict)  # the tasks in `after`
    entrants: tuple[Task, ...] = ()  # in the order in which they last changed
    team: Standing | None = None
    resting: Mapping[str, float] = field(default_factory=dict)  # driver -> until when


@dataclass(frozen=True)
class Rules:
    hosted: bool = False
    check_command: str = ""
    max_concurrent: int = 4
    ci_grace_seconds: float = 120
    ci_timeout_seconds: float = 7200
    required_reviews: tuple[str, ...] = ()
    trusted_bots: tuple[str, ...] = ()
    require_screenshot: bool = True
    auto_merge: bool = False
    max_cost_usd: float | None = None
    fallbacks: tuple[Choice, ...] = ()
    reviewers: Mapping[str, Choice] = field(
        default_factory=dict
    )  # the required reviews that we run ourselves
