"""A channel at a glance."""

from dataclasses import dataclass

from delivery.store.team import queries
from delivery.store.team.rows import Copy, Item, Member
from delivery.team import handover, limits, post
from delivery.team.identity import Seat
from delivery.team.moves import FINISHED


@dataclass(frozen=True)
class Presence:
    id: int
    role: str
    mode: str  # managed or linked
    lead: bool
    host: str
    driver: str
    model: str
    activity: str  # as last reported; empty if it never was
    seen_at: float | None  # its last call; None if it has made none
    queued: int  # its mail that is not delivered yet


@dataclass(frozen=True)
class Overview:
    name: str
    purpose: str
    you: str
    members: list[Presence]
    open_items: int
    unread: int  # the caller's own mail
    halted: bool
    limits: limits.Limits
    created_at: float
    archived_at: float | None
    resumed_from: str


def overview(seat: Seat) -> Overview:
    store, channel = seat.store, seat.channel
    handover.recover(seat)

    def queued(member: Member) -> int:
        return sum(
            store.count(Copy, member_id=member.id, state=state) for state in (post.QUEUED, post.IN_FLIGHT)
        )

    finished = sum(store.count(Item, channel_id=channel.id, status=status) for status in FINISHED)
    return Overview(
        name=channel.name,
        purpose=channel.purpose,
        you=seat.me.role,
        members=[
            Presence(
                m.id, m.role, m.mode, m.lead, m.host, m.driver, m.model, m.activity, m.seen_at, queued(m)
            )
            for m in seat.members()
        ],
        open_items=store.count(Item, channel_id=channel.id) - finished,
        unread=queued(seat.me),
        halted=queries.halted(store),
        limits=seat.limits,
        created_at=channel.created_at,
        archived_at=channel.archived_at,
        resumed_from=channel.resumed_from,
    )
