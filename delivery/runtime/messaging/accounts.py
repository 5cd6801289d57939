"""Finding a chat account, and its files."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from delivery.core.errors import DeliveryError, UsageError
from delivery.runtime.direct.places import state_folder
from delivery.runtime.settings_sources import home_of
from delivery.store import chat
from delivery.store.chat import SERVICES, Account, Standing
from delivery.store.team.session import Store

HOW_TO_ADD = {"whatsapp": "`delivery whatsapp add NAME`", "slack": "`delivery slack login NAME`"}


def private(folder: Path) -> Path:
    folder.mkdir(0o700, exist_ok=True)
    return folder


def root() -> Path:
    return private(state_folder(os.environ) / "chat")


def exist() -> bool:
    return (home_of(os.environ) / ".openclaw/delivery/chat/chat.db").exists()


def folder(account: Account) -> Path:
    return root() / f"{account.service}-{account.name}"


def transaction() -> AbstractContextManager[Store]:
    return chat.transaction(root() / "chat.db")


def named(store: Store, service: str, name: str | None) -> Account:
    """No name means the only one."""
    known = store.all(Account, service=service)
    fitting = [each for each in known if not name or each.name == name]
    if len(fitting) == 1:
        return fitting[0]
    names = ", ".join(each.name for each in known)
    if fitting:
        raise UsageError(f"There are several {SERVICES[service]} accounts.", f"Name one of {names}.")
    cause = f"There is no {SERVICES[service]} account{f' {name[:80]!r}' if name else ''}."
    raise DeliveryError(cause, f"Name one of {names}." if known else f"{HOW_TO_ADD[service]} adds one.")


def find(service: str, name: str | None) -> Account:
    with transaction() as store:
        return named(store, service, name)


@contextmanager
def changing(service: str, name: str | None) -> Iterator[tuple[Store, Account]]:
    with transaction() as store:
        account = named(store, service, name)
        yield store, account
        store.save(account)


def require_login(account: Account) -> None:
    if not account.logged_in:
        raise DeliveryError(*login_advice(account))


def login_advice(account: Account) -> tuple[str, str]:
    why = f" ({account.detail})" if account.standing == Standing.LOGGED_OUT else ""
    return f"The {account.title} is {account.standing}{why}.", f"Run {account.command('login')}."
