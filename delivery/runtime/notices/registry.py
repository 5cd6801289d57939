"""The senders, and the routes that they give a task."""

from delivery.runtime.notices.apprise_urls import AppriseUrls
from delivery.runtime.notices.bridge import Bridge
from delivery.runtime.notices.openclaw import OpenClaw
from delivery.runtime.notices.sender import Route, Sender, Source
from delivery.runtime.settings import Settings

SENDERS: dict[str, Sender] = {"openclaw": OpenClaw(), "bridge": Bridge(), "apprise": AppriseUrls()}


def routes(source: Source, settings: Settings) -> list[tuple[str, Route]]:
    """Each with the name of its sender."""
    if not settings.notifies(source.notify_target):
        return []
    names = [name for name in SENDERS if name in (settings.notify_provider or SENDERS)]
    return [(name, route) for name in names for route in SENDERS[name].routes(source, settings)]
