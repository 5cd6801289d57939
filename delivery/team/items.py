"""Finding a work item, changing it with a line of history, and what holds it up."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from delivery.core.errors import DeliveryError
from delivery.store.team import queries
from delivery.store.team.rows import Change, Channel, Item, Member
from delivery.store.team.session import transaction
from delivery.team import post
from delivery.team.identity import OPERATOR, Caller, Seat, seat_in
from delivery.team.moves import MOVES, Move, Status

_PIN = "commit "


@contextmanager
def seated_at(caller: Caller, number: int, *, reading: bool = False) -> Iterator[Seat]:
    """The caller in the item's channel."""
    with transaction(caller.database) as store:
        item = store.one(Item, id=number)
        if caller.member is None and item is None:
            raise DeliveryError(f"There is no item {number}.", "`delivery board list` shows them.")
        name = store.get(Channel, item.channel_id).name if item and caller.member is None else None
        yield seat_in(store, caller, name, reading=reading)


def find(seat: Seat, number: int) -> Item:
    if item := seat.store.one(Item, id=number, channel_id=seat.channel.id):
        return item
    raise DeliveryError(
        f"There is no item {number} in {seat.channel.name}.", "List the board for its number."
    )


def require_current(item: Item, revision: int | None) -> None:
    if revision not in (None, item.revision):
        cause = f"Item {item.id} has changed: it is at revision {item.revision}, not {revision}."
        raise DeliveryError(cause, "Look at it again, then decide anew.")


def require_move(item: Item, move: Move) -> Status:
    possible = MOVES[Status(item.status)]
    if move not in possible:
        fix = f"That needs it to be {' or '.join(status for status in MOVES if move in MOVES[status])}."
        raise DeliveryError(f"Item {item.id} is {item.status}, which does not allow `{move}`.", fix)
    return possible[move]


def apply(
    seat: Seat,
    item: Item,
    move: Move,
    note: str = "",
    *,
    actor: str = "",
    request: tuple[str, str] | None = None,
) -> None:
    """Store the item as it now is, one revision on."""
    # Each move sends mail that no limit holds back, so two agents could block and unblock for ever.
    if (
        not (actor or seat.is_operator)
        and queries.moves_by_members(seat.store, item) >= seat.limits.max_moves
    ):
        fix = "Stop, and write to the operator, whose next change to it starts the count again."
        raise DeliveryError(
            f"Item {item.id} has been changed {seat.limits.max_moves} times without an end.", fix
        )
    old, item.status = item.status, require_move(item, move).value
    if item.status in (Status.READY, Status.ASSIGNED):
        item.blocker = ""
    if old != item.status and old == Status.REVIEW and move != Move.ACCEPT:
        item.evidence, item.approved_by = [], ""  # they spoke of work that will now change
    record(seat, item, move.value, old, note, actor=actor, request=request)


def record(
    seat: Seat,
    item: Item,
    action: str,
    old: str,
    note: str,
    *,
    actor: str = "",
    request: tuple[str, str] | None = None,
) -> None:
    item.revision, item.updated_at = item.revision + 1, time.time()
    seat.store.save(item)
    change = Change(
        item_id=item.id,
        revision=item.revision,
        actor=actor or seat.me.role,
        action=action,
        old=old,
        new=item.status,
    )
    change.note, (change.request_id, change.digest) = note, request or (None, "")
    seat.store.add(change)


def tell(seat: Seat, item: Item, members: Sequence[int | None], news: str) -> None:
    found = [seat.store.one(Member, id=number, channel_id=seat.channel.id) for number in members if number]
    heading = f"Item {item.id} ({item.title}), revision {item.revision}: "
    post.tell(seat.store, [member for member in found if member], heading + news, item.id)


def overseers(seat: Seat, item: Item) -> list[int | None]:
    """Who hears how an item fares: the leads, or else whoever made it. Never the caller."""
    found = [member.id for member in seat.members() if member.lead] or [item.creator_id]
    return [number for number in found if number != seat.me.id]


def unmet(seat: Seat, item: Item) -> list[str]:
    """The dependencies that have not finished, each with its state."""
    waits = []
    for number in item.after:
        other = seat.store.one(Item, id=number)
        approved = other and other.approved_by and seat.limits.start_on_approval
        if not (other and (other.status == Status.VERIFIED or approved)):
            waits.append(f"item {number} ({other.status if other else 'deleted'})")
    return waits


def unproven(item: Item) -> list[int]:
    """The criteria without passing evidence. One failure outweighs any pass but the operator's."""
    missing = []
    for number in range(1, len(item.criteria) + 1):
        latest = {each["by"]: each["passed"] for each in item.evidence if each["criterion"] == number}
        if not latest.get(OPERATOR, bool(latest) and all(latest.values())):
            missing.append(number)
    return missing


def brief(item: Item) -> str:
    """The work, for whoever does it or reviews it."""
    criteria = "\n".join(f"{number}. {text}" for number, text in enumerate(item.criteria, 1))
    files = f"Files: {', '.join(item.files)}" if item.files else ""
    return "\n\n".join(filter(None, (item.description, f"It is done when:\n{criteria}", files)))


def pin(commit: str) -> str:
    """The first artifact of a managed writer's item: the commit that a review of it is about."""
    return _PIN + commit


def pinned(item: Item) -> str | None:
    return next((each.removeprefix(_PIN) for each in item.artifacts[:1] if each.startswith(_PIN)), None)
