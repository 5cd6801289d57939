"""The process that sends one notice. Killed at any point, it leaves the notice in the outbox."""

import os
import signal
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.evidence.masking import secret_values
from delivery.runtime import project, settings_sources
from delivery.runtime.notices import dispatch, registry
from delivery.runtime.notices.events import PROGRESS
from delivery.runtime.notices.message import Message, tidy
from delivery.runtime.notices.sender import Route, Source
from delivery.runtime.project import Project
from delivery.runtime.settings import Settings
from delivery.store import outbox, reader
from delivery.store.outbox import Fate
from delivery.store.reader import Record

_LONGEST_PAUSE_SECONDS = 15 * 60
_MOST_TRIES = 300  # about three days' worth. Tries and not time, since a laptop may sleep for longer
_PROGRESS_KEEPS_SECONDS = 10 * 60


class _TimeIsUp(BaseException):
    """Not an Exception, which a sender's library would catch and go on from."""


def send(sender: str, route: Route, message: Message, settings: Settings, env: Mapping[str, str]) -> None:
    """One try, within the time limit. Raises DeliveryError, with nothing secret in it."""

    def interrupt(*_: object) -> None:
        raise _TimeIsUp

    signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, settings.notify_timeout_seconds)
        try:
            registry.SENDERS[sender].send(route, message, settings, env)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _TimeIsUp:
        raise DeliveryError(f"No answer within {settings.notify_timeout_seconds:g} s.") from None
    except Exception as error:
        cause = str(error) if isinstance(error, DeliveryError | OSError) else repr(error)
        raise DeliveryError(tidy(cause, {*secret_values(env), *settings.notify_urls})) from None


def carry(where: Project, number: int) -> None:
    with outbox.opened(where.database, write=True) as box:
        notice = next((each for each in box.due(time.time()) if each["id"] == number), None)
        if notice is None:
            return
        tries = notice["tries"] + 1
        box.change(notice, tries=tries, due_at=_after_a_pause(tries))  # so that a crash, too, backs off
    try:
        fate, detail = _try(where, notice)
    except (DeliveryError, OSError) as error:
        fate, detail = Fate.PENDING if tries < _MOST_TRIES else Fate.FAILED, str(error)
        if notice["event"] == PROGRESS:  # the next one will be truer
            fate = Fate.DROPPED
    with outbox.opened(where.database, write=True) as box:
        if fate == Fate.SENT:
            box.change(notice, state=fate, detail=detail, sent_at=time.time())
            box.hurry(notice["recipient"])
        else:
            box.change(notice, only_if=Fate.PENDING, state=fate, detail=detail, due_at=_after_a_pause(tries))


def _try(where: Project, notice: Record) -> tuple[Fate, str]:
    if notice["event"] == PROGRESS and time.time() - notice["created_at"] > _PROGRESS_KEEPS_SECONDS:
        return Fate.DROPPED, "It grew old before it was sent."
    env = dispatch.kept_environment(where, notice["task_id"]) or dispatch.for_senders(os.environ)
    os.environ.update(env)  # where a library looks for proxies and certificates
    settings = settings_sources.for_notices(where, env)
    (task,) = reader.tasks(where.database, task_id=notice["task_id"])
    routes = {(sender, route.slot): route for sender, route in registry.routes(Source.of(task), settings)}
    if not (route := routes.get((notice["sender"], notice["slot"]))):
        return Fate.DROPPED, "The settings no longer have this route."
    message = Message.load(notice["message"])
    if task["status"] != notice["task_status"]:
        message = message.late(task["status"])
    send(notice["sender"], route, message, settings, env)
    if settings.notify_dry_run:
        return Fate.SKIPPED, "notify_dry_run is on."
    return Fate.SENT, "" if route.recipient == notice["recipient"] else f"It went to {route.recipient}."


def _after_a_pause(tries: int) -> float:
    return time.time() + min(1 << (tries - 1), _LONGEST_PAUSE_SECONDS)


if __name__ == "__main__":
    _where = project.find(Path(sys.argv[1]))
    carry(_where, int(sys.argv[2]))
    # Let go of the route first: whoever found it taken meanwhile counts on this look.
    os.close(int(sys.argv[3]))
    dispatch.start_couriers(_where)
