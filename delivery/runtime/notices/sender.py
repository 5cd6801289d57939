"""What a way of sending must do."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Protocol

from delivery.runtime.notices.message import Message
from delivery.runtime.settings import Settings


@dataclass(frozen=True)
class Source:
    """What a task's `spawn` said about who is to hear of it."""

    source_session_key: str | None = None
    notify_channel: str | None = None
    notify_target: str | None = None
    notify_account: str | None = None

    @staticmethod
    def of(record: Mapping[str, Any]) -> "Source":
        return Source(*(record[each.name] or None for each in fields(Source)))


@dataclass(frozen=True)
class Route:
    slot: str  # stays the same when a mistake in the address is mended, so that what waits goes there
    recipient: str  # stored and shown, so never secret
    address: Mapping[str, str] = field(repr=False)


class Sender(Protocol):
    def routes(self, source: Source, settings: Settings) -> list[Route]:
        """Where a task's notices go. Asked inside a transaction, so it does no I/O."""

    def variables(self, env: Mapping[str, str]) -> set[str]:
        """The variables of the `spawn` that sending needs, beyond those that any program does."""

    def check(self, route: Route, env: Mapping[str, str]) -> None:
        """Raise DeliveryError for what is known to be wrong without sending."""

    def send(self, route: Route, message: Message, settings: Settings, env: Mapping[str, str]) -> None:
        """Return once the service has the message, else raise DeliveryError. The caller keeps the time."""
