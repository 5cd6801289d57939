"""Who is calling. A front end fixes that from its connection; no argument of a tool can change it."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from delivery.core.errors import DeliveryError, UsageError
from delivery.core.states import FINISHED
from delivery.evidence.masking import MASK, mask, secret_values
from delivery.evidence.terminal import plain
from delivery.store.team import queries
from delivery.store.team.rows import Channel, Item, Member
from delivery.store.team.session import Store, transaction
from delivery.team import limits

OPERATOR, SYSTEM = "operator", "system"
PIN_PREFIX = "delivery-pin-"
_SEEN_EVERY = 5  # seconds. Writing it on every look would have waiting receivers wake each other for ever.


@dataclass(frozen=True)
class Caller:
    """The operator, or one member of one channel."""

    database: Path
    member: int | None  # None is the operator
    secrets: frozenset[str] = field(default=frozenset(), repr=False)  # to mask, beside this process's own
    gone: threading.Event = field(default_factory=threading.Event, compare=False, repr=False)  # ends a wait

    @property
    def root(self) -> Path:
        """The repository's main checkout."""
        return self.database.parent.parent

    def require_operator(self, act: str) -> None:
        if self.member is not None:
            raise DeliveryError(f"Only the operator may {act}.", "Ask the user.")

    def clean(self, text: str, what: str, longest: int, *, required: bool = True) -> str:
        """Text as it is stored: no secrets, no terminal escapes."""
        if len(text) > longest:
            fix = "Put the bulk in a file, and name the file." if longest > 1000 else "Shorten it."
            raise DeliveryError(f"The {what} has {len(text):,} characters; the limit is {longest:,}.", fix)
        if text.encode(errors="replace").decode() != text or "\0" in text:
            raise DeliveryError(f"The {what} is not UTF-8 text.", "Remove the binary data.")
        if not (text := plain(text)).strip() and required:
            raise DeliveryError(f"The {what} is empty.", "Write it out.")
        text = re.sub(rf"{PIN_PREFIX}[\w-]+", MASK, text)
        return mask(text, self.secrets | secret_values(os.environ))

    def line(self, text: str, what: str, longest: int = 200, *, required: bool = True) -> str:
        return " ".join(self.clean(text, what, longest, required=required).split())


@dataclass(frozen=True)
class Seat:
    """A caller in a channel, for the length of one transaction."""

    caller: Caller
    store: Store
    channel: Channel
    me: Member

    @property
    def limits(self) -> limits.Limits:
        return limits.of(self.channel)

    @property
    def is_operator(self) -> bool:
        return self.me.mode == OPERATOR

    @property
    def directs(self) -> bool:
        return self.is_operator or self.me.lead

    @property
    def team_at_work(self) -> bool:
        """Whether this is the channel of a managed team whose task has not ended."""
        led = any(member.lead and member.mode == "managed" for member in self.members())
        progress = led and queries.task_progress(self.store, self.channel.name)
        return bool(progress and progress[0] not in FINISHED)

    def board(self, **equal: object) -> list[Item]:
        """The channel's items with these values, oldest first."""
        return self.store.all(Item, channel_id=self.channel.id, **equal)

    def members(self) -> list[Member]:
        """Those present, without the operator."""
        present = self.store.all(Member, channel_id=self.channel.id, state="active")
        return [member for member in present if member.mode != OPERATOR]

    def member(self, role: str) -> Member:
        if found := self.store.one(Member, channel_id=self.channel.id, state="active", role=role.strip()):
            return found
        roles = ", ".join([*(member.role for member in self.members()), OPERATOR])
        raise DeliveryError(f"{self.channel.name} has no member {role[:80]!r}.", f"There are: {roles}.")


@contextmanager
def seated(caller: Caller, channel: str | None = None, *, reading: bool = False) -> Iterator[Seat]:
    """A transaction in which the caller is known to belong. Only the operator reads an archive."""
    with transaction(caller.database) as store:
        yield seat_in(store, caller, channel, reading=reading)


def seat_in(store: Store, caller: Caller, channel: str | None, *, reading: bool = False) -> Seat:
    if caller.member is None:
        where = named(store, channel)
        me = store.all(Member, channel_id=where.id, mode=OPERATOR)[0]
    else:
        where, me = _membership(store, caller.member)
        if channel and channel.lower() != where.name.lower():
            raise DeliveryError(f"You are a member of {where.name} only.", "Leave the channel out.")
    if where.archived_at and not (reading and caller.member is None):
        fix = f"The operator can go on with `delivery channel resume {where.name}`."
        raise DeliveryError(f"The channel {where.name} is archived.", fix)
    if caller.member is not None and time.time() - (me.seen_at or 0) > _SEEN_EVERY:
        me.seen_at = time.time()
        store.save(me)
    return Seat(caller, store, where, me)


def named(store: Store, name: str | None) -> Channel:
    """With no name, the only open channel."""
    if name is not None:
        if found := store.one(Channel, name=name):
            return found
        raise DeliveryError(
            f"There is no channel {name[:80]!r}.", "`delivery channel list --all` lists them."
        )
    live = [channel for channel in store.all(Channel) if not channel.archived_at]
    if not live:
        raise DeliveryError("No channel is open.", "Make one with `delivery channel create NAME`.")
    if len(live) > 1:
        raise UsageError("Several channels are open.", f"Name one: {', '.join(each.name for each in live)}.")
    return live[0]


def _membership(store: Store, number: int) -> tuple[Channel, Member]:
    me = store.one(Member, id=number)
    if me is None or me.mode == OPERATOR:
        raise DeliveryError("Your channel no longer exists.", "Carry on alone, or join another.")
    where = store.get(Channel, me.channel_id)
    if me.state != "active":
        how = "were removed from" if me.state == "kicked" else "have left"
        raise DeliveryError(f"You {how} the channel {where.name}.", "Carry on alone, or join another.")
    return where, me
