"""One worker process, from outside. It starts at the first request, and is kept."""

import json
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any

from delivery.core.errors import DeliveryError
from delivery.workspace import processes
from delivery.workspace.sandbox.policy import Command

Enter = Callable[[Sequence[str]], AbstractContextManager[Command]]

_SECONDS, _GRACE_SECONDS = 120, 3
_LONGEST_REPLY = 128 << 20


class HeldError(Exception):
    """The worker did nothing, because input to this window needs a person's approval."""

    def __init__(self, window: dict[str, Any]) -> None:
        self.window = window


class Link:
    def __init__(self, enter: Enter, cwd: Path, setup: Callable[[], Mapping[str, object]]) -> None:
        self._enter, self._cwd, self._setup = enter, cwd, setup
        # On Linux a sandbox dies with the thread that started it, so one thread does everything.
        self._thread = ThreadPoolExecutor(1, "desktop")
        self._life = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    @property
    def started(self) -> bool:
        return self._process is not None

    def ask(self, job: str, **arguments: object) -> Any:
        if self._closed:
            raise DeliveryError("The desktop has been closed.")
        return self._thread.submit(self._ask, {"job": job, "arguments": arguments}).result()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            if wait([self._thread.submit(self._life.close)], _GRACE_SECONDS).not_done:
                self._end()
            self._thread.shutdown()

    def _ask(self, request: Mapping[str, object]) -> Any:
        if self._process is None and not self._closed:
            try:
                self._start()
            except BaseException:
                self._life.close()
                raise
        return self._exchange(request)

    def _start(self) -> None:
        setup = self._setup()
        self._log = self._life.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        command = self._life.enter_context(
            self._enter(processes.module_command(f"{__package__}.worker", "pyautogui"))
        )
        self._process = subprocess.Popen(
            command.argv,
            env=command.env,
            cwd=self._cwd,
            stderr=self._log,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._life.callback(self._forget, self._process)
        self._exchange(setup)

    def _exchange(self, request: Mapping[str, object]) -> Any:
        if not ((process := self._process) and process.stdin and process.stdout):
            raise DeliveryError("The desktop has been closed.")
        (watchdog := threading.Timer(_SECONDS, self._end)).start()
        try:
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            reply = json.loads(process.stdout.readline(_LONGEST_REPLY))
        except (ValueError, BrokenPipeError):
            self._log.seek(0)
            said = self._log.read()[-400:].decode(errors="replace").strip().rpartition("\n")[2]
            self._life.close()
            cause = f"The desktop ended, with its programs ({said or 'it gave no answer'})."
            raise DeliveryError(cause, "The next action starts it afresh.") from None
        finally:
            watchdog.cancel()
        if "held" in reply:
            raise HeldError(reply["held"])
        if "error" in reply:
            raise DeliveryError(str(reply["error"]))
        return reply["value"]

    def _end(self) -> None:
        if (process := self._process) and process.poll() is None:
            processes.end(processes.birth_of(process.pid))

    def _forget(self, process: "subprocess.Popen[bytes]") -> None:
        """A worker leaves when its input ends."""
        with suppress(OSError, subprocess.TimeoutExpired):
            process.communicate(timeout=_GRACE_SECONDS)
        self._end()
        self._process = None
        with suppress(OSError), process:
            pass
