"""Runs a driver's real CLI as the runner does: in a linked worktree, inside the sandbox."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from delivery.agents import registry
from delivery.agents.driver import Launch, Turn
from delivery.agents.events import Error, Event, Fault, Result, Started
from delivery.workspace.sandbox.launch import confined
from delivery.workspace.sandbox.policy import Command, Policy
from tests.support import real_agents
from tests.support.model_server import ModelServer

E = TypeVar("E")
INSTRUCTIONS = "Leave the committing to the runtime."
_PATIENCE_SECONDS = 150


@dataclass
class Run:
    lines: list[str] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    exit_code: int | None = None  # None if we ended it

    def all(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def conversation(self) -> str:
        (started,) = self.all(Started)
        return started.conversation

    @property
    def ending(self) -> Result | Error:
        endings = [event for event in self.events if isinstance(event, Result | Error)]
        assert len(endings) == 1, "\n".join(self.lines)
        return endings[0]

    @property
    def error(self) -> Error:
        assert isinstance(self.ending, Error), self.ending
        return self.ending


class Rig:
    def __init__(self, name: str, root: Path, server: ModelServer) -> None:
        self.root, self.server = root, server
        self.home = root / "home"
        self.driver = registry.load(name, None)
        self.env = real_agents.configure(registry.agent_of(name), self.home, server.url).env
        if name in ("claude-acp", "codex-acp"):
            self.env["PATH"] = os.pathsep.join([*map(str, real_agents.adapter_folders()), self.env["PATH"]])
        self.sandboxed = True
        self._numbers = itertools.count(1)
        (root / "repo").mkdir()
        self.git("init")
        self.git(
            "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m."
        )

    def git(self, *words: str | Path) -> str:
        argv = ("git", "-C", self.root / "repo", *words)
        return subprocess.run(argv, env=self.env, check=True, capture_output=True, text=True).stdout

    def turn(self, prompt: str = "Begin.", *, folder: str = "work tré, ", **fields: Any) -> Turn:
        """A new attempt: its own worktree, scratch folder and sandbox home."""
        number = next(self._numbers)
        workdir, scratch = self.root / f"{folder}{number}", self.root / f"attempt-{number}" / "scratch"
        self.git("worktree", "add", "--detach", workdir)
        scratch.mkdir(parents=True)
        return replace(
            Turn(prompt, INSTRUCTIONS, workdir, scratch, self.env, confined=self.sandboxed), **fields
        )

    def with_tools(self, turn: Turn, word: str) -> Turn:
        """With a server `team` whose tool `ask_word` gives this word."""
        server = shutil.copy(Path(__file__).with_name("tool_server.py"), turn.scratch)
        return replace(turn, tools=(str(Path(sys.executable).resolve()), "-IS", str(server), word))

    @contextmanager
    def command(self, turn: Turn, launch: Launch, *, interactive: bool = False) -> Iterator[Command]:
        policy = Policy(
            workdir=turn.workdir,
            private=turn.scratch.parent / "sandbox",
            cache=self.root / "cache",
            env={**turn.env, **launch.env},
            agent=self.driver.files(turn.env),
            read=(self.root / "repo" / ".git",),
            write=(turn.scratch,),
            read_only=turn.read_only,
        )
        with confined(policy, launch.argv, enabled=self.sandboxed, interactive=interactive) as command:
            yield command

    def run(self, turn: Turn, *, kill_when: Callable[[Run], object] = lambda run: False) -> Run:
        launch, run = self.driver.launch(turn), Run()
        stdin = turn.scratch.parent / "stdin"
        stdin.write_text(launch.stdin)
        with self.command(turn, launch) as command, stdin.open() as source:
            process = subprocess.Popen(
                command.argv,
                cwd=turn.workdir,
                env=command.env,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            with process, _killed_when(process, lambda: kill_when(run) or _is_hopeless(run)) as killed:
                self._follow(process, run, killed)
        return run

    def _follow(self, process: subprocess.Popen[bytes], run: Run, killed: threading.Event) -> None:
        reader = self.driver.reader()
        assert process.stdout
        for raw in process.stdout:
            run.lines.append(raw.decode(errors="replace").rstrip("\r\n"))
            run.events += reader.read(run.lines[-1])
        exit_code = process.wait()
        if not killed.is_set():
            run.exit_code = exit_code
            run.events += reader.finish(exit_code)


def _is_hopeless(run: Run) -> bool:
    return any(error.fault is not Fault.OTHER for error in run.all(Error))


@contextmanager
def _killed_when(process: subprocess.Popen[bytes], due: Callable[[], object]) -> Iterator[threading.Event]:
    over, killed = threading.Event(), threading.Event()

    def watch() -> None:
        for _ in range(_PATIENCE_SECONDS * 4):
            if over.wait(0.25) or due():
                break
        # Claude Code saves its conversation a moment after it acts.
        if not over.wait(0.5):
            killed.set()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield killed
    finally:
        over.set()
        thread.join()
