"""Requests for a person's approval. Each is a file, locked while its agent waits, and answered by renaming it."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.runtime.desktop import places
from delivery.store import desktop_events
from delivery.workspace.files import is_locked, locked, write_private


@dataclass(frozen=True)
class Request:
    by: str
    action: str  # whole and unmasked, since that is what is approved
    expires_at: float
    database: str
    id: str = field(default_factory=lambda: secrets.token_hex(3))

    @property
    def asker(self) -> str:
        database = Path(self.database)
        return self.by if database.parent == places.folder() else f"{self.by} in {database.parents[1]}"

    def file(self, state: str) -> Path:
        return places.folder() / f"{self.id}.{state}"

    def verdict(self) -> tuple[bool, str] | None:
        """Whether it was approved, and the person's reason."""
        for state in ("approved", "denied"):
            if self.file(state).exists():
                return state == "approved", self.file(f"why-{state}").read_text(errors="replace")
        return None


@contextmanager
def asked(request: Request) -> Iterator[None]:
    try:
        with locked(request.file("lock")):
            write_private(request.file("asked"), json.dumps(asdict(request)))
            try:
                yield
            finally:
                request.file("asked").unlink(missing_ok=True)
    finally:
        _clear(request)


def pending() -> list[Request]:
    """A request whose agent was killed is closed on the way."""
    found = []
    for file in places.folder().glob("*.asked"):
        with suppress(FileNotFoundError):
            request = Request(**json.loads(file.read_bytes()))
            if is_locked(request.file("lock")):
                found.append(request)
                continue
            file.unlink()
            _clear(request)
            if Path(request.database).exists():
                ending = f"request {request.id} ended unanswered: its agent was stopped."
                desktop_events.add(Path(request.database), request.by, ending)
    return found


def answer(name: str, *, approve: bool, reason: str) -> Request:
    state = "approved" if approve else "denied"
    for request in pending():
        if request.id == name.strip().lower() and time.time() < request.expires_at:
            write_private(request.file(f"why-{state}"), reason)
            with suppress(FileNotFoundError):
                request.file("asked").rename(request.file(state))
                return request
    cause = f"No request {name[:40]!r} is waiting: it may have been answered, or have ended."
    raise DeliveryError(cause, "`delivery desktop approvals` lists those that are.")


def _clear(request: Request) -> None:
    for file in places.folder().glob(f"{request.id}.*"):
        file.unlink(missing_ok=True)
