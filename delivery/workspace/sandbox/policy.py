"""What one sandbox may see and change. Everything of the user's that is not named here is out of reach."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class AgentFiles:
    """An agent's own files. Any of them may not exist yet."""

    settings: tuple[Path, ...] = ()  # readable; no change made inside ever reaches the user's copy
    conversations: tuple[Path, ...] = ()  # folders shared with the user's own, writable
    logins: tuple[Path, ...] = ()  # files; a token refreshed inside stays valid outside
    programs: tuple[Path, ...] = ()  # the agent itself, where it was found off the PATH


@dataclass(frozen=True)
class Policy:
    workdir: Path  # writable, unless `read_only`
    private: Path  # the sandbox keeps its home and temp folders here, for one attempt
    cache: Path  # package caches, shared among sandboxes and never with the user
    env: Mapping[str, str]  # the user's whole environment; the sandbox takes out what must not pass
    agent: AgentFiles = field(default_factory=AgentFiles)
    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    sockets: tuple[Path, ...] = ()
    pass_env: tuple[str, ...] = ()  # names that pass although they would be taken out
    frozen: tuple[Path, ...] = ()  # files under a writable path that can't be changed, moved or removed
    # Path -> the file seen in its place, frozen. Where the system has no mounts, the path is just frozen.
    replaced: Mapping[Path, Path] = field(default_factory=dict)
    hidden: tuple[Path, ...] = ()  # out of reach even under a readable path, but for paths named below them
    # The words of a command that the user wrote. Each file that they name by an absolute path is readable,
    # with what it needs to run. Never put an agent's text here.
    user_command: tuple[str, ...] = ()
    read_only: bool = False  # nothing in the workdir can change, even where `write` names it


@dataclass(frozen=True)
class Command:
    """Ready for Popen, with the policy's workdir as its cwd."""

    argv: tuple[str, ...]
    env: Mapping[str, str]
