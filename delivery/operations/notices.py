"""Notifications as a person deals with them: what will be sent, what was, and trying a route."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.operations import orders, reports
from delivery.runtime import project, settings_sources, watching
from delivery.runtime.notices import courier, dispatch, registry
from delivery.runtime.notices.message import Message
from delivery.runtime.notices.sender import Source
from delivery.runtime.notices.session_keys import chat_of
from delivery.runtime.project import Project
from delivery.runtime.settings import Settings
from delivery.store import outbox
from delivery.store.outbox import Fate
from delivery.store.reader import Record
from delivery.store.times import timestamp

UNSENT = (Fate.PENDING, Fate.FAILED)
_SET_A_ROUTE = "Pass --notify-channel and --notify-target, or set notify_target or notify_urls."


@dataclass(frozen=True)
class Tried:
    recipient: str
    error: str | None
    dry_run: bool


def notices(repo: Path | None, task_id: str | None = None) -> list[Record]:
    """The outbox, oldest first."""
    where = project.find(repo)
    if task_id is not None:
        reports.records(where, task_id)
    return listed(where, task_id)


def listed(where: Project, task_id: str | None = None) -> list[Record]:
    if not where.database.exists():
        return []
    with outbox.opened(where.database) as box:
        return [_shown(notice) for notice in box.listed(task_id)]


def resend(repo: Path | None, task_id: str | None = None) -> list[Record]:
    """Try what is unsent again now, with the environment of this command. It does not wait."""
    where = project.find(repo)
    settings = settings_sources.load(where, os.environ)
    if not any(notice["state"] in UNSENT for notice in notices(repo, task_id)):
        return []
    with outbox.opened(where.database, write=True) as box:
        unsent = [notice for notice in box.listed(task_id) if notice["state"] in UNSENT]
        for notice in unsent:
            box.change(notice, state=Fate.PENDING, tries=0, due_at=0)
        for name in {notice["task_id"] for notice in unsent}:
            dispatch.keep_environment(where, name, os.environ)
    dispatch.start_couriers(where)
    watching.ensure(where, settings, os.environ)
    return [each for each in listed(where, task_id) if each["id"] in {notice["id"] for notice in unsent}]


def try_routes(repo: Path | None, asked: orders.Route, task_id: str | None = None) -> list[Tried]:
    """Send a test message where a task's notices would go, and wait for the answers."""
    where = project.find(repo)
    asked.validate()
    settings, env = settings_sources.load(where, os.environ), dispatch.for_senders(os.environ)
    source = Source.of(asdict(asked) if task_id is None else reports.records(where, task_id)[0])
    if not (routes := registry.routes(source, settings)):
        raise DeliveryError(" ".join(_about_routes(source, settings)))
    message = Message((("[swarm] This is a test. Notices about {} will come here.", where.root.name),))
    tried = []
    for sender, route in routes:
        error = None
        try:
            courier.send(sender, route, message, settings, env)
        except DeliveryError as failure:
            error = str(failure)
        tried.append(Tried(route.recipient, error, settings.notify_dry_run))
    return tried


def spawn_notes(asked: orders.Route, settings: Settings, env: Mapping[str, str]) -> list[str]:
    """Why whoever starts this task might not hear back."""
    source = Source.of(asdict(asked))
    if source == Source() and not settings.notify_enabled:
        return []
    notes = list(_about_routes(source, settings))
    for sender, route in registry.routes(source, settings):
        try:
            if sender != "apprise":  # which takes longer to load than all of `spawn`; `doctor` asks it
                registry.SENDERS[sender].check(route, env)
        except DeliveryError as error:
            until = "`delivery notify --retry` is run where it is found" if sender == "openclaw" else "then"
            notes.append(f"{error} Notices wait until {until}.")
    return notes


def _about_routes(source: Source, settings: Settings) -> Iterator[str]:
    if not settings.notifies(source.notify_target):
        ways = "Set notify_enabled=true" + (", or pass --notify-target" * (settings.notify_enabled is None))
        yield f"Notifications are off, so nothing is sent. {ways}."
    routes = registry.routes(source, settings)
    instead = f"; notices go to {', '.join(route.recipient for _, route in routes)}." if routes else "."
    if not source.notify_target and not chat_of(source.source_session_key):
        if source.source_session_key:
            yield f"The session key {source.source_session_key} holds no route{instead}"
        elif source.notify_channel:
            yield f"--notify-channel names no recipient without --notify-target{instead}"
    if not routes and settings.notifies(source.notify_target):
        only = f"notify_provider allows only {', '.join(settings.notify_provider)}."
        yield f"There is no one to notify. {only if settings.notify_provider else _SET_A_ROUTE}"


def _shown(notice: Record) -> Record:
    def moment(seconds: float | None) -> str | None:
        return timestamp(seconds) if seconds else None

    names = ("id", "task_id", "event", "sender", "recipient", "state", "detail", "tries")
    return {
        **{name: notice[name] for name in names},
        "text": Message.load(notice["message"]).as_text(),
        "created_at": moment(notice["created_at"]),
        "sent_at": moment(notice["sent_at"]),
        "next_try_at": moment(notice["due_at"]) if notice["state"] == Fate.PENDING else None,
    }
