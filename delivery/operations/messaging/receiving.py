"""Binding accounts to conversations. An account receives in one at a time, and a conversation may have several."""

import hashlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from delivery.agents import registry
from delivery.core.errors import DeliveryError, UsageError
from delivery.operations import limits
from delivery.runtime import environment, settings_sources
from delivery.runtime.direct.conversation import Conversation
from delivery.runtime.direct.places import require_workdir
from delivery.runtime.messaging import accounts, bridges
from delivery.store.chat import Account, Addressed, Step
from delivery.store.team.session import Store

OPENCODE = "opencode:"  # begins the name of a conversation that runs in the user's own OpenCode


@dataclass(frozen=True)
class Binding:
    account: str
    conversation: str  # empty where each thread has its own
    workdir: str
    mode: str
    driver: str
    replaces: str = ""


def bindings(service: str) -> list[Binding]:
    with accounts.transaction() as store:
        return [_shown(each) for each in store.all(Account, service=service) if each.receiving_since]


def turn_on(
    service: str,
    name: str | None,
    workdir: Path | None = None,
    conversation: str | None = None,
    mode: Literal["plan", "exec"] = "exec",
    driver: str = "auto",
) -> Binding:
    """What comes from the chat runs with the environment of this call."""
    if conversation and service == "slack":
        raise UsageError("In Slack each thread is a conversation.", "Leave out --conversation.")
    place = _place(workdir, conversation)
    if driver != "auto":
        driver = registry.canonical(driver)
        settings_sources.load(None, os.environ).choose_driver(driver, "", place, os.environ)
    bridges.require_extra(service)
    with accounts.changing(service, name) as (store, account):
        accounts.require_login(account)
        before = account.workdir, account.conversation
        account.workdir, account.mode, account.driver = str(place), mode, driver
        account.conversation = conversation or ("" if service == "slack" else _own_conversation(account))
        moved = before != (account.workdir, account.conversation)
        if moved:
            _cancel_waiting(store, account)
            account.receiving_since = time.time()
        if account.conversation.startswith(OPENCODE):
            session_file(account.conversation).touch(0o600)
        environment.keep(accounts.folder(account), os.environ)
    bridges.ensure(account)
    return _shown(account, (before[1] or before[0]) if moved else "")


def turn_off(service: str, name: str | None, conversation: str | None = None) -> list[Binding]:
    """One account, or all those of a conversation. What runs already is finished and answered."""
    with accounts.transaction() as store:
        every = conversation and not name
        chosen = store.all(Account, service=service) if every else [accounts.named(store, service, name)]
        bound = [
            each for each in chosen if each.receiving_since and conversation in (None, each.conversation)
        ]
        ended = list(map(_shown, bound))
        for account in bound:
            unbind(store, account)
    return ended


def unbind(store: Store, account: Account) -> None:
    _cancel_waiting(store, account)
    account.receiving_since, account.workdir, account.conversation = 0, "", ""
    store.save(account)
    environment.forget(accounts.folder(account))


def conversation_for(account: Account, message: Addressed) -> str:
    """The one of ours that a message's turn belongs to. Beside OpenCode's, /coding has its own."""
    is_ours = account.conversation and not account.conversation.startswith(OPENCODE)
    return account.conversation if is_ours else _own_conversation(account, message)


def _own_conversation(account: Account, message: Addressed | None = None) -> str:
    """Another folder or another thread is another conversation."""
    thread = f"{message.chat} {message.thread}" if message and message.thread else ""
    digest = hashlib.sha256(os.fsencode(f"{account.workdir} {thread}")).hexdigest()
    return f"{account.service}-{account.name}-{digest[:10]}"


def session_file(conversation: str) -> Path:
    """It tells OpenCode's plugin that a session is bound, and is locked while that session listens."""
    if not re.fullmatch(r"\w{1,100}", session := conversation.removeprefix(OPENCODE), re.ASCII):
        raise UsageError(f"{session[:80]!r} is not the id of an OpenCode session.")
    return accounts.private(accounts.root() / "sessions") / session


def _place(workdir: Path | None, conversation: str | None) -> Path:
    facts = None
    if conversation and not conversation.startswith(OPENCODE):
        facts = Conversation.at(conversation, os.environ).facts()
    place = limits.require_allowed(workdir or (Path(facts.workdir) if facts else None))
    require_workdir(place, os.environ)
    if facts and facts.workdir != str(place):
        cause = f"The conversation {conversation} belongs to another folder than {place}."
        raise DeliveryError(cause, "Leave out --workdir, or choose another name.")
    return place


def _cancel_waiting(store: Store, account: Account) -> None:
    """They were meant for the conversation that was bound when they came."""
    query = "UPDATE received SET step = ? WHERE account = ? AND step IN (?, ?)"
    store.run(query, [Step.CANCELLED, account.id, Step.NEW, Step.QUEUED])


def _shown(account: Account, replaces: str = "") -> Binding:
    return Binding(
        account.name, account.conversation, account.workdir, account.mode, account.driver, replaces
    )
