"""What launching, observing, stopping and cleaning up do for a run on a worker. None of it loads Temporal."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

from delivery.cluster import dispatcher, extra, protocol, sealing, sweeping, tickets
from delivery.cluster.tickets import RECALLED, Ticket
from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.observation import Ending, Outcome
from delivery.evidence.prompts import Conflict
from delivery.runtime.context import Context
from delivery.runtime.ordering import order_for
from delivery.runtime.run_files import TICKET, Order, Report
from delivery.workspace import history, remote
from delivery.workspace.files import remove_tree
from delivery.workspace.worktree import Access, Worktree

_RECALL_SECONDS = 20
_LARGEST_ENCLOSURE = 16 << 20


def send(context: Context, start: str, base: str | None, conflicts: list[Conflict]) -> None:
    """Put the order on the remote, and leave the rest to the dispatcher."""
    extra.require()
    files, git, task = context.run_files, context.git, context.task
    if not files.order.exists():
        dispatcher.start(context.project, context.env)  # it loads while we push
        shelf, run = sweeping.shelf_of(context), f"{sweeping.folder_of(context)}/{task.run}"
        repository = protocol.repository_of(remote.remotes(git)[shelf.name])
        keys = (sealing.new_key(), sealing.new_key())
        ticket = Ticket(run, context.settings.temporal_address, repository, task.on, *keys)
        ticket.store(files.folder)  # before the push, so that `cleanup` knows to look for the ref
        fork = history.fork_point(git, start, base, context.row.base_commit)
        # Never made: it only tells the briefing which commits these are, and takes the files for the agent.
        place = Worktree(str(files.folder / "away"), "", "", "", Access(True, ""), fork, start)
        place.scratch.mkdir(parents=True, exist_ok=True)
        order = order_for(context, place, conflicts)
        sealed = sealing.seal(ticket.seal, _note(context, order, place, ticket.news_key))
        ticket.order = shelf.put(run, protocol.ORDER, [start, order.judged], sealed)
        ticket.store(files.folder)
        remove_tree(place.side.parent)
        files.write(order)
    summon(context)


def _note(context: Context, order: Order, place: Worktree, news_key: str) -> dict[str, object]:
    enclosed = {file.name: file.read_bytes()[-_LARGEST_ENCLOSURE:] for file in place.scratch.iterdir()}
    return {
        "order": {name: value for name, value in asdict(order).items() if name in protocol.TRAVELLING},
        "name": context.attempt_name(order.attempt),
        "fork": place.fork,
        "base_branch": context.base_branch,
        "author": [context.git.ask("config", key) for key in ("user.name", "user.email")],
        "scratch": str(place.scratch),
        "files": {name: sealing.as_text(content) for name, content in enclosed.items()},
        "checkpoint_seconds": context.settings.checkpoint_seconds,
        "news_key": news_key,
    }


def summon(context: Context) -> None:
    """See that a dispatcher follows the run."""
    tray = tickets.tray(context.project)
    tray.mkdir(exist_ok=True)
    (tray / f"{context.task.run}.{context.id}").touch()
    dispatcher.start(context.project, context.env)


def recall(context: Context) -> None:
    """Stop the run. It has stopped only once its worker has handed in the work, or Temporal calls it lost."""
    files, deadline = context.run_files, time.monotonic() + _RECALL_SECONDS
    if (report := context.report()) and report.outcome:
        return
    if not files.order.exists():
        files.write(Report(outcome=Outcome(Ending.INTERRUPTED, "It was stopped on request.")))
        return
    if (files.folder / RECALLED).exists():
        deadline = 0  # each pass of a monitor does not wait all over again
    (files.folder / RECALLED).touch()
    summon(context)
    while not ((report := context.report()) and report.outcome):
        if time.monotonic() > deadline:
            silent = f"{report.worker if report and report.worker else 'its worker'} has not answered yet"
            raise UnavailableError(f"it waits on {report.waiting}" if report and report.waiting else silent)
        time.sleep(0.05)


def may_get_more(run_folder: Path) -> bool:
    """Whether a worker that had the run may yet push something for it."""
    ticket = Ticket.load(run_folder)
    return bool(ticket.turn) and not ticket.swept


def leftovers(context: Context) -> Iterator[tuple[str, str, Callable[[], None]]]:
    """The task's refs on the remote: each one's name, where its work will be, and how to remove it."""
    if all(Ticket.load(ticket.parent).swept for ticket in context.folder.glob(f"*/{TICKET}")):
        return
    try:
        shelf = sweeping.shelf_of(context)
        found = sweeping.find(shelf, [context])
    except DeliveryError as error:  # raised in its turn, so that the rest is cleaned all the same
        yield protocol.ref_of(sweeping.folder_of(context), "*"), "the remote", partial(_fail, error)
        return
    for left in found:
        yield left.ref, left.kept_on, partial(sweeping.clear, shelf, [left])


def _fail(error: DeliveryError) -> None:
    raise error
