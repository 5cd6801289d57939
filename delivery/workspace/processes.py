"""Running a process while reading its output, and ending it with all that it started."""

import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from delivery.workspace.sandbox.policy import Command

_LONGEST_LINE = 16 << 20
_GRACE_SECONDS = 2.0
_PR_SET_CHILD_SUBREAPER = 36

# A process id, and when that process began: ids are used again, above all after a reboot.
Birth = tuple[int, float]


def adopt_orphans() -> None:
    """Stay the ancestor of a child that detaches, so that it can still be found and ended."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def birth_of(pid: int) -> list[Birth]:
    """One birth, or none if the process has ended."""
    import psutil

    with suppress(psutil.Error):
        if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return [(pid, process.create_time())]
    return []


def descendants() -> list[Birth]:
    import psutil

    return [birth for child in psutil.Process().children(recursive=True) for birth in birth_of(child.pid)]


def end(births: Iterable[Birth]) -> None:
    """End these processes and their descendants: first by asking, then by force."""
    import psutil

    found: set[psutil.Process] = set()
    for pid, born in births:
        with suppress(psutil.Error):
            # The boot time that a birth is counted from moves a little when the clock is set.
            if abs((process := psutil.Process(pid)).create_time() - born) < 2:
                found.add(process)

    def living() -> set[psutil.Process]:
        alive = set()
        for process in found:
            with suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.add(process)
        return alive

    for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        for process in living():
            with suppress(psutil.Error):
                if number == signal.SIGKILL:
                    process.suspend()  # or it may start a child between the search and its end
                found.update(process.children(recursive=True))
        for process in living():
            with suppress(psutil.Error):
                process.send_signal(number)
        deadline = time.monotonic() + _GRACE_SECONDS
        while living() and time.monotonic() < deadline:
            time.sleep(0.01)


def end_descendants() -> None:
    while left := descendants():
        end(left)
        if left == descendants():
            break  # stuck in the kernel, or another user's


def kept(command: Command) -> Command:
    """The command under a keeper, which ends all that it started when it ends or when we do."""
    return Command((*module_command("delivery.workspace.keeper", "psutil"), *command.argv), command.env)


def module_command(module: str, *needs: str) -> tuple[str, ...]:
    """Runs one of our modules where the working directory and the environment are not to be trusted."""
    origins = [spec.origin for spec in map(find_spec, ("delivery", *needs)) if spec and spec.origin]
    folders = list(dict.fromkeys(str(Path(origin).resolve().parents[1]) for origin in origins))
    start = f"import sys; sys.path += {folders!r}; from {module} import main; main(sys.argv[1:])"
    return (sys.executable, "-I", "-X", "utf8", "-c", start)


def supervise(
    command: Command,
    cwd: Path,
    *,
    on_line: Callable[[str], None],
    on_tick: Callable[[float], None],
    stdin: str | IO[bytes] = "",
    one_stream: bool = False,
    alone: bool = True,
) -> int:
    """Run to the end, and leave no descendant of this process behind.

    Unless `alone`, this process has other children, and only the command's own family is ended. The
    command must then see to its orphans, as a sandbox or `kept` does.

    `on_tick` is told the seconds since the last output, several times a second. Either callback
    stops the command by raising.
    """
    with tempfile.TemporaryFile() as source:
        if isinstance(stdin, str):
            source.write(stdin.encode(errors="surrogateescape"))
            source.seek(0)
        child = subprocess.Popen(
            command.argv,
            cwd=cwd,
            env=command.env,
            stdin=source if isinstance(stdin, str) else stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if one_stream else subprocess.PIPE,
            start_new_session=True,
        )
    with child, _Output(child, on_line) as output:
        try:
            heard = time.monotonic()
            # The end of the output is no sign: a server left in the background keeps the pipe open.
            while child.poll() is None:
                if output.read(0.1):
                    heard = time.monotonic()
                on_tick(time.monotonic() - heard)
        finally:
            if alone:
                end_descendants()
            elif child.poll() is None:
                end(birth_of(child.pid))
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)  # orphans, on a system where we can't adopt them
            output.drain()
    return child.returncode


class _Output(selectors.DefaultSelector):
    """A child's pipes, as whole lines."""

    def __init__(self, child: "subprocess.Popen[bytes]", on_line: Callable[[str], None]) -> None:
        super().__init__()
        self._on_line = on_line
        for pipe in filter(None, (child.stdout, child.stderr)):
            self.register(pipe, selectors.EVENT_READ, bytearray())

    def read(self, timeout: float) -> bool:
        ready = self.select(timeout if self.get_map() else min(timeout, 0.005))
        for key, _ in ready:
            chunk = os.read(key.fd, 1 << 16)
            key.data.extend(chunk)
            if not chunk:
                self.unregister(key.fileobj)
            if not chunk or len(key.data) > _LONGEST_LINE:
                self._emit(key.data, len(key.data))
            elif b"\n" in chunk:
                self._emit(key.data, key.data.rindex(b"\n") + 1)
        return bool(ready)

    def drain(self) -> None:
        deadline = time.monotonic() + _GRACE_SECONDS
        while self.read(0) and time.monotonic() < deadline:
            pass
        for key in self.get_map().values():
            self._emit(key.data, len(key.data))

    def _emit(self, buffer: bytearray, size: int) -> None:
        text = buffer[:size].decode(errors="replace")
        del buffer[:size]
        for line in text.removesuffix("\n").split("\n") if text else ():
            self._on_line(line.removesuffix("\r"))
