"""Handing mail to its recipient: claimed first, and delivered only once that is confirmed.

A member has one claim at a time, always on the oldest of its mail, so nothing overtakes.
"""

import os
import secrets
import time
from dataclasses import dataclass

from delivery.store.team import queries, session
from delivery.store.team.rows import Copy, Member, Message
from delivery.team import flow, framing, post
from delivery.team.identity import OPERATOR, Caller, Seat, seated

_MOST = 50
_GLANCE_SECONDS = 0.01
_LOOK_SECONDS = 0.5  # claims run out and holders die without a write to the database


@dataclass(frozen=True)
class Claim:
    token: str
    text: str  # framed as untrusted data, to be given to the agent as it is
    messages: list[post.Mail]


def wait(
    caller: Caller, channel: str | None, timeout: float, size: int, lease: float, held: bool
) -> Claim | None:
    deadline = time.monotonic() + timeout
    while not caller.gone.is_set():
        before = session.stamp(caller.database)
        with seated(caller, channel) as seat:
            found = _claim(seat, size, lease, held)
        if found or time.monotonic() >= deadline:
            return found
        until = min(deadline, time.monotonic() + _LOOK_SECONDS)
        while not caller.gone.wait(_GLANCE_SECONDS) and time.monotonic() < until:
            if session.stamp(caller.database) != before:
                break
    return None


def confirm(store: session.Store, member: int | None, token: str) -> int:
    """Holds for a claim that has run out or was given up for lost, unless its mail was claimed again."""
    readers = [member] if member else [each.id for each in store.all(Member, mode=OPERATOR)]
    copies = [copy for reader in readers for copy in queries.claimed(store, reader, token) if token]
    for copy in copies:
        copy.state, copy.detail, copy.settled_at = post.DELIVERED, "", time.time()
        store.save(copy)
    return len(copies)


def release(seat: Seat, token: str, why: str, *, tried: bool) -> None:
    copies = seat.store.all(Copy, member_id=seat.me.id, state=post.IN_FLIGHT, claim=token)
    for copy in copies:
        copy.claim, copy.tries = "", copy.tries - (not tried)
    _requeue(seat, copies, why)


def recover(seat: Seat) -> None:
    """Put back what was claimed in this channel by someone who is no more."""
    for member in [*seat.members(), seat.member(OPERATOR)]:
        copies = seat.store.all(Copy, member_id=member.id, state=post.IN_FLIGHT)
        if copies and _abandoned(copies[0]):
            _requeue(seat, copies, "The handover was never confirmed.")


def _claim(seat: Seat, size: int, lease: float, held: bool) -> Claim | None:
    store = seat.store
    recover(seat)
    if not seat.is_operator and queries.halted(store):
        return None
    flow.advance(seat)
    if store.one(Copy, member_id=seat.me.id, state=post.IN_FLIGHT):
        return None
    token, room = secrets.token_hex(8), framing.room(size)
    pieces: list[str] = []
    messages = []
    for copy in queries.next_copies(store, seat.me, _MOST):
        message = store.get(Message, copy.message_id)
        piece = framing.piece(message, room) + ("\nYou may have seen this one before." if copy.tries else "")
        if pieces and sum(len(each) + 2 for each in pieces) + len(piece) > room:
            break
        copy.state, copy.claim, copy.tries = post.IN_FLIGHT, token, copy.tries + 1
        copy.holder, copy.claimed_until = os.getpid() if held else None, time.time() + lease
        store.save(copy)
        pieces.append(piece)
        messages.append(post.view(store, message))
    return Claim(token, framing.frame(seat.channel.name, seat.me.role, pieces), messages) if pieces else None


def _requeue(seat: Seat, copies: list[Copy], why: str) -> None:
    for copy in copies:
        copy.state, copy.detail = post.QUEUED, why
        seat.store.save(copy)
    most = seat.limits.max_tries
    post.fail(seat.store, [copy for copy in copies if copy.tries >= most], f"Tried {most} times. {why}")


def _abandoned(copy: Copy) -> bool:
    try:
        if copy.holder:
            os.kill(copy.holder, 0)
    except (ProcessLookupError, PermissionError):  # its number may be someone else's by now
        return True
    return time.time() > copy.claimed_until
