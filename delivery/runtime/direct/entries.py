"""What a conversation's record holds: the agent's events, and these around them."""

from dataclasses import dataclass
from enum import StrEnum

from delivery.agents.events import Event


class Mode(StrEnum):
    PLAN = "plan"
    EXEC = "exec"
    TEAMS = "teams"


class Status(StrEnum):
    DONE = "done"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    STOPPED = "stopped"


@dataclass(frozen=True)
class FileChange:
    path: str  # from the workdir
    change: str  # added, modified or deleted
    restorable: bool = True


@dataclass(frozen=True)
class Asked:
    """A turn begins."""

    task: str
    mode: Mode
    driver: str
    model: str | None
    at: float
    permissions: str = "allow"


@dataclass(frozen=True)
class Note:
    """Something that we have to say, rather than the agent."""

    text: str


@dataclass(frozen=True)
class Ended:
    status: Status
    text: str  # the agent's last words
    error: str  # the cause and the fix; empty if done
    files: tuple[FileChange, ...]
    restore_point: str | None
    at: float


Entry = Event | Asked | Note | Ended
