"""Closing a channel, and going on from it in a new one."""

import time
from collections.abc import Sequence
from itertools import count

from delivery.core.cutting import to_line
from delivery.core.errors import DeliveryError
from delivery.store.team import queries
from delivery.store.team.rows import Channel, Copy, Member, Message
from delivery.team import flow, items, membership, post
from delivery.team.identity import OPERATOR, SYSTEM, Seat, seat_in
from delivery.team.moves import FINISHED, HOLDING, Status

_LISTED = 12


def archive(seat: Seat) -> None:
    if not seat.channel.archived_at:
        for member in seat.members():
            unread = post.undelivered(seat.store, member)
            post.fail(seat.store, unread, "The channel was archived.", tell_senders=False)
        seat.channel.archived_at = time.time()
        seat.store.save(seat.channel)


def resume(seat: Seat, name: str | None) -> Seat:
    """Unfinished items move to the new channel, without their owners, who are not members there."""
    store, old = seat.store, seat.channel
    if not old.archived_at:
        raise DeliveryError(f"{old.name} is still open.", f"Run `delivery channel archive {old.name}` first.")
    names = (f"{old.name[:58]}-{number}" for number in count(2))
    name = name or next(each for each in names if not store.one(Channel, name=each))
    channel = membership.create(store, name, old.purpose, old.options)
    new = seat_in(store, seat.caller, name)
    before = [item for item in seat.board() if item.status not in FINISHED]
    done = {item.id for item in seat.board(status=Status.VERIFIED)}
    channel.resumed_from, channel.handoff = old.name, handoff(seat)
    store.save(channel)
    for item in before:
        item.channel_id, item.after = channel.id, [number for number in item.after if number not in done]
        item.creator_id, item.owner_id, item.reviewer_id, item.reviewer = new.me.id, None, None, ""
        items.record(new, item, "move", item.status, f"From {old.name}.", actor=SYSTEM)
        if item.status in HOLDING - {Status.REVIEW} and not item.task:
            flow.release(new, item, f"It was {item.owner}'s in {old.name}. {item.blocker}".strip())
    return seat_in(store, seat.caller, name)


def handoff(seat: Seat) -> str:
    """What a newcomer needs, in under 8,000 characters."""
    store, channel = seat.store, seat.channel
    board = sorted(seat.board(), key=lambda item: item.status in FINISHED)
    roles = [member.role for member in store.all(Member, channel_id=channel.id) if member.mode != OPERATOR]
    work = [
        f"{item.id} [{item.status}] {item.title}{item.owner and f' ({item.owner})'} {item.blocker or item.summary}"
        for item in board
    ]
    records = [
        f"{each.id} [{each.kind}, by {each.author}] {each.title}{each.text and f': {each.text}'}"
        for each in queries.search(store, "", None, False, 1000)
    ]
    readers = None if seat.is_operator else seat.me
    mail = [
        f"{each.sender}{' (never delivered)' * _failed(seat, each)}: {each.text}"
        for each in queries.history(store, channel, readers, None, 50)
        if each.sender != SYSTEM
    ]
    parts = [
        to_line(f"Handoff from the channel {channel.name}. {channel.purpose}", 600),
        to_line(f"Members were: {', '.join(roles) or 'none'}.", 400),
        _section("Work", work, "board_list"),
        _section("Records", records, "record_search"),
        _section("Last mail", mail[-5:], ""),
    ]
    return "\n\n".join(filter(None, parts))


def _failed(seat: Seat, message: Message) -> bool:
    return seat.store.count(Copy, message_id=message.id, state=post.FAILED) > 0


def _section(title: str, lines: Sequence[str], tool: str) -> str:
    more = [f"- and {len(lines) - _LISTED} more; see {tool}"] if lines[_LISTED:] else []
    return (
        "\n".join([f"{title}:", *(f"- {to_line(line, 220)}" for line in lines[:_LISTED]), *more])
        if lines
        else ""
    )
