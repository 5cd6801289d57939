"""What an account has yet to send. A reply waits on disk for the connection."""

import os
import time
from contextlib import suppress

from delivery.core.errors import DeliveryError
from delivery.operations.tools.answers import clip
from delivery.runtime import settings_sources
from delivery.runtime.messaging import accounts, people
from delivery.store.chat import Account, Addressed
from delivery.store.chat import Reply as Reply
from delivery.store.team.session import Store

_LONGEST = 3500  # Slack splits a message at 4,000 characters
_MOST_TRIES, _LONGEST_PAUSE_SECONDS = 20, 300


def language() -> str:
    with suppress(DeliveryError):  # the sender is still to be told that the settings are broken
        return settings_sources.load(None, os.environ).chat_language
    return "en"


def say(to: Addressed, text: str) -> None:
    with accounts.transaction() as store:
        add(store, to, text)


def add(store: Store, to: Addressed, text: str) -> None:
    if text and people.is_heard(store, to.account, to.sender):
        text = clip(text, _LONGEST)
        store.add(Reply(account=to.account, chat=to.chat, thread=to.thread, sender=to.sender, text=text))


def due(account: Account) -> list[Reply]:
    """The first in line for each chat, if its time has come."""
    with accounts.transaction() as store:
        firsts = {(each.chat, each.thread): each for each in reversed(store.all(Reply, account=account.id))}
    return sorted((each for each in firsts.values() if each.due_at <= time.time()), key=lambda each: each.id)


def sent(reply: Reply) -> None:
    with accounts.transaction() as store:
        store.remove(reply)


def failed(reply: Reply, error: str) -> None:
    reply.due_at = time.time() + min(1 << reply.tries, _LONGEST_PAUSE_SECONDS)
    reply.tries, reply.error = reply.tries + 1, f"A message to {reply.chat} was not sent: {clip(error, 300)}"
    with accounts.transaction() as store:
        store.save(reply) if reply.tries < _MOST_TRIES else store.remove(reply)
