"""What a host is, and what is installed in one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

NAME = "delivery"  # of the MCP entry and of the plugin
STARTUP_SECONDS = 30


class Condition(StrEnum):
    OK = "ok"
    MISSING = "missing"
    DIFFERS = "differs"


class Part(Protocol):
    """One thing that is installed. Each step is safe to repeat."""

    @property
    def what(self) -> str: ...

    @property
    def path(self) -> Path: ...

    def condition(self) -> Condition:
        """Writes nothing, and raises where `install` would."""

    def install(self) -> Path | None:
        """Returns where something that stood in the way was kept."""

    def is_ours(self) -> bool:
        """Whether there is anything for `remove` to take."""

    def remove(self) -> Path | None:
        """Returns where the user's edits to it were kept."""


@dataclass(frozen=True)
class Offer:
    """What we bring to a host."""

    env: Mapping[str, str]
    command: Sequence[str]  # starts the MCP server from any folder
    timeout_seconds: int  # longer than any tool takes
    variables: Sequence[str]  # what the server needs from the host's environment, by name
    search_path: Sequence[str]  # where its programs are, for a host that has no shell's PATH
    tools: Sequence[Mapping[str, Any]]  # name, description and parameters of each
    accepted: bool  # the user lets our code run inside the host

    @property
    def program(self) -> Sequence[str]:
        """Starts `delivery` itself."""
        return self.command[:-1]

    def folder(self, variable: str, default: str = "") -> Path:
        """The folder that a variable names, or the default one in the home."""
        home = Path(self.env.get("HOME") or Path.home())
        return Path(self.env.get(variable) or home / default).expanduser().absolute()


class Host(Protocol):
    program: str

    def parts(self, offer: Offer) -> list[Part]: ...

    def advice(self, offer: Offer) -> list[str]:
        """What the user still has to do in this host's own settings."""
