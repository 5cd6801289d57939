"""Who a message goes to, and the limits that it must keep."""

import hashlib
import time
from collections.abc import Sequence
from typing import Literal, get_args

from delivery.core.errors import DeliveryError
from delivery.core.states import FINISHED, State
from delivery.store.team import queries
from delivery.store.team.rows import Copy, Member, Message
from delivery.team import post
from delivery.team.identity import OPERATOR, Seat

Kind = Literal["message", "question", "answer", "review_request", "review_response", "handoff"]
_STOP = "Stop replying. Get on with the work, or write to the operator, whose answer starts the count again."


def send(
    seat: Seat,
    text: str,
    *,
    to: str | None,
    kind: Kind,
    broadcast: bool = False,
    reply_to: int | None = None,
    request_id: str | None = None,
) -> Message:
    store, me = seat.store, seat.me
    if kind not in (kinds := get_args(Kind)):
        raise DeliveryError(
            f"A message can't be of the kind {kind[:80]!r}.", f"Use one of {', '.join(kinds)}."
        )
    text = seat.caller.clean(text, "message", seat.limits.max_chars)
    if request_id and (earlier := store.one(Message, sender_id=me.id, request_id=request_id)):
        roles = [copy.role.lower() for copy in store.all(Copy, message_id=earlier.id)]
        if (earlier.text, earlier.kind) != (text, kind) or (to and roles != [to.strip().lower()]):
            raise DeliveryError(f"That request id was used for message {earlier.id}.", "Choose a new one.")
        return earlier
    parent = readable(seat, reply_to) if reply_to else None
    recipients = _recipients(seat, to, broadcast, parent)
    digest = hashlib.sha256(
        repr((me.id, [each.id for each in recipients], text.split())).encode()
    ).hexdigest()
    message = Message(channel_id=seat.channel.id, sender_id=me.id, sender=me.role, kind=kind, text=text)
    message.reply_to, message.digest, message.request_id = reply_to or None, digest, request_id or None
    if seat.is_operator:
        queries.start_afresh(store, seat.channel)
    else:
        peers = [each for each in recipients if each.mode != OPERATOR]
        _require_room(seat, message, recipients)
        if peers:
            _require_budget(seat)
            message.hops = _hops(seat, peers, parent)
        message.limited = True
    return post.enqueue(store, message, recipients)


def readable(seat: Seat, number: int) -> Message:
    message = seat.store.one(Message, id=number, channel_id=seat.channel.id)
    copy = seat.store.one(Copy, message_id=number, member_id=seat.me.id)
    handed = copy and copy.state in (post.IN_FLIGHT, post.DELIVERED)
    if not (message and (seat.is_operator or handed or message.sender_id == seat.me.id)):
        raise DeliveryError(f"You have no message {number} in {seat.channel.name}.", "Check its number.")
    return message


def _recipients(seat: Seat, to: str | None, broadcast: bool, parent: Message | None) -> list[Member]:
    if to and broadcast:
        raise DeliveryError("A message has a recipient or is a broadcast, not both.", "Leave one out.")
    if not (to or broadcast) and parent and parent.sender_id not in (None, seat.me.id):
        to = parent.sender
    found = [seat.member(to)] if to else [each for each in seat.members() if each.id != seat.me.id]
    if not found:
        raise DeliveryError(f"No one else is in {seat.channel.name} yet.", "Send it once someone has joined.")
    if found[0].id == seat.me.id:
        raise DeliveryError(f"You are {seat.me.role}.", "Name someone else.")
    if len(found) > 1 and not broadcast:
        fix = f"Name one of {', '.join(each.role for each in found)}, or ask for a broadcast."
        raise DeliveryError("The message has no recipient.", fix)
    if not (seat.limits.peer_mail or seat.directs or all(m.lead or m.mode == OPERATOR for m in found)):
        allowed = " or ".join([*(each.role for each in seat.members() if each.lead), OPERATOR])
        raise DeliveryError(f"Mail between peers is off in {seat.channel.name}.", f"Write to {allowed}.")
    return _listening(seat, found)


def _listening(seat: Seat, members: list[Member]) -> list[Member]:
    """A team's agents get no more turns once its work has ended, so their mail would wait for ever."""
    name, others = seat.channel.name, [each for each in members if each.mode != "managed"]
    progress = queries.task_progress(seat.store, name) if others != members else None
    if not progress or (progress[0] not in FINISHED and queries.has_seat(seat.store, name)):
        return members
    if others:
        return others
    fix = {
        State.MERGED.value: "Start a new task.",
        State.ABANDONED.value: f"`delivery retry {name} --message ...` goes on with it.",
    }.get(progress[0], f"To ask for more, use `delivery redirect {name} -m ...`.")
    raise DeliveryError(f"The team {name} has ended its work, so nobody would read this.", fix)


def _require_room(seat: Seat, message: Message, recipients: Sequence[Member]) -> None:
    store, limits, now = seat.store, seat.limits, time.time()
    twin = store.one(Message, digest=message.digest)
    if twin and now - twin.created_at < limits.duplicate_seconds:
        raise DeliveryError(f"You have just sent the same text, as message {twin.id}.", "Don't repeat it.")
    if queries.sent_since(store, seat.channel, now - 60) >= limits.per_minute:
        cause = f"{seat.channel.name} has had its {limits.per_minute} messages for this minute."
        raise DeliveryError(cause, "Wait a minute, and say more in fewer messages.")
    for each in recipients:
        if store.count(Copy, member_id=each.id, state=post.QUEUED) >= limits.max_queued:
            cause = f"{each.role} has {limits.max_queued} messages waiting."
            raise DeliveryError(cause, "Send it once those have been read.")


def _require_budget(seat: Seat) -> None:
    limits, channel = seat.limits, seat.channel
    if limits.max_minutes and time.time() - channel.created_at > 60 * limits.max_minutes:
        spent = "max_minutes"
    elif limits.max_messages and queries.sent_since(seat.store, channel, 0) >= limits.max_messages:
        spent = "max_messages"
    else:
        return
    fix = f"Write to the operator, who can raise it: `delivery channel set {channel.name} {spent}=N`."
    raise DeliveryError(f"{channel.name} has used up its {spent} of {getattr(limits, spent)}.", fix)


def _hops(seat: Seat, peers: Sequence[Member], parent: Message | None) -> int:
    """A message answers the last one from its recipient, whether or not it says so."""
    store, limits = seat.store, seat.limits
    last = queries.last_sent_at(store, seat.channel)
    if last and limits.quiet_minutes and time.time() - last > 60 * limits.quiet_minutes:
        queries.start_afresh(store, seat.channel)
        seat.me.chain = 0
    copies = [store.one(Copy, member_id=seat.me.id, sender_id=each.id) for each in peers]
    answered = [parent, *(store.get(Message, copy.message_id) for copy in copies if copy)]
    counted = [m for m in answered if m and m.limited and m.id > seat.channel.fresh_from]
    hops = max((each.hops + 1 for each in counted if each.sender_id != seat.me.id), default=0)
    if hops > limits.max_hops:
        raise DeliveryError(f"This exchange has reached its limit of {limits.max_hops} replies.", _STOP)
    if seat.me.chain >= limits.max_chain:  # three members in a ring never answer each other
        raise DeliveryError(f"{limits.max_chain} messages have followed one another with no progress.", _STOP)
    for each in peers:
        queries.lengthen_chain(store, each, seat.me.chain + 1)
    return hops
