"""The rows. A field whose default is a list or a dict is stored as JSON; times are seconds since 1970."""

import time
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypedDict


@dataclass(kw_only=True)
class Row:
    TABLE: ClassVar[str]

    id: int = 0  # never used twice
    created_at: float = field(default_factory=time.time)


@dataclass(kw_only=True)
class Channel(Row):
    TABLE = "channels"

    name: str
    purpose: str = ""
    options: dict[str, Any] = field(default_factory=dict)  # the limits that differ from the defaults
    archived_at: float | None = None
    resumed_from: str = ""
    handoff: str = ""  # what each new member is told of the channel that this one resumes
    fresh_from: int = 0  # messages up to this one no longer count as hops


@dataclass(kw_only=True)
class Member(Row):
    TABLE = "members"

    channel_id: int
    role: str
    mode: str  # managed, linked or operator
    lead: bool = False
    host: str = ""
    driver: str = ""
    model: str = ""
    state: str = "active"  # or left, or kicked
    activity: str = ""  # as last reported
    seen_at: float | None = None
    chain: int = 0  # the longest run of messages that has led to it


@dataclass(kw_only=True)
class Key(Row):
    """The hash of a pin or of a host's session id."""

    TABLE = "member_keys"

    member_id: int
    digest: str


@dataclass(kw_only=True)
class Message(Row):
    TABLE = "messages"

    channel_id: int
    sender_id: int | None  # None for the system
    sender: str
    kind: str
    text: str
    reply_to: int | None = None
    item: int | None = None
    hops: int = 0
    limited: bool = False  # whether it counts against the channel's limits
    digest: str = ""  # of its recipients and text
    request_id: str | None = None


@dataclass(kw_only=True)
class Copy(Row):
    """One message on its way to one member."""

    TABLE = "message_copies"

    message_id: int
    sender_id: int | None
    member_id: int
    role: str
    state: str = "queued"  # or in_flight, delivered or failed
    detail: str = ""
    tries: int = 0
    claim: str = ""
    holder: int | None = None  # the process whose death ends the claim
    claimed_until: float = 0
    settled_at: float | None = None


class Evidence(TypedDict):
    criterion: int  # from 1
    passed: bool
    text: str
    by: str


class Review(TypedDict):
    approved: bool
    findings: str
    by: str


@dataclass(kw_only=True)
class Item(Row):
    TABLE = "items"

    channel_id: int
    title: str
    description: str = ""
    criteria: list[str] = field(default_factory=list)
    status: str = "ready"
    revision: int = 0
    creator_id: int
    owner_id: int | None = None
    owner: str = ""
    reviewer_id: int | None = None
    reviewer: str = ""
    authors: list[int] = field(default_factory=list)  # every member that has worked on it
    after: list[int] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    blocker: str = ""  # why it is blocked, failed or cancelled
    summary: str = ""
    artifacts: list[str] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)  # for the work as it now stands
    reviews: list[Review] = field(default_factory=list)
    approved_by: str = ""  # of the work as it now stands
    rounds: int = 0  # how often it has been sent back
    task: str = ""  # the task that it follows
    updated_at: float = 0


@dataclass(kw_only=True)
class Change(Row):
    """A line of an item's history. The database refuses to alter one."""

    TABLE = "item_changes"

    item_id: int
    revision: int
    actor: str
    action: str
    old: str
    new: str
    note: str = ""
    request_id: str | None = None
    digest: str = ""  # of what that request asked for


@dataclass(kw_only=True)
class Record(Row):
    TABLE = "records"

    kind: str
    title: str
    text: str = ""
    author: str
    channel: str = ""
    superseded_by: int | None = None
