"""Making channels, and coming and going in them."""

import hashlib
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from delivery.core.errors import DeliveryError
from delivery.store.team import queries
from delivery.store.team.rows import Channel, Key, Member
from delivery.store.team.session import Store
from delivery.team import flow, limits, post
from delivery.team.identity import OPERATOR, PIN_PREFIX, SYSTEM, Seat

_RESERVED = (OPERATOR, SYSTEM, "user", "all", "delivery")


@dataclass(frozen=True)
class Profile:
    role: str
    mode: str = "linked"  # or managed
    host: str = ""  # the program that a linked member runs in
    driver: str = ""
    model: str = ""
    lead: bool = False  # may assign work, remove members, and write to anyone


def create(store: Store, name: str, purpose: str, options: Mapping[str, object]) -> Channel:
    _require_name(name, "channel", 64)
    if taken := store.one(Channel, name=name):
        fix = f"`delivery channel resume {taken.name}` goes on with it." if taken.archived_at else "Join it."
        raise DeliveryError(f"The channel {taken.name} exists already.", f"{fix} Or choose another name.")
    channel = store.add(Channel(name=name, purpose=purpose, options=limits.checked(options)))
    store.add(Member(channel_id=channel.id, role=OPERATOR, mode=OPERATOR))
    return channel


def admit(seat: Seat, profile: Profile, keys: Sequence[str], *, invited: bool) -> Member:
    """Someone who returns is the same member as before, so a new role does not make an author a stranger."""
    store, channel = seat.store, seat.channel
    _require_name(profile.role, "role", 32)
    if profile.role.lower() in _RESERVED:
        raise DeliveryError(f"The role {profile.role} is reserved.", "Choose another.")
    if profile.mode not in ("managed", "linked"):
        raise DeliveryError(f"A member is managed or linked, not {profile.mode[:80]!r}.")
    for key in keys:
        if (present := holder(store, key)) and present.channel_id != channel.id:
            raise _elsewhere(store, present)
    known = [each for key in keys for each in queries.holders(store, key) if each.channel_id == channel.id]
    if present := next((each for each in known if each.state == "active"), None):
        if present.role.lower() != profile.role.lower():
            raise _elsewhere(store, present)
        return bind(store, present, keys)
    if not invited and (not seat.limits.joinable or any(each.state == "kicked" for each in known)):
        raise DeliveryError(f"You may not join {channel.name}.", "The operator can add you.")
    others = seat.members()
    if any(other.role.lower() == profile.role.lower() for other in others):
        fix = f"Choose another, or free it: `delivery channel kick {channel.name} {profile.role}`."
        raise DeliveryError(f"The role {profile.role} is taken in {channel.name}.", fix)
    if len(others) >= seat.limits.max_members:
        fix = f"The operator can raise it: `delivery channel set {channel.name} max_members=N`."
        raise DeliveryError(f"{channel.name} is full, with {len(others)} members.", fix)
    member = Member(channel_id=channel.id, role=profile.role, mode=profile.mode, lead=profile.lead)
    member.host, member.driver, member.model = (
        seat.caller.line(getattr(profile, name), name, required=False) for name in ("host", "driver", "model")
    )
    if known:
        member.id = known[0].id
        store.save(member)
    else:
        store.add(member)
    if channel.handoff:
        post.tell(store, [member], channel.handoff)
    return bind(store, member, keys)


def remove(seat: Seat, member: Member, state: str, reason: str) -> None:
    """Its agent is not touched."""
    store = seat.store
    member.state = state
    store.save(member)
    news = f"{member.role} {'has left' if state == 'left' else f'was removed by {seat.me.role}'}. {reason}".strip()
    post.fail(store, post.undelivered(store, member), news)
    flow.release_work_of(seat, member.id, news)
    post.tell(store, [other for other in seat.members() if other.id != seat.me.id], news)


def new_pin() -> str:
    return PIN_PREFIX + secrets.token_urlsafe(24)


def keys_of(pin: str | None, host: str, session: str | None) -> list[str]:
    """Only hashes are stored, so the database gives no identity away."""
    if pin and len(pin) < 16:
        raise DeliveryError("A pin has 16 characters or more.", "Use the one that joining gave.")
    given = [*([("pin", pin)] if pin else []), *([("session", host.lower(), session)] if session else [])]
    return [hashlib.sha256(ascii(each).encode()).hexdigest() for each in given]


def holder(store: Store, key: str) -> Member | None:
    """The present member of an open channel that this key stands for."""
    present = (member for member in queries.holders(store, key) if member.state == "active")
    return next((each for each in present if not store.get(Channel, each.channel_id).archived_at), None)


def bind(store: Store, member: Member, keys: Sequence[str]) -> Member:
    for key in keys:
        if (other := holder(store, key)) and other.id != member.id:
            raise _elsewhere(store, other)
        if not other:
            store.add(Key(member_id=member.id, digest=key))
    return member


def _elsewhere(store: Store, member: Member) -> DeliveryError:
    where = store.get(Channel, member.channel_id).name
    return DeliveryError(f"This session is already {member.role} in {where}.", "Leave that channel first.")


def _require_name(name: str, what: str, longest: int) -> None:
    if not re.fullmatch(rf"[A-Za-z0-9][A-Za-z0-9._-]{{0,{longest - 1}}}", name):
        fix = f"Start with a letter or digit; use up to {longest} of those, dots, hyphens and underscores."
        raise DeliveryError(f"{name[:80]!r} can't be the name of a {what}.", fix)
