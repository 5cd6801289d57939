"""Putting mail in queues, and saying what has become of it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from delivery.store.team.rows import Copy, Member, Message
from delivery.store.team.session import Store
from delivery.team.identity import SYSTEM

QUEUED, IN_FLIGHT, DELIVERED, FAILED = "queued", "in_flight", "delivered", "failed"


@dataclass(frozen=True)
class Fate:
    role: str
    state: str  # queued, in_flight, delivered or failed
    detail: str
    tries: int
    settled_at: float | None


@dataclass(frozen=True)
class Mail:
    id: int
    sender: str
    kind: str
    text: str
    reply_to: int | None
    item: int | None
    hops: int
    created_at: float
    to: list[Fate]


def view(store: Store, message: Message) -> Mail:
    copies = store.all(Copy, message_id=message.id)
    return Mail(
        *(message.id, message.sender, message.kind, message.text),
        *(message.reply_to, message.item, message.hops, message.created_at),
        to=[Fate(copy.role, copy.state, copy.detail, copy.tries, copy.settled_at) for copy in copies],
    )


def enqueue(store: Store, message: Message, recipients: Sequence[Member]) -> Message:
    store.add(message)
    for each in recipients:
        store.add(Copy(message_id=message.id, sender_id=message.sender_id, member_id=each.id, role=each.role))
    return message


def tell(store: Store, recipients: Sequence[Member], text: str, item: int | None = None) -> None:
    """Mail from the system, which no limit holds back."""
    if present := list({each.id: each for each in recipients if each.state == "active"}.values()):
        where = present[0].channel_id
        notice = Message(channel_id=where, sender_id=None, sender=SYSTEM, kind=SYSTEM, text=text, item=item)
        enqueue(store, notice, present)


def fail(store: Store, copies: Sequence[Copy], why: str, *, tell_senders: bool = True) -> None:
    lost: dict[int, list[Copy]] = {}
    for copy in copies:
        copy.state, copy.detail, copy.settled_at = FAILED, why, time.time()
        store.save(copy)
        if copy.sender_id and tell_senders:
            lost.setdefault(copy.sender_id, []).append(copy)
    for sender, its in lost.items():
        numbers = ", ".join(str(copy.message_id) for copy in its[:20]) + (" and more" if its[20:] else "")
        tell(store, [store.get(Member, sender)], f"Not delivered to {its[0].role}: message {numbers}. {why}")


def undelivered(store: Store, member: Member) -> list[Copy]:
    return [
        copy for state in (IN_FLIGHT, QUEUED) for copy in store.all(Copy, member_id=member.id, state=state)
    ]
