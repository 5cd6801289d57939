"""Adding, listing and removing chat accounts, and starting and stopping their bridges."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from delivery.core.errors import DeliveryError, UsageError
from delivery.operations.messaging import senders
from delivery.runtime.messaging import accounts, bridges, people
from delivery.store.chat import OWNED, SERVICES, Person, Reply, Standing
from delivery.store.chat import Account as Account
from delivery.store.team.session import Store
from delivery.workspace.files import remove_tree


@dataclass(frozen=True)
class Status:
    account: str
    state: str
    identity: str
    receiving: bool
    conversation: str
    workdir: str
    senders: list[str]
    unsent: int
    problem: str  # the cause and the fix
    log_path: str


def add(service: str, name: str, allow: Sequence[str] = ()) -> Status:
    """Repeating it changes nothing."""
    require_name(name)
    addresses = [people.address(service, each) for each in allow]
    with accounts.transaction() as store:
        account = store.one(Account, service=service, name=name)
        account = account or store.add(Account(service=service, name=name))
        accounts.private(accounts.folder(account))
        for address in addresses:
            senders.enrol(store, account, [address], "allowed")
        return _status(store, account)


def require_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name):
        fix = "Use up to 32 small letters, digits, hyphens and underscores."
        raise UsageError(f"{name[:80]!r} can't be the name of an account.", fix)


def status(service: str, name: str | None = None) -> list[Status]:
    with accounts.transaction() as store:
        found = [accounts.named(store, service, name)] if name else store.all(Account, service=service)
        return [_status(store, each) for each in found]


def all_statuses() -> list[tuple[str, Status]]:
    """Each with its service. It creates nothing for a user who has no account."""
    return [(service, each) for service in SERVICES for each in status(service)] if accounts.exist() else []


def remove(service: str, name: str) -> None:
    """With its login, its senders and its messages. Conversations and tasks stay."""
    bridges.end(account := accounts.find(service, name))
    remove_tree(accounts.folder(account))
    with accounts.transaction() as store:
        for kind in OWNED:
            store.run(f"DELETE FROM {kind.TABLE} WHERE account = ?", [account.id])
        store.remove(account)


def start(service: str, name: str | None = None) -> list[Status]:
    """After a restart of the machine: the bridge of each account that has something to do."""
    for each in status(service, name):
        with accounts.changing(service, each.account) as (store, account):
            wanted = bridges.has_work(store, account)
        if wanted:
            bridges.ensure(account)
    return status(service, name)


def serve(service: str, name: str | None) -> NoReturn:
    """Become the account's bridge, for a service manager. It stays while there is nothing to do."""
    bridges.require_extra(service)
    bridges.end(account := accounts.find(service, name))
    argv = [*bridges.command("bridge", account), "stay"]
    os.execve(argv[0], argv, bridges.environment_of(account))


def stop(service: str, name: str | None = None) -> list[Status]:
    for each in status(service, name):
        bridges.end(accounts.find(service, each.account))
    return status(service, name)


def _status(store: Store, account: Account) -> Status:
    running, unsent = bridges.is_running(account), store.all(Reply, account=account.id)
    return Status(
        account=account.name,
        state=account.standing if running or not account.logged_in else "offline",
        identity=account.identity,
        receiving=bool(account.receiving_since),
        conversation=account.conversation,
        workdir=account.workdir,
        senders=[each.address for each in store.all(Person, account=account.id)],
        unsent=len(unsent),
        problem=_problem(store, account, running) or next((each.error for each in unsent if each.error), ""),
        log_path=str(bridges.log(account)),
    )


def _problem(store: Store, account: Account, running: bool) -> str:
    try:
        bridges.require_extra(account.service)
        accounts.require_login(account)
    except DeliveryError as error:
        return str(error)
    if not running:
        stalled = bridges.has_work(store, account)
        return f"Its bridge is not running. Run {account.command('start')}." if stalled else ""
    if account.standing == Standing.BLOCKED:
        return f"{account.detail} It is tried each hour, and by `stop` and then {account.command('start')}."
    return account.detail
