"""Running one command of an attempt in the sandbox, under its time limits."""

import os
import shlex
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from delivery.core.observation import Ending
from delivery.core.task import Failure
from delivery.evidence.masking import KeyLines
from delivery.evidence.terminal import plain
from delivery.runtime.failure_logs import examine, explain
from delivery.runtime.run_files import Order, Report, RunFiles, stamp
from delivery.runtime.transcript import Transcript
from delivery.workspace import disk, processes
from delivery.workspace.capped_log import CappedLog
from delivery.workspace.sandbox.policy import AgentFiles
from delivery.workspace.worktree import Worktree

_HEARTBEAT_SECONDS = 2
_PRELOAD_AFTER_SECONDS = 0.05


class StoppedError(BaseException):
    """The runner was told to stop. Whoever told it saves the work."""


class OverdueError(Exception):
    def __init__(self, ending: Ending, minutes: float) -> None:
        self.ending, self.minutes = ending, f"{minutes:g} minute{'s' * (minutes != 1)}"


@dataclass
class Steps:
    files: RunFiles
    order: Order
    report: Report
    worktree: Worktree
    env: Mapping[str, str]
    transcript: Transcript
    stop: threading.Event
    preload: Callable[[], None]  # called once something is running, when time is free
    tests: int | None = field(default=None, init=False)  # that the last logged command says it ran
    _beat: float = field(default=0.0, init=False)

    def begin(self, step: str, heading: str) -> None:
        if self.stop.is_set():
            raise StoppedError
        self.report.step = step
        self.files.write(self.report)
        self.transcript.heading(heading)

    def run(
        self,
        argv: Sequence[str],
        on_line: Callable[[str], None],
        *,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        agent: AgentFiles | None = None,
        also_write: tuple[Path, ...] = (),
        user_command: str = "",
    ) -> int:
        started = touched = time.monotonic()
        order = self.order

        def on_tick(quiet: float) -> None:
            nonlocal touched
            now = time.monotonic()
            if self.stop.is_set():
                raise StoppedError
            # From here on, what it writes would be cut short and what it fails at would not be its fault.
            disk.require_room(self.worktree.path)
            if now - started > _PRELOAD_AFTER_SECONDS:
                self.preload()
                self._heartbeat(now)
            if now - started > order.timeout_seconds:
                raise OverdueError(Ending.TIMED_OUT, order.timeout_seconds / 60)
            if agent is not None and min(quiet, now - touched) > order.stall_seconds:
                touched = now - max(0, time.time() - _last_change(self.worktree.path))
                if now - touched > order.stall_seconds:
                    raise OverdueError(Ending.STALLED, order.stall_seconds / 60)

        words = []
        with suppress(ValueError):  # the shell will say what is wrong with it
            words = shlex.split(user_command)
        with self.worktree.enter(
            argv,
            {
                name: value
                for name, value in {**self.env, **(env or {})}.items()
                if name not in order.withheld
            },
            agent=agent or AgentFiles(),
            also_write=also_write,
            user_command=words,
            read_only=order.read_only,
        ) as command:
            return processes.supervise(
                command,
                self.worktree.path,
                on_line=on_line,
                on_tick=on_tick,
                stdin=stdin,
                one_stream=agent is None,
            )

    def shell(self, name: str, command: str) -> Failure | None:
        """Run one of the user's commands."""
        self.begin(name, f"{name.capitalize()}: {command}")
        shell = "/bin/bash" if os.access("/bin/bash", os.X_OK) else "/bin/sh"
        return self.logged(name, [shell, "-c", command], user_command="" if self.order.foreign else command)

    def logged(
        self,
        name: str,
        argv: Sequence[str],
        also_write: tuple[Path, ...] = (),
        user_command: str = "",
        stdin: str = "",
    ) -> Failure | None:
        """None if it succeeded, else the part of its output that says why not."""
        from delivery.evidence.counts import tests_in

        self.tests = None
        # A file with no name, since the secrets in it are not masked yet.
        with tempfile.TemporaryFile(dir=self.files.folder) as output:
            kept, keys = CappedLog(output), KeyLines()  # a cut may take a key's first line away

            def on_line(line: str) -> None:
                self.transcript.line(line)
                if (count := tests_in(plain(line[:300]))) is not None:
                    self.tests = (self.tests or 0) + count
                kept.add(keys.hide(line))

            try:
                code = self.run(argv, on_line, stdin=stdin, also_write=also_write, user_command=user_command)
                reason = f"The {name} failed with exit code {code}" if code else ""
                reason += " (a command was not found)" * (code == 127)
            except OverdueError as overdue:
                reason = f"The {name} did not end in {overdue.minutes}"
            if not reason:
                return None
            kept.settle()
            output.seek(0)
            log = self.files.folder / f"{name}.log"
            found = examine(output, log, self.transcript.secrets)
            return explain(f"{name.replace('-', '')}_failed", reason, found, log)

    def _heartbeat(self, now: float) -> None:
        if now - self._beat > _HEARTBEAT_SECONDS:
            self._beat = now
            # Outside a sandbox nothing dies with us, so whoever finds us dead needs the list.
            family = self.report.family if self.worktree.access.enabled else processes.descendants()
            if family != self.report.family:
                self.report.family = family
                self.files.write(self.report)
            stamp(self.files.lock)


def _last_change(folder: Path) -> float:
    latest = 0.0
    for parent, _, names in os.walk(folder):
        for name in (*names, "."):
            with suppress(OSError):
                latest = max(latest, min(os.lstat(f"{parent}/{name}").st_ctime, time.time()))
    return latest
