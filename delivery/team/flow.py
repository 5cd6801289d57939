"""What happens on the board by itself: items start, and follow their tasks."""

from delivery.core.states import State
from delivery.store.team import queries
from delivery.store.team.rows import Item
from delivery.team import items
from delivery.team.identity import SYSTEM, Seat
from delivery.team.moves import HOLDING, Move, Status

_DONE = (State.READY, State.MERGED)


def advance(seat: Seat) -> None:
    """Safe to repeat."""
    if seat.channel.archived_at:
        return
    for item in queries.followers(seat.store, seat.channel):
        _follow(seat, item)
    waiting = seat.board(status=Status.ASSIGNED, task="")
    startable = [item for item in waiting if not items.unmet(seat, item)]
    if startable and not queries.halted(seat.store):
        for item in startable:
            _start(seat, item)


def waiting_on(seat: Seat, item: Item) -> str:
    match item.status:
        case Status.READY:
            return "an owner"
        case Status.ASSIGNED if item.task and not queries.task_progress(seat.store, item.task):
            return f"its task, which does not exist yet; `delivery board spawn {item.id}` starts it"
        case Status.ASSIGNED | Status.RUNNING if item.task:
            return f"task {item.task}"
        case Status.ASSIGNED:
            return ", ".join(items.unmet(seat, item)) or "`delivery resume`"
        case Status.RUNNING:
            return item.owner
        case Status.BLOCKED | Status.FAILED:
            return item.blocker
        case Status.REVIEW if not item.approved_by:
            return f"a review by {item.reviewer or 'anyone but its author'}"
        case Status.REVIEW if missing := items.unproven(item):
            return f"passing evidence for criterion {', '.join(map(str, missing))}"
        case Status.REVIEW:
            return f"the operator: `delivery board accept {item.id}`"
    return ""


def release_work_of(seat: Seat, member: int, why: str) -> None:
    """What it has submitted stays in review."""
    for item in seat.board(owner_id=member):
        if item.status in HOLDING - {Status.REVIEW}:
            release(seat, item, why)
    for item in seat.board(reviewer_id=member):
        if item.status in HOLDING | {Status.READY, Status.FAILED}:
            item.reviewer_id, item.reviewer = None, ""
            items.apply(seat, item, Move.EDIT, why, actor=SYSTEM)


def release(seat: Seat, item: Item, why: str) -> None:
    item.owner_id, item.owner, item.task = None, "", ""
    items.apply(seat, item, Move.RELEASE, why, actor=SYSTEM)
    items.tell(seat, item, items.overseers(seat, item), f"it needs a new owner. {why}")


def _start(seat: Seat, item: Item) -> None:
    if not item.authors:
        queries.start_afresh(seat.store, seat.channel)
    if item.owner_id and item.owner_id not in item.authors:
        item.authors.append(item.owner_id)
    items.apply(seat, item, Move.START, actor=SYSTEM)
    earlier = [other for number in item.after if (other := seat.store.one(Item, id=number))]
    parts = [
        "it is yours, and can start now.",
        items.brief(item),
        *(f"It builds on item {other.id} ({other.title}): {other.summary[:1000]}" for other in earlier),
        *(f"The last review said: {last['findings']}" for last in item.reviews[-1:] if not last["approved"]),
        "When it is done, call board_submit with evidence for each criterion. If you are stuck, board_block.",
    ]
    items.tell(seat, item, [item.owner_id], "\n\n".join(parts))


def _follow(seat: Seat, item: Item) -> None:
    if not (progress := queries.task_progress(seat.store, item.task)):
        return
    status, pull, commit = progress
    note, artifacts = f"Task {item.task} is {status}.", [each for each in (pull, commit) if each]

    def move(which: Move) -> None:
        items.apply(seat, item, which, note, actor=SYSTEM)

    if status == State.ABANDONED:
        if item.status != Status.FAILED:
            item.blocker = f"{note} `delivery retry {item.task}` goes on with it."
            move(Move.FAIL)
            items.tell(seat, item, items.overseers(seat, item), item.blocker)
        return
    if item.status == Status.FAILED:
        move(Move.ASSIGN)
    if item.status == Status.ASSIGNED and status != State.QUEUED:
        move(Move.START)
    # An approval is of one commit, so a task that goes on or gets a new one is reviewed again.
    if item.status == Status.REVIEW and (status not in _DONE or artifacts != item.artifacts):
        move(Move.RETURN)
    if item.status == Status.RUNNING and status in _DONE:
        item.summary, item.artifacts = note, artifacts
        move(Move.SUBMIT)
        readers = [item.reviewer_id] if item.reviewer_id else items.overseers(seat, item)
        items.tell(seat, item, readers, f"it is ready for review. {note} {' '.join(artifacts)}")
