"""The one stream of events that every driver gives."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Started:
    """The agent named its conversation; a later turn resumes it by this id."""

    conversation: str


@dataclass(frozen=True)
class Text:
    """A whole message, or one line from a command that only prints."""

    text: str


@dataclass(frozen=True)
class Delta:
    """The next piece of a message. A `Text` with the whole of it follows, unless the turn is cut short.

    A reader gives an empty one for a piece of anything else, such as a tool's input.
    """

    text: str


@dataclass(frozen=True)
class Thinking:
    text: str


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    input: str


@dataclass(frozen=True)
class ToolResult:
    id: str
    output: str
    ok: bool


@dataclass(frozen=True)
class Plan:
    """The agent's to-do list, as (step, done) pairs."""

    steps: tuple[tuple[str, bool], ...]


@dataclass(frozen=True)
class Permission:
    """The agent asks before a tool call. An `Answer` with the same id follows, unless the turn ends first."""

    id: str
    name: str
    input: str
    waits: bool  # for a person; otherwise a policy answers


@dataclass(frozen=True)
class Answer:
    id: str
    allowed: bool


@dataclass(frozen=True)
class Usage:
    """What the turn has used so far; a later event replaces an earlier one. None is unknown.

    A counter named in `cumulative` also includes the conversation's earlier turns.
    """

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    cumulative: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    """The turn ended in good order, with these last words."""

    text: str


class Fault(StrEnum):
    LOGIN = "login"
    MODEL = "model"
    USAGE_LIMIT = "usage_limit"
    OUTAGE = "outage"
    RESUME = "resume"  # the conversation is gone; a fresh one would work
    OVER_BUDGET = "over_budget"  # the agent stopped itself at the turn's `cost_left`
    OTHER = "other"


@dataclass(frozen=True)
class Error:
    """The turn failed. After any fault but the last two, the runner ends the agent rather than wait."""

    message: str
    fault: Fault = Fault.OTHER
    resets_at: float | None = None  # Unix time, where a usage limit names one


Event = (
    Started
    | Text
    | Delta
    | Thinking
    | ToolCall
    | ToolResult
    | Plan
    | Permission
    | Answer
    | Usage
    | Result
    | Error
)
