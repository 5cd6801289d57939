"""What a bridge and its link need to know of their account, and what they report of its connection."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.operations.messaging import qr_codes, receiving
from delivery.operations.tools.answers import clip
from delivery.runtime import settings_sources
from delivery.runtime.messaging import accounts
from delivery.runtime.messaging.accounts import find as find
from delivery.runtime.messaging.accounts import folder as folder
from delivery.runtime.messaging.bridges import command as command
from delivery.runtime.messaging.bridges import environment_of as environment_of
from delivery.runtime.messaging.bridges import has_work, lock
from delivery.store.chat import Account
from delivery.store.chat import Standing as Standing
from delivery.workspace.files import locked

OUTAGES = (Standing.BLOCKED, Standing.LOGGED_OUT)


@contextmanager
def bridging(account: Account) -> Iterator[None]:
    """Raises BlockingIOError if the account has a bridge."""
    with locked(lock(account), timeout=0.2) as held:
        os.ftruncate(held, 0)
        os.write(held, b"%d\n" % os.getpid())
        try:
            yield
        finally:
            os.ftruncate(held, 0)


@contextmanager
def linking(account: Account) -> Iterator[None]:
    """Two connections with one login would throw each other out."""
    with locked(folder(account) / "link.lock"):
        yield


def is_needed(account: Account) -> bool:
    with accounts.transaction() as store:
        return has_work(store, account)


def show_code(account: Account, text: str) -> None:
    qr_codes.save(text, qr_codes.image(account))
    with accounts.changing(account.service, account.name) as (_, account):
        account.qr = text


def connected(account: Account, identity: str, standing: Standing = Standing.CONNECTED) -> None:
    with accounts.changing(account.service, account.name) as (store, account):
        if account.identity not in ("", identity):  # whoever scans the code is the owner, and is heard
            receiving.unbind(store, account)
        account.identity, account.standing, account.detail, account.reported = identity, standing, "", False
        _end_login(account)


def connecting(account: Account) -> None:
    with accounts.changing(account.service, account.name) as (_, account):
        if account.logged_in:
            account.standing = Standing.CONNECTING


def dropped(account: Account, detail: str = "", standing: Standing = Standing.CONNECTING) -> None:
    """A login that is under way fails of it."""
    with accounts.changing(account.service, account.name) as (_, account):
        # The disconnection that follows a ban or a logout must not hide it.
        if account.standing not in OUTAGES or (account.logged_in and standing == Standing.LOGGED_OUT):
            account.detail = clip(" ".join(detail.split()), 400) or account.detail
            account.reported &= standing != Standing.LOGGED_OUT
            account.standing = standing if account.logged_in else account.standing
        _end_login(account)


def is_logging_in(account: Account) -> bool:
    return account.login_until > time.time()


def session_database(account: Account) -> Path:
    """WhatsApp's keys. Those of a login that has ended are dropped, so that a new one can begin."""
    for file in () if account.logged_in else folder(account).glob("session.db*"):
        file.unlink()
    return folder(account) / "session.db"


def report_outage(account: Account) -> list[str]:
    """Tell the user once, by every route of their notices but this account. Returns what failed."""
    from delivery.runtime.notices import courier, registry
    from delivery.runtime.notices.message import Message
    from delivery.runtime.notices.sender import Source

    fix = "" if account.logged_in else f" Run {account.command('login')}."
    message = Message(((f"[swarm] The {account.title} is {account.standing}: {{}}.{fix}", account.detail),))
    failures = []
    try:
        settings = settings_sources.load(None, os.environ)
        for sender, route in registry.routes(Source(), settings):
            own = route.address.get("channel") == f"delivery-{account.service}"
            if not (own and route.address["account"] in ("", account.name)):
                try:
                    courier.send(sender, route, message, settings, os.environ)
                except DeliveryError as error:
                    failures.append(f"{route.recipient}: {error}")
    except DeliveryError as error:
        failures.append(str(error))
    with accounts.changing(account.service, account.name) as (_, account):
        account.reported = True
    return failures


def _end_login(account: Account) -> None:
    account.login_until, account.qr = 0, ""
    qr_codes.image(account).unlink(missing_ok=True)
