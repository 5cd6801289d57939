"""A user's files, laid out in a temporary folder, and sandboxes started among them."""

import pickle
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from delivery.workspace.sandbox.launch import confined
from delivery.workspace.sandbox.policy import Policy

SECRET = "s3cret-for-tests-0123456789"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
_PARENT = """
import pickle, subprocess, sys
from delivery.workspace.sandbox.launch import confined
policy, argv, interactive = pickle.load(open(sys.argv[1], "rb"))
with confined(policy, argv, interactive=interactive) as command:
    sys.exit(subprocess.call(command.argv, env=command.env, cwd=policy.workdir))
"""


class Machine:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.home = root / "home of é"
        self.checkout = self.home / "project"
        self.attempts = self.home / "code-worktrees"
        self.workdir = self.attempts / "task 1"
        self.private = self.attempts / "task 1.private"
        self.cache = self.home / ".openclaw/cache"
        self.env = {"HOME": str(self.home), "PATH": SYSTEM_PATH}
        for folder in (self.workdir, self.checkout / ".git", self.checkout / ".openclaw", self.cache):
            folder.mkdir(parents=True)

    def policy(self, **changes: Any) -> Policy:
        hidden = (self.checkout / ".openclaw", self.home / ".openclaw")
        return replace(Policy(self.workdir, self.private, self.cache, self.env, hidden=hidden), **changes)

    def on_path(self, *folders: Path) -> None:
        self.env["PATH"] = ":".join((*map(str, folders), self.env["PATH"]))

    @contextmanager
    def start(self, argv: Sequence[object], **changes: Any) -> Iterator[subprocess.Popen[str]]:
        policy = self.policy(**changes)
        pipe = subprocess.PIPE
        with (
            confined(policy, [str(word) for word in argv]) as command,
            subprocess.Popen(
                command.argv,
                env=command.env,
                cwd=policy.workdir,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                text=True,
            ) as process,
        ):
            try:
                yield process
            finally:
                process.kill()

    def parent_argv(self, script: str, *, interactive: bool = False, **changes: Any) -> list[str]:
        """A program that stands where the runner does, so that a test can kill it or give it a terminal."""
        job = self.root / "job"
        job.write_bytes(pickle.dumps((self.policy(**changes), ["sh", "-c", script], interactive)))
        return [sys.executable, "-c", _PARENT, str(job)]

    def start_from_another_process(self, script: str, **changes: Any) -> subprocess.Popen[str]:
        return subprocess.Popen(self.parent_argv(script, **changes), stdout=subprocess.PIPE, text=True)

    def run(self, *argv: object, **changes: Any) -> subprocess.CompletedProcess[str]:
        with self.start(argv, **changes) as process:
            out, err = process.communicate()
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def sh(self, script: str, *arguments: object, **changes: Any) -> str:
        """The output of a script that must succeed."""
        result = self.run("sh", "-ec", script, "sh", *arguments, **changes)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()

    def read(self, *paths: Path, **changes: Any) -> str:
        """Whatever can be had of these files. The sandbox itself must start."""
        return self.sh('cat "$@" 2>/dev/null || true', *paths, **changes)

    def connects(self, path: Path, **changes: Any) -> bool:
        result = self.run(sys.executable, "-c", _CONNECT, path, **changes)
        assert result.returncode == 0 or "Traceback" in result.stderr, result.stderr
        return result.returncode == 0

    def outside(self, *argv: object, cwd: Path | None = None) -> str:
        words = [str(word) for word in argv]
        return subprocess.check_output(words, env=self.env, cwd=cwd or self.root, text=True).strip()


def put(path: Path, text: str = SECRET) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def program(path: Path, body: str, interpreter: object = "/bin/sh") -> Path:
    put(path, f"#!{interpreter}\n{body}\n").chmod(0o755)
    return path


def link(path: Path, target: Path | str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


@contextmanager
def listening(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        yield path


def eventually(condition: Callable[[], object], seconds: float = 10) -> bool:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(condition())
