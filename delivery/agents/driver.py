"""What the runtime needs from a coding agent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from delivery.agents.events import Event
from delivery.workspace.sandbox.policy import AgentFiles

Permissions = Literal["allow", "deny", "ask"]


@dataclass(frozen=True)
class Turn:
    """One start of an agent."""

    prompt: str
    instructions: str  # the runtime's standing notes, kept apart from what the user wrote
    workdir: Path
    scratch: Path  # for the driver's own files; writable in the sandbox, and outside the worktree
    env: Mapping[str, str]
    model: str | None = None
    reasoning: str | None = None
    conversation: str | None = None  # to resume; it may have begun in another worktree
    read_only: bool = False  # the agent may look but not change anything, as for a review
    confined: bool = False  # our sandbox is on, and itself keeps the workdir of a read-only turn shut
    moved: bool = True  # False where the conversation is known to have begun in this workdir
    team: bool = False  # the agent may start teammates of its own; only Claude Code can
    permissions: Permissions = "allow"  # the answer to an ACP agent's requests
    tools: tuple[str, ...] = ()  # the command of an MCP server to offer as `team`, in a read-only turn too
    cost_left: float | None = None  # in dollars, for an agent that can keep to a budget by itself
    deltas: bool = False  # someone watches the text arrive; some agents give pieces unasked


@dataclass(frozen=True)
class Launch:
    """A command to run in the turn's workdir, inside the sandbox."""

    argv: tuple[str, ...]
    stdin: str = ""
    env: Mapping[str, str] = field(default_factory=dict)  # added to the turn's
    listens: bool = False  # after `stdin` it takes the lines of acp/wire.py: answers, and a cancel


class Reader(Protocol):
    """Turns one run's output into events. It never raises, whatever the agent prints."""

    def read(self, line: str) -> Iterable[Event]:
        """The events in one line of stdout or stderr, given without its line ending."""

    def finish(self, exit_code: int) -> Iterable[Event]:
        """What remains to be said once the process has ended by itself."""


class Driver(Protocol):
    name: str
    executable: str
    install_hint: str  # the command that installs it
    login_hint: str  # the command or variable that logs it in
    reports_cost: bool  # in dollars, where it knows its model's price

    def launch(self, turn: Turn) -> Launch:
        """Run the turn unattended."""

    def interactive(self, turn: Turn) -> Launch:
        """Open the agent's own view of the turn's conversation, for a person at a terminal."""

    def reader(self) -> Reader: ...

    def files(self, env: Mapping[str, str]) -> AgentFiles:
        """What the agent needs from the user's home."""


class BuiltIn(Driver, Protocol):
    def serve(self, turn: Turn, argv: Sequence[str]) -> Launch:
        """Set the scene for `argv`, a command that runs this agent, such as its ACP server."""
