"""Lends an agent's files to a sandbox, and takes them back even if we are killed meanwhile."""

import fcntl
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.workspace.sandbox import logins
from delivery.workspace.sandbox.agentfiles import Copy
from delivery.workspace.sandbox.programs import PACKAGE
from delivery.workspace.sandbox.spots import Spot

_LEDGER = "lent.json"
_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 5
# A shell waits for us to die, because a waiting Python would cost every start 30 ms.
_HEIR = 'trap "" HUP INT TERM; read -r word || exec "$@"'
_RECOVER = (
    "import sys; sys.path.append(sys.argv[1]); from pathlib import Path;"
    "from delivery.workspace.sandbox.loan import recover; recover(Path(sys.argv[2]), patience=1)"
)


class _Ledger:
    """What is lent, each with the digest on which original and copy last agreed. No sandbox sees it."""

    def __init__(self, private: Path, agreed: dict[Copy, str]) -> None:
        self._file = Spot(private, (_LEDGER,))
        self._agreed = agreed
        self._last_seen: dict[Copy, bytes | None] = {}

    @classmethod
    def load(cls, private: Path) -> "_Ledger":
        rows = json.loads(Spot(private, (_LEDGER,)).read() or b"[]")
        return cls(private, {Copy(Path(o), Spot(Path(r), tuple(p)), login): d for o, r, p, login, d in rows})

    def save(self) -> None:
        rows = [
            (str(c.original), str(c.spot.root), c.spot.parts, c.is_login, d) for c, d in self._agreed.items()
        ]
        self._file.write(json.dumps(rows).encode())

    def exchange(self, *, final: bool = False) -> None:
        for copy, agreed in self._agreed.items():
            if not copy.is_login:
                continue
            inside = copy.spot.read()
            # The same twice running, so that a file caught in the middle of a write isn't taken.
            steady = final or self._last_seen.get(copy) == inside
            self._last_seen[copy] = inside
            if steady and (now := logins.exchange(copy.original, copy.spot, agreed, inside)) != agreed:
                self._agreed[copy] = now
                self.save()

    def close(self) -> None:
        try:
            self.exchange(final=True)
        except OSError as error:
            raise DeliveryError(
                f"The agent's refreshed login could not be saved: {error}.", "Log in again."
            ) from error
        finally:
            for copy in self._agreed:
                copy.spot.remove()
            self._file.remove()


@contextmanager
def lent(private: Path, copies: Sequence[Copy]) -> Iterator[None]:
    if not copies:
        recover(private)
        yield
        return
    with ExitStack() as stack:
        if not stack.enter_context(_locked(private, _PATIENCE_SECONDS)):
            raise DeliveryError("An agent is already running in this attempt's sandbox.", "Stop it first.")
        _Ledger.load(private).close()
        has_login = any(copy.is_login for copy in copies)
        if has_login:
            stack.enter_context(_heir(private))
        ledger = _lend(private, copies)
        stack.callback(ledger.close)
        if has_login:
            stack.enter_context(_exchanging(ledger))
        yield


def recover(private: Path, *, patience: float = 0) -> None:
    """Finish a loan whose lender was killed. One that is still running is left alone."""
    if (private / _LEDGER).exists():
        with _locked(private, patience) as held:
            if held:
                _Ledger.load(private).close()


def _lend(private: Path, copies: Sequence[Copy]) -> _Ledger:
    contents = {copy: logins.read(copy.original) for copy in copies}
    ledger = _Ledger(private, {copy: logins.digest(content) for copy, content in contents.items()})
    for copy in copies:
        copy.spot.remove()  # what an earlier sandbox left there must not pass for a refresh
    ledger.save()
    for copy, content in contents.items():
        if content is not None:
            copy.spot.write(content, 0o700 if os.access(copy.original, os.X_OK) else 0o600)
    return ledger


@contextmanager
def _locked(private: Path, patience: float) -> Iterator[bool]:
    deadline = time.monotonic() + patience
    with (private / "lent.lock").open("w") as lock:
        while not (held := _try_lock(lock.fileno())) and time.monotonic() < deadline:
            time.sleep(0.01)
        yield held


def _try_lock(file: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


@contextmanager
def _exchanging(ledger: _Ledger) -> Iterator[None]:
    over = threading.Event()

    def poll() -> None:
        while not over.wait(_POLL_SECONDS):
            with suppress(OSError):  # the last exchange reports a failure that lasts
                ledger.exchange()

    thread = threading.Thread(target=poll, name="logins", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextmanager
def _heir(private: Path) -> Iterator[None]:
    python = (sys.executable, "-I", "-S", "-c", _RECOVER, str(PACKAGE.parent), str(private))
    heir = subprocess.Popen(
        ("/bin/sh", "-c", _HEIR, "delivery-logins", *python),
        cwd="/",
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        heir.communicate(b"done\n")
