"""Sending to any service that Apprise has a URL for."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from delivery.core.errors import DeliveryError
from delivery.evidence.masking import MASK
from delivery.runtime.notices.message import Message
from delivery.runtime.notices.sender import Route, Source
from delivery.runtime.settings import Settings

if TYPE_CHECKING:
    from apprise import Apprise


class AppriseUrls:
    def routes(self, source: Source, settings: Settings) -> list[Route]:
        """Any part of a URL may be its secret, so it goes by its scheme and its place in the list."""
        routes, seen = [], Counter[str]()
        for url in settings.notify_urls if settings.notify_enabled else ():
            scheme = found[0] if (found := re.match(r"\w{1,20}://", url)) else "unreadable"
            seen[scheme] += 1
            name = f"{scheme} URL {seen[scheme]}"
            routes.append(Route(name, name, {"url": url}))
        return routes

    def variables(self, env: Mapping[str, str]) -> set[str]:
        return {"DISPLAY", "DBUS_SESSION_BUS_ADDRESS"}  # for the desktop's own notifications

    def check(self, route: Route, env: Mapping[str, str]) -> None:
        _service(route)

    def send(self, route: Route, message: Message, settings: Settings, env: Mapping[str, str]) -> None:
        import logging

        from apprise import LogCapture, NotifyFormat

        service = _service(route)
        if settings.notify_dry_run:
            return
        # Told that it is plain text, Apprise escapes it for services that take HTML or Markdown.
        with LogCapture(level=logging.WARNING, fmt="%(message)s") as log:  # type: ignore[no-untyped-call]
            if service.notify(body=_unpinged(message.as_text()), body_format=NotifyFormat.TEXT):
                return
            complaint = log.getvalue()
        for part in sorted(re.findall(r"[^/:@?&=#,]{6,}", route.address["url"]), key=len, reverse=True):
            complaint = complaint.replace(part, MASK)
        raise DeliveryError(complaint.strip() or "The service did not take the message.")


def _service(route: Route) -> "Apprise":
    from apprise import Apprise, AppriseAsset

    service = Apprise(asset=AppriseAsset(app_id="delivery", async_mode=False))
    if not service.add(route.address["url"]):
        cause = f"Apprise does not accept the {route.recipient} in notify_urls."
        raise DeliveryError(cause, "Compare it with Apprise's page for that service.")
    return service


def _unpinged(text: str) -> str:
    """Apprise finds mentions in a message, and has Discord ring them."""
    return re.sub(r"(?<!\w)@(?=[\w&!])|<(?=!)", "\\g<0>\N{WORD JOINER}", text)
