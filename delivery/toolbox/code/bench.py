"""Runs the code tools in the sandbox, from outside it. The worker starts at the first request, and is kept."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from delivery.core.errors import DeliveryError
from delivery.toolbox.catalogue import LanguageServer
from delivery.toolbox.source import Health
from delivery.toolbox.workplace import Workplace

_SECONDS = 240
_LONGEST_REPLY = 64 << 20


class Bench:
    def __init__(self, place: Workplace, env: Mapping[str, str], servers: Iterable[LanguageServer]) -> None:
        self._place, self._env, self._servers = place, env, list(servers)
        # One thread: requests take turns, and on Linux a sandbox dies with the thread that started it.
        self._thread = ThreadPoolExecutor(1, "code tools")
        self._held = ExitStack()
        self._closed = False
        self._worker: subprocess.Popen[bytes] | None = None

    def ask(self, job: str, *, apply: bool = False, **arguments: object) -> dict[str, Any]:
        """Blocks. With `apply`, the changes that the job proposes are written."""
        if self._place.unfit:
            raise self._place.unfit
        return self._thread.submit(self._ask, job, arguments, apply).result()

    def health(self) -> Health:
        if self._place.unfit:
            return Health("off", str(self._place.unfit))
        missing = []
        for server in self._servers:
            try:
                server.installed(self._place.workdir, self._env)
            except DeliveryError as error:
                missing.append(str(error))
        return Health(detail=" ".join(missing))

    def close(self) -> None:
        """A write that has begun is finished first."""
        self._closed = True
        _kill(self._worker)
        self._thread.submit(self._held.close)
        self._thread.shutdown()

    def _ask(self, job: str, arguments: dict[str, object], apply: bool) -> dict[str, Any]:
        if self._closed:
            raise DeliveryError("The server is ending.")
        if self._worker is None or self._worker.poll() is not None:
            self._start()
        reply = self._exchange({"job": job, "arguments": arguments})
        if "error" in reply:
            raise DeliveryError(str(reply["error"]))
        if apply and reply["writes"]:
            with self._running("writer", read_only=False) as writer:
                writer.communicate(json.dumps(reply["writes"]).encode())
                if writer.returncode:
                    raise DeliveryError(self._last_words() or "The files could not be written.")
        return reply

    def _start(self) -> None:
        self._held.close()
        self._log = self._held.enter_context(tempfile.TemporaryFile("ab+"))  # noqa: SIM115
        self._worker = self._held.enter_context(self._running("worker", read_only=True))
        top = self._place.top or self._place.workdir
        self._send({"top": str(top), "servers": [asdict(each) for each in self._servers]})

    def _exchange(self, request: object) -> dict[str, Any]:
        assert self._worker
        assert self._worker.stdout
        limit = threading.Timer(_SECONDS, _kill, [self._worker])
        limit.start()
        try:
            self._send(request)
            return dict(json.loads(self._worker.stdout.readline(_LONGEST_REPLY)))
        except ValueError:
            _kill(self._worker)
            self._worker.wait()
            cause = self._last_words() or f"It may have taken over {_SECONDS} s, or had too much to change."
            raise DeliveryError(f"The code tools ended without an answer. {cause}") from None
        finally:
            limit.cancel()

    def _send(self, message: object) -> None:
        assert self._worker
        assert self._worker.stdin
        with suppress(BrokenPipeError):
            self._worker.stdin.write(json.dumps(message).encode() + b"\n")
            self._worker.stdin.flush()

    @contextmanager
    def _running(self, module: str, *, read_only: bool) -> Iterator["subprocess.Popen[bytes]"]:
        argv = (sys.executable, "-P", "-m", f"delivery.toolbox.code.{module}")
        named = [word for each in self._servers for command in each.commands for word in command]
        named = [str(Path(word).expanduser()) if word.startswith("~/") else word for word in named]
        log: IO[bytes] = self._log
        log.truncate(0)
        with self._place.launch(argv, self._env, user_command=named, read_only=read_only) as command:
            process = subprocess.Popen(
                command.argv,
                cwd=self._place.workdir,
                env=command.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
            try:
                yield process
            finally:
                _kill(process)
                with suppress(OSError), process:
                    pass

    def _last_words(self) -> str:
        end = os.pread(self._log.fileno(), 600, max(0, os.fstat(self._log.fileno()).st_size - 600))
        return end.decode(errors="replace").strip().rpartition("\n")[2]


def _kill(process: "subprocess.Popen[bytes] | None") -> None:
    if process and process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
