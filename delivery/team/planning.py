"""Making items, changing them, and giving them owners."""

import graphlib
import hashlib
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from delivery.core.errors import DeliveryError
from delivery.store.team.rows import Change, Item, Member
from delivery.team import items
from delivery.team.identity import OPERATOR, Seat
from delivery.team.moves import HOLDING, Move, Status

LONGEST, _MOST = 20_000, 100


@dataclass(frozen=True)
class Plan:
    """What an item says. None leaves a part as it is."""

    title: str | None = None
    description: str | None = None
    criteria: Sequence[str] | None = None
    after: Sequence[int] | None = None
    files: Sequence[str] | None = None
    reviewer: str | None = None


def add(seat: Seat, plan: Plan, owner: str | None, overlap: bool, request_id: str | None) -> Item:
    request = _request(seat, request_id, plan, owner)
    if done := _already(seat, request):
        return done
    if seat.store.count(Item, channel_id=seat.channel.id) >= seat.limits.max_items:
        fix = f"The operator can raise it: `delivery channel set {seat.channel.name} max_items=N`."
        raise DeliveryError(f"The board is full, with {seat.limits.max_items} items.", fix)
    item = seat.store.add(Item(channel_id=seat.channel.id, title="", creator_id=seat.me.id))
    _write(seat, item, plan)
    items.record(seat, item, "add", "", item.title, request=request)
    return assign(seat, item, owner, None, overlap, None) if owner else item


def edit(seat: Seat, item: Item, plan: Plan, overlap: bool) -> None:
    if not (seat.directs or (seat.me.id == item.creator_id and seat.me.id not in item.authors)):
        raise DeliveryError(
            f"You may not change what item {item.id} asks for.", "Ask a lead or the operator."
        )
    items.require_move(item, Move.EDIT)
    before = dict(vars(item))
    _write(seat, item, plan)
    changed = [name for name in vars(plan) if getattr(item, name) != before[name]]
    if not changed:
        return
    if "after" in changed and item.status in (Status.RUNNING, Status.REVIEW):
        raise DeliveryError(f"Item {item.id} has started, so it can't wait for others.", "Block it first.")
    if asks_anew := {"title", "description", "criteria"} & set(changed):
        item.evidence, item.approved_by = [], ""
    notes = [f"{name} was {before[name]!r}" for name in changed]
    notes += [require_own_files(seat, item, overlap)] if "files" in changed and item.status in HOLDING else []
    items.apply(seat, item, Move.EDIT, "; ".join(filter(None, notes)))
    if item.status == Status.RUNNING and (asks_anew or "files" in changed):
        items.tell(seat, item, [item.owner_id], f"it has changed.\n\n{items.brief(item)}")
    if item.status == Status.REVIEW and (asks_anew or "reviewer" in changed):
        items.tell(
            seat, item, [item.reviewer_id], f"please review it with board_review.\n\n{items.brief(item)}"
        )


def assign(
    seat: Seat, item: Item, role: str, revision: int | None, overlap: bool, request_id: str | None
) -> Item:
    request = _request(seat, request_id, item.id, role.lower())
    if done := _already(seat, request):
        return done
    owner = seat.member(role)
    if item.owner_id == owner.id and item.status in (Status.ASSIGNED, Status.RUNNING):
        return item
    items.require_current(item, revision)
    takes_it = owner.id == seat.me.id and item.status == Status.READY
    if not (seat.directs or takes_it or not any(member.lead for member in seat.members())):
        raise DeliveryError("Only a lead or the operator gives work to others.", "Ask a lead.")
    if owner.mode == OPERATOR or owner.id == item.reviewer_id:
        raise DeliveryError(f"{owner.role} judges item {item.id}, and so can't own it.", "Name someone else.")
    if item.task and item.status != Status.FAILED:
        raise DeliveryError(
            f"Item {item.id} follows task {item.task}.", f"`delivery kill {item.task}` frees it."
        )
    items.require_move(item, Move.ASSIGN)
    renew_rounds(seat, item)
    former, item.owner_id, item.owner, item.task = item.owner_id, owner.id, owner.role, ""
    item.evidence = []
    note = f"To {owner.role}. {require_own_files(seat, item, overlap)}".strip()
    items.apply(seat, item, Move.ASSIGN, note, request=request)
    if former != owner.id and former in item.authors:
        items.tell(seat, item, [former], f"it now belongs to {owner.role}. Stop working on it.")
    return item


def renew_rounds(seat: Seat, item: Item) -> None:
    if item.rounds >= seat.limits.review_rounds:
        seat.caller.require_operator(f"go on with item {item.id}, which was sent back {item.rounds} times")
        item.rounds = 0


def require_own_files(seat: Seat, item: Item, acknowledged: bool) -> str:
    """Returns the overlap, for the history. Items of one owner, or that wait for each other, can't collide."""
    board = {other.id: other for other in seat.board()} | {item.id: item}
    clashes = [
        f"{theirs} (item {other.id}, {other.owner or other.task})"
        for other in board.values()
        if other is not item
        and other.status in HOLDING
        and not (item.owner_id and other.owner_id == item.owner_id)
        for theirs in other.files
        if any(_overlap(ours, theirs) for ours in item.files)
        and not (_waits_for(board, item, other) or _waits_for(board, other, item))
    ]
    if clashes and not acknowledged:
        fix = "Choose other files, make one item wait for the other, or allow the overlap."
        raise DeliveryError(f"Its files overlap with {', '.join(clashes[:10])}.", fix)
    return f"Overlap acknowledged with {', '.join(clashes)}." if clashes else ""


def lines(seat: Seat, texts: Sequence[str], what: str) -> list[str]:
    if len(texts) > _MOST:
        raise DeliveryError(f"An item can have {_MOST} of each {what} at most.", "Split it.")
    return [seat.caller.line(text, what, 2000) for text in texts]


def _write(seat: Seat, item: Item, plan: Plan) -> None:
    if plan.title is not None:
        item.title = seat.caller.line(plan.title, "title")
    if plan.description is not None:
        item.description = seat.caller.clean(plan.description, "description", LONGEST, required=False)
    if plan.criteria is not None:
        item.criteria = lines(seat, plan.criteria, "criterion")
    if not item.criteria:
        raise DeliveryError("An item needs a criterion.", "Say what can be checked once it is done.")
    if plan.files is not None:
        item.files = list(dict.fromkeys(map(_path, lines(seat, plan.files, "file"))))
    if plan.after is not None:
        item.after = [n if n in item.after else items.find(seat, n).id for n in dict.fromkeys(plan.after)]
        _require_no_cycle(seat, item)
    if plan.reviewer is not None:
        choose_reviewer(item, seat.member(plan.reviewer) if plan.reviewer else None)


def choose_reviewer(item: Item, member: Member | None) -> None:
    if member and member.id in (item.owner_id, *item.authors):
        raise DeliveryError(
            f"{member.role} works on item {item.id}, and so can't review it.", "Name another."
        )
    item.reviewer_id, item.reviewer = (member.id, member.role) if member else (None, "")


def _require_no_cycle(seat: Seat, item: Item) -> None:
    if item.after:
        graph = {other.id: other.after for other in seat.board()}
        try:
            graphlib.TopologicalSorter(graph | {item.id: item.after}).prepare()
        except graphlib.CycleError as error:
            ring = " -> ".join(map(str, error.args[1]))
            raise DeliveryError(
                f"The items would wait for each other: {ring}.", "Drop a dependency."
            ) from None


def _waits_for(board: dict[int, Item], item: Item, other: Item) -> bool:
    seen, todo = set[int](), list(item.after)
    while todo:
        if (number := todo.pop()) not in seen and number in board:
            seen.add(number)
            todo += board[number].after
    return other.id in seen


def _path(text: str) -> str:
    path = posixpath.normpath(text)
    if path.startswith(("/", "../")) or path == "..":
        raise DeliveryError(f"{text[:200]!r} is outside the repository.", "Give a path from its root.")
    return path


def _overlap(one: str, other: str) -> bool:
    """Files, folders or patterns. A folder holds all that is under it; in doubt, they overlap."""
    ours, theirs = one.split("/"), other.split("/")
    for pair in zip(ours, theirs, strict=False):
        if "." in pair:
            return True
        if "**" in pair:
            return "." not in ours[-1][1:] or "." not in theirs[-1][1:] or _alike(ours[-1], theirs[-1])
        if not _alike(*pair):
            return False
    return True


def _alike(one: str, other: str) -> bool:
    """Whether some name fits both. Brackets are letters, as in `[id].tsx`."""
    first, second = (re.split(r"[*?]", name) for name in (one, other))
    if len(first) > 1 and len(second) > 1:
        starts = first[0].startswith(second[0]) or second[0].startswith(first[0])
        return starts and (first[-1].endswith(second[-1]) or second[-1].endswith(first[-1]))
    return fnmatchcase(one, other.replace("[", "[[]")) or fnmatchcase(other, one.replace("[", "[[]"))


def _request(seat: Seat, request_id: str | None, *asked: object) -> tuple[str, str] | None:
    return (
        (f"{seat.me.id}:{request_id}", hashlib.sha256(repr(asked).encode()).hexdigest())
        if request_id
        else None
    )


def _already(seat: Seat, request: tuple[str, str] | None) -> Item | None:
    if not (request and (change := seat.store.one(Change, request_id=request[0]))):
        return None
    if change.digest != request[1]:
        cause = f"That request id was used for something else, on item {change.item_id}."
        raise DeliveryError(cause, "Choose a new one.")
    return items.find(seat, change.item_id)
