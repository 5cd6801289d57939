"""The one way that we run git outside the sandbox: never with a hook, and never with a prompt."""

import os
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import git as gitpython

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.evidence.masking import mask
from delivery.workspace import disk

OLDEST_VERSION = (2, 38)  # `merge-tree --write-tree`

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    # A private git directory takes a copy of the index, so that must be whole and in one file.
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "submodule.recurse=false",
    "log.showSignature=false",
    "maintenance.auto=false",
    "gc.auto=0",
)
_COMMAND = ["git", *(word for setting in _SETTINGS for word in ("-c", setting))]
_ENVIRONMENT = {"LC_ALL": "C", "LANGUAGE": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}


class GitError(DeliveryError):
    pass


class Reply(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def complaint(self) -> str:
        lines = (line.strip() for line in self.err.splitlines() if not line.startswith("hint:"))
        return mask(" ".join(line for line in lines if line))[-1500:]


class Git:
    def __init__(self, cwd: Path, env: Mapping[str, str] | None = None) -> None:
        self.cwd = cwd
        self.env = dict(env or {})

    def __call__(self, *args: str | Path, stdin: str | BinaryIO = "") -> str:
        reply = self.run(*args, stdin=stdin)
        if reply.code:
            verb = next(arg for arg in map(str, args) if arg[0] != "-" and "=" not in arg)
            raise GitError(f"git {verb} failed: {reply.complaint}")
        return reply.out.removesuffix("\n")

    def ask(self, *args: str | Path) -> str | None:
        """The output, or None where git says no."""
        reply = self.run(*args)
        return None if reply.code else reply.out.removesuffix("\n")

    def names(self, *args: str | Path) -> list[str]:
        """The entries of a command's `-z` output."""
        return [name for name in self(*args).split("\0") if name]

    def at(self, cwd: Path, **env: str) -> "Git":
        return Git(cwd, {**self.env, **env})

    def run(
        self, *args: str | Path, stdin: str | BinaryIO = "", timeout: float = 1800, hold: int | None = None
    ) -> Reply:
        """`hold` is a lock that git keeps for as long as it runs, even if we die first."""
        if not self.cwd.is_dir():  # GitPython would quietly use our own working directory
            raise GitError(f"The folder {self.cwd} is gone.")
        handle: Any = gitpython.Git(self.cwd).execute(
            [*_COMMAND, *map(str, args)],
            istream=subprocess.PIPE if isinstance(stdin, str) else stdin,
            as_process=True,
            env={**self.env, **_ENVIRONMENT},
            # Away from our terminal ssh can't ask questions, and Ctrl-C leaves no git lock file behind.
            start_new_session=True,
            pass_fds=() if hold is None else (hold,),
        )
        try:
            out, err = handle.proc.communicate(
                os.fsencode(stdin) if isinstance(stdin, str) else None, timeout
            )
        except subprocess.TimeoutExpired:
            os.killpg(handle.proc.pid, signal.SIGTERM)
            raise UnavailableError(f"git {args[0]} gave no answer in {timeout:.0f} s.") from None
        reply = Reply(handle.proc.returncode, os.fsdecode(out), err.decode(errors="replace"))
        if reply.code and reply.err and "remote: " not in reply.err:
            disk.require_room(self.cwd, complaint=reply.err)
        return reply


def require_version() -> str:
    version = gitpython.Git().version_info
    text = ".".join(map(str, version))
    if version < OLDEST_VERSION:
        raise DeliveryError(f"git {text} is too old.", "Install git {}.{} or newer.".format(*OLDEST_VERSION))
    return text
