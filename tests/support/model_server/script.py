"""What a test's script is given, and what it may answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Request:
    """One call to the model, the same whichever CLI made it."""

    prompt: str  # the latest user message
    results: tuple[str, ...]  # what tools have returned since that message
    text: str = field(repr=False)  # everything so far: system prompt, messages, tool calls and results
    model: str
    tools: tuple[str, ...]
    key: str  # the API key or bearer token
    body: Mapping[str, Any] = field(repr=False)

    @property
    def step(self) -> int:
        """The number of tool results since the latest user message."""
        return len(self.results)


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Shell:
    """Call the CLI's shell tool, whether or not it was offered."""

    command: str


@dataclass(frozen=True)
class Write:
    """Create a file with the CLI's own editing tool, whether or not it was offered."""

    path: str
    content: str


@dataclass(frozen=True)
class Plan:
    """Set the to-do list to these (step, done) pairs."""

    steps: tuple[tuple[str, bool], ...]


@dataclass(frozen=True)
class Mcp:
    """Call a tool of an MCP server, whether or not it was offered."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    server: str = "team"


@dataclass(frozen=True)
class Call:
    """Call any tool by the CLI's own name for it."""

    tool: str
    arguments: Mapping[str, Any] | str


@dataclass(frozen=True)
class Think:
    text: str
    then: Say | Shell | Write | Plan | Mcp | Call


@dataclass(frozen=True)
class Hang:
    """Keep the connection open and silent until the server stops."""


@dataclass(frozen=True)
class BadKey:
    pass


@dataclass(frozen=True)
class UnknownModel:
    pass


@dataclass(frozen=True)
class UsageLimit:
    resets_in: int = 3600  # seconds


@dataclass(frozen=True)
class HttpError:
    status: int = 500
    message: str = "The scripted model failed."


Action = Shell | Write | Plan | Mcp
Failure = BadKey | UnknownModel | UsageLimit | HttpError
Reply = Say | Action | Call | Think | Hang | Failure
Script = Callable[[Request], Reply]


def steps(*replies: Reply) -> Script:
    """Answer each user message with these replies in order, then with "Done."."""
    return lambda request: replies[request.step] if request.step < len(replies) else Say("Done.")
