"""Linked members: sessions of agents that the user runs, and the places that a template keeps for them."""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.hosts import sessions
from delivery.hosts.sessions import Link, Session
from delivery.operations import channels
from delivery.operations.channels import Caller, Overview, Profile
from delivery.store.team import queries
from delivery.store.team.rows import Channel, Copy, Member, Message
from delivery.store.team.session import transaction
from delivery.team import membership, post
from delivery.team.identity import seat_in

# A member's activity. `connected` is all that is known in a host without hooks.
AWAITED, CONNECTED, WORKING, IDLE, ENDED = "not joined yet", "connected", "working", "idle", "ended"
NAMELESS = "process-"  # begins the id of a session that its host does not name, which so can't be resumed
_LEAVING_SECONDS = 15
_LONGEST_BRIEF = 12_000  # a longer prompt stays in the queue, as mail


@dataclass(frozen=True)
class Arrival:
    channel: Overview
    brief: str  # the prompt of the place that it took


@dataclass(frozen=True)
class Place:
    role: str
    driver: str
    model: str
    lead: bool


@dataclass(frozen=True)
class Invitation:
    channel: str
    places: list[Place]
    notes: list[str]


def member_at(link: Link) -> Caller | None:
    """The link is dropped if its member has left, or the channel or the repository is gone."""
    repo = Path(link.repo)
    member = channels.identify(repo, host=link.host, session=link.session) if repo.is_dir() else None
    if not member:
        link.remove()
    return member


def join(
    repo: Path, session: Session, pid: int, channel: str, role: str, *, create: bool, purpose: str, pin: str
) -> Arrival:
    """Repeating it changes nothing."""
    boss = channels.operator(repo)
    root = str(boss.root)
    if (old := sessions.link_of(session.host, session.id)) and old.repo != root and member_at(old):
        raise DeliveryError(f"This session is in a channel of {old.repo}.", "Leave that channel first.")
    brief = _take_place(boss, session, channel, role)
    profile = Profile(role, host=session.host, model=session.model)
    member = channels.join(
        repo, channel, profile, session=session.id, pin=pin or None, create=create, purpose=purpose
    ).caller
    attach(member, session, pid)
    return Arrival(channels.channel_status(member), brief)


def attach(member: Caller, session: Session, pid: int) -> None:
    """From now on this session's hooks find the member."""
    channels.bind(member, host=session.host, session=session.id)
    Link(session.host, session.id, str(member.root), pid, session.hooked).save()
    channels.report(member, WORKING if session.hooked else CONNECTED, model=session.model)


def has_ended(link: Link) -> None:
    """For a session whose host could not say so itself."""
    from delivery.operations import mail

    if member := member_at(link):
        if link.claim:
            mail.release(member, link.claim, "The session ended.")
        Link(link.host, link.session, link.repo, 0, link.hooked).save()
        channels.report(member, ENDED)


def end_with(pid: int) -> None:
    """If this host exits soon, so have its sessions. If not, it has only restarted its MCP server."""
    import psutil

    deadline = time.monotonic() + _LEAVING_SECONDS
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return
            time.sleep(0.1)
    for link in sessions.links():
        if link.pid == pid:
            has_ended(link)


def outlive(pid: int) -> None:
    """Leave `end_with` behind in a process of its own, since the host may wait for its server to end first."""
    argv = [sys.executable, "-P", "-m", "delivery", "hook", "server", str(pid)]
    quiet = subprocess.DEVNULL
    with suppress(OSError):
        subprocess.Popen(argv, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def invite(repo: Path | None, template: str, channel: str | None = None) -> Invitation:
    """A channel with the template's budgets, and a place with its prompt for each of its members."""
    from delivery.operations.roles import team_at
    from delivery.team.roles import MASTER

    boss, team = channels.operator(repo), team_at(repo)
    saved, roles, name = team.template(template), team.members(template), channel or template.lower()
    lead = next((seat for seat, role in roles.items() if role.name == MASTER), next(iter(roles)))
    room = channels.create(boss, name, saved.summary, saved.channel_options).limits.max_members
    try:
        channels.configure(boss, name, {"max_members": max(room, len(roles))})
        with transaction(boss.database) as store:
            seat = seat_in(store, boss, name)
            for each, role in roles.items():
                member = membership.admit(seat, Profile(each, lead=each == lead), [], invited=True)
                member.activity = AWAITED
                store.save(member)
                post.tell(store, [member], role.prompt)
    except DeliveryError:
        channels.delete(boss, name, confirm=name)
        raise
    notes = ["max_cost_usd does not apply: linked agents don't tell us what they spend."]
    places = [Place(each, role.driver, role.model, each == lead) for each, role in roles.items()]
    return Invitation(name, places, notes if saved.max_cost_usd else [])


def _take_place(boss: Caller, session: Session, channel: str, role: str) -> str:
    """The first session to ask for a place gets it. Returns its prompt.

    In a host that names no sessions, the place of one that has ended is free too, or a restart would lose it.
    """
    if not boss.database.exists():
        return ""
    with transaction(boss.database) as store:
        where = store.one(Channel, name=channel)
        place = where and store.one(Member, channel_id=where.id, state="active", role=role)
        if not (where and place) or where.archived_at:
            return ""
        awaited, nameless = place.activity == AWAITED, session.id.startswith(NAMELESS)
        if not (awaited or (nameless and (place.host, place.activity) == (session.host, ENDED))):
            return ""
        keys = membership.keys_of(None, session.host, session.id)
        for known in queries.holders(store, keys[0]):
            if known.channel_id == where.id:  # or an author could come back as its own reviewer
                cause = (
                    f"This session has been {known.role} in {where.name}, so it can't take another's place."
                )
                raise DeliveryError(cause, "Join from a new session.")
        place.activity, place.host = CONNECTED, session.host
        store.save(membership.bind(store, place, keys))
        first = next(iter(store.all(Copy, member_id=place.id)), None)
        brief = store.get(Message, first.message_id).text if first else ""
        if not (awaited and first) or len(brief) > _LONGEST_BRIEF:
            return ""
        first.state, first.settled_at = post.DELIVERED, time.time()
        store.save(first)
        return brief
