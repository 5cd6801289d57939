"""Deciding, once, whether a message is heard."""

import time
from dataclasses import dataclass

from delivery.operations.messaging import senders
from delivery.runtime.messaging import accounts, people
from delivery.runtime.messaging.people import OWNER as OWNER
from delivery.store.chat import Account, Received, Step
from delivery.store.team.session import Store

_STALE_SECONDS = 3600
_CLOCK_SECONDS = 5  # by which the service's clock may be behind ours
_KEPT_SECONDS = 30 * 86400
_MOST_WAITING = 20


@dataclass(frozen=True)
class Incoming:
    key: str  # the same each time that it is delivered
    chat: str
    addresses: tuple[str, ...]  # the sender's, the best known first
    text: str
    sent_at: float
    name: str = ""
    thread: str = ""
    quoted: str = ""
    addressed: bool = True  # if not, it counts only in a thread in which we were addressed before
    flaw: str = ""  # `forwarded` or `media`, for which it is answered and not run


def hear(account: Account, incoming: Incoming) -> None:
    """When this returns the message is on disk, and the service may be told that it has arrived."""
    with accounts.transaction() as store:
        account = accounts.named(store, account.service, account.name)
        if store.one(Received, account=account.id, key=incoming.key):
            return
        _forget_old(store)
        message = Received(account=account.id, key=incoming.key)
        if (verb := _judge(store, account, incoming)) is not None:
            message.chat, message.thread, message.sender = (
                incoming.chat,
                incoming.thread,
                incoming.addresses[0],
            )
            message.step, message.verb = Step.NEW, verb
            message.text, message.quoted = ("", "") if verb else (incoming.text, incoming.quoted)
        store.add(message)


def would_hear(account: Account, key: str, sender: str) -> bool:
    with accounts.transaction() as store:
        account = accounts.named(store, account.service, account.name)
        fresh = not store.one(Received, account=account.id, key=key)
        return bool(fresh and account.receiving_since and people.is_heard(store, account.id, sender))


def _judge(store: Store, account: Account, incoming: Incoming) -> str | None:
    """None for silence, a word for a fixed answer, and nothing for a message that is to be read."""
    known = people.known_as(store, account.id, incoming.addresses)
    heard = bool(known) or incoming.addresses == (OWNER,)
    if known:
        senders.enrol(store, account, incoming.addresses, known[0].how, incoming.name)
    pair = senders.PAIR.fullmatch(incoming.text) if account.service == "whatsapp" else None
    if pair and (not heard or incoming.text.strip().startswith("PAIR ")):  # "pair test data" is a prompt
        right = senders.redeem(store, account, (pair[1] + pair[2]).upper(), incoming.addresses, incoming.name)
        return "paired" if right or heard else None
    # WhatsApp hands over all that came while no bridge was connected.
    if not (heard and 0 < account.receiving_since < incoming.sent_at + _CLOCK_SECONDS):
        return None
    thread = {"account": account.id, "chat": incoming.chat, "thread": incoming.thread}
    if not (incoming.addressed or store.one(Received, **thread)):
        return None
    if incoming.sent_at < time.time() - _STALE_SECONDS:
        return "stale"
    if (
        sum(store.count(Received, account=account.id, step=s) for s in (Step.NEW, Step.QUEUED))
        >= _MOST_WAITING
    ):
        return "full"
    return incoming.flaw


def _forget_old(store: Store) -> None:
    """What is delivered again after this is too stale to run."""
    for step, seconds in ((Step.IGNORED, 2 * _STALE_SECONDS), (Step.DONE, _KEPT_SECONDS)):
        store.run("DELETE FROM received WHERE step = ? AND created_at < ?", [step, time.time() - seconds])
