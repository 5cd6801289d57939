"""Tasks as members of their team's channel."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from delivery.core.errors import DeliveryError
from delivery.core.task import Task
from delivery.evidence.masking import secret_values
from delivery.runtime.context import Context
from delivery.store.team.rows import Channel
from delivery.store.team.session import transaction
from delivery.team import archives, config, limits, membership
from delivery.team.config import TeamConfig
from delivery.team.identity import Caller, Seat, seat_in
from delivery.team.membership import Profile
from delivery.team.moves import FINISHED


def configuration(context: Context) -> TeamConfig:
    return config.load(context.project.root, context.env)


@contextmanager
def at_table(context: Context, name: str | None = None, *, reading: bool = False) -> Iterator[Seat]:
    """A transaction in the team's channel, as this member or else as the operator."""
    operator = Caller(context.project.database, None, frozenset(secret_values(context.env)))
    with transaction(operator.database) as store:
        seat = seat_in(store, operator, context.task.parent or context.id, reading=reading)
        member = seat.member(name) if name else None
        yield replace(seat, caller=replace(operator, member=member.id), me=member) if member else seat


def open_channel(context: Context) -> None:
    """For the master, before its first turn."""
    lead, options = (
        context.task.lead,
        limits.for_new_channel(context.settings.peer_mail, context.settings.max_members),
    )
    assert lead
    if lead.template:
        template = configuration(context).template(lead.template)
        options |= template.channel_options
        options["max_members"] = max(len(template.roles) + 2, options["max_members"])
    with transaction(context.project.database) as store:
        if channel := store.one(Channel, name=context.id):
            channel.archived_at = None  # a team that was stopped goes on
            store.save(channel)
        elif context.task.children:
            cause = f"The channel of {context.id} was deleted, with its board, so the team can't go on."
            raise DeliveryError(
                cause, f"Spawn it anew. `delivery diff {context.task.children[0]}` shows work."
            )
        else:
            # An approved item is merged at once, so what depends on it need not wait for the operator.
            membership.create(
                store, context.id, context.row.title or "", options | {"start_on_approval": True}
            )
    with at_table(context) as seat:
        if not any(member.lead for member in seat.members()):
            admit(seat, context.task)


def admit(seat: Seat, task: Task) -> None:
    assert task.seat
    profile = Profile(
        task.seat.name, "managed", "", task.driver, task.model or "", lead=task.lead is not None
    )
    membership.admit(seat, profile, (), invited=True)


def report(seat: Seat, name: str, activity: str, task: Task) -> None:
    for member in seat.members():
        now = (activity, task.driver, task.model or "")
        if member.role == name and (member.activity, member.driver, member.model) != now:
            member.activity, member.driver, member.model = now
            seat.store.save(member)


def report_all(context: Context, activity: str) -> None:
    with suppress(DeliveryError), at_table(context) as seat:  # the channel may be gone
        for member in seat.members():
            if member.mode == "managed":
                member.activity = activity
                seat.store.save(member)


def is_done_with(context: Context) -> bool:
    """Whether the channel is open, with no item left for the operator to accept."""
    with suppress(DeliveryError), at_table(context) as seat:
        return all(item.status in FINISHED for item in seat.board())
    return False


def archive(context: Context) -> None:
    with at_table(context, reading=True) as seat:
        archives.archive(seat)
