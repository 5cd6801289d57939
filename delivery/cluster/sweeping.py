"""Taking the refs of runs that have ended off the remote. Work that came too late is kept here first."""

from collections.abc import Sequence
from dataclasses import dataclass

from delivery.cluster import protocol
from delivery.cluster.shelf import Shelf
from delivery.cluster.tickets import Ticket
from delivery.core import names
from delivery.core.decision import Event
from delivery.core.errors import DeliveryError
from delivery.runtime.context import Context
from delivery.runtime.run_files import Report, RunFiles
from delivery.store.database import codec
from delivery.workspace import history


@dataclass(frozen=True)
class Leftover:
    context: Context
    ref: str
    parcel: str
    late: str | None  # work that the task did not go on from
    kept_on: str


def shelf_of(context: Context) -> Shelf:
    if not context.site.push_remote:
        raise DeliveryError("Workers get their code from a remote, and this task has none.")
    try:
        return Shelf(context.origin().talking, context.site.push_remote)
    except DeliveryError:  # a finished task has forgotten its token, and git may have a login of its own
        return Shelf(context.git, context.site.push_remote)


def folder_of(context: Context) -> str:
    """Not the task's id, which may be the first words of its prompt."""
    return protocol.digest(f"{context.project.root} {context.id} {context.row.created_at}")


def find(shelf: Shelf, contexts: Sequence[Context]) -> list[Leftover]:
    owners, found = {folder_of(context): context for context in contexts}, []
    for ref, parcel in shelf.listed(list(owners)).items():
        folder, run, turn = ref.split("/")[-3:]
        if not (folder in owners and run.isdecimal()):
            continue
        context = owners[folder]
        files = RunFiles(context.project.run_folder(context.id, int(run)))
        report = files.report
        outcome = codec(Report).validate_json(report.read_bytes()).outcome if report.exists() else None
        if outcome is None:
            continue
        late, kept_on = None, names.kept_ref(context.id, context.task.attempt_count)
        if turn != protocol.ORDER and Ticket.load(files.folder).taken.get(turn) != parcel:
            work = shelf.get(f"{folder}/{run}", turn, parcel)[0]
            taken = filter(None, (outcome.commit, context.task.work_commit, context.row.base_commit))
            if not any(history.contains(context.git, commit, work) for commit in taken):
                late, kept_on = work, f"refs/delivery/late/{context.id}/{run}-{turn}"
        found.append(Leftover(context, ref, parcel, late, kept_on))
    return found


def clear(shelf: Shelf, leftovers: Sequence[Leftover]) -> None:
    for left in leftovers:
        context = left.context
        if left.late and history.resolve(context.git, left.kept_on) != left.late:
            context.git("update-ref", left.kept_on, left.late)
            said = f"What a lost worker had made is kept on {left.kept_on}, and is not published."
            context.reload()
            with context.database.transaction() as store:
                store.record(context.id, Event("late_work", said, context.task.status, context.task.status))
    if leftovers:
        shelf.remove({left.ref: left.parcel for left in leftovers})
