"""An item that a background task does. The item names its task first, so a crash can't leave two."""

from itertools import count

from delivery.core.errors import DeliveryError
from delivery.evidence.prompts import fenced
from delivery.store.team import queries
from delivery.store.team.rows import Item
from delivery.team import flow, items, planning
from delivery.team.identity import Seat
from delivery.team.moves import HOLDING, Move


def reserve(seat: Seat, item: Item, overlap: bool) -> None:
    if item.task and item.status in HOLDING:
        return
    items.require_move(item, Move.ASSIGN)
    if waits := items.unmet(seat, item):
        raise DeliveryError(
            f"Item {item.id} waits on {', '.join(waits)}.", "Hand it over once that has finished."
        )
    names = (f"item-{item.id}{f'-{number}' if number > 1 else ''}" for number in count(1))
    former, item.owner_id, item.owner, item.evidence = item.owner_id, None, "", []
    item.task = next(name for name in names if not queries.task_progress(seat.store, name))
    note = f"To task {item.task}. {planning.require_own_files(seat, item, overlap)}".strip()
    items.apply(seat, item, Move.ASSIGN, note)
    if former in item.authors:
        items.tell(seat, item, [former], f"task {item.task} has taken it over. Stop working on it.")


def prompt(seat: Seat, item: Item) -> str | None:
    """None if the task exists. Handing the item over makes its words the operator's; a review stays data."""
    if queries.task_progress(seat.store, item.task):
        return None
    reviews = [
        fenced("A review of an earlier try", r["findings"]) for r in item.reviews[-1:] if not r["approved"]
    ]
    return "\n\n".join([item.title, items.brief(item), *reviews])


def withdraw(seat: Seat, item: Item) -> None:
    if item.task and item.status in HOLDING and not queries.task_progress(seat.store, item.task):
        flow.release(seat, item, "Its task could not be made.")
