"""A member's work, from the end of its turn to the team's branch. A review is always of one commit."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

from delivery.core import crew
from delivery.core.errors import DeliveryError
from delivery.core.states import FINISHED
from delivery.runtime import ledger
from delivery.runtime.context import Context
from delivery.runtime.teams import hiring, seats
from delivery.team import items, judging
from delivery.team.identity import SYSTEM
from delivery.team.moves import Move, Status
from delivery.team.roles import REVIEWER
from delivery.workspace import history
from delivery.workspace.files import write_private

_SUBMISSION = "submission.json"


def promise(member: Context, item: int, summary: str, evidence: Sequence[str]) -> None:
    """The files can still change, so the item is submitted only when the turn has ended."""
    write_private(
        member.folder / _SUBMISSION, json.dumps({"item": item, "summary": summary, "evidence": evidence})
    )


def collect(context: Context, member: Context, *, unasked: bool) -> bool:
    """Submit what an idle member has finished; with `unasked`, also if it never said so. True if it did."""
    task, file = member.task, member.folder / _SUBMISSION
    assert task.seat
    with seats.at_table(context, task.seat.name) as seat:
        own = seat.board(owner_id=seat.me.id)
    started = [item for status in (Status.REVIEW, Status.RUNNING) for item in own if item.status == status]
    # What it did for an item that is held up must not go to review as part of an earlier one.
    held_up = any(item.status in (Status.BLOCKED, Status.FAILED) for item in own) and task.seat.writes
    if not started or held_up or task.seat.asks or task.work_commit != task.judged_commit:
        return False
    item, commit = started[-1], task.work_commit if task.seat.writes else None
    said = json.loads(file.read_bytes()) if file.exists() else {}
    said = said if said.get("item") == item.id else {}
    due = (
        _differs(context, items.pinned(item), commit)
        if item.status == Status.REVIEW
        else bool(said or unasked)
    )
    if due:
        _submit(context, member, item.id, commit, said)
    file.unlink(missing_ok=True)
    return due


def merge_approved(context: Context, members: Mapping[str, Context]) -> list[str]:
    """Returns the approved items that can't be merged and can't be sent back."""
    with seats.at_table(context) as seat:
        board = seat.board()
    stuck = []
    for item in board:
        commit, owner, work = items.pinned(item), members.get(item.owner), context.task.work_commit or ""
        if not (commit and item.approved_by and owner and owner.task.seat and owner.task.seat.writes):
            continue
        if item.status not in (Status.REVIEW, Status.VERIFIED) or history.contains(context.git, work, commit):
            continue
        merged, conflicts = history.bring_in(context.git, work, commit, f"Merge the work of {item.owner}")
        if not conflicts:
            _take_in(context, merged, f"item {item.id} ({item.title}), by {item.owner}")
        elif item.status == Status.REVIEW and owner.task.status not in FINISHED:
            with seats.at_table(context) as seat:
                why = f"It conflicts with the team's work in {', '.join(conflicts)}."
                items.apply(seat, current := items.find(seat, item.id), Move.RETURN, why, actor=SYSTEM)
                items.tell(seat, current, [item.owner_id], f"{why} Resolve that, and submit it again.")
        else:
            stuck.append(f"item {item.id} conflicts with the team's work, and its commit is {commit[:8]}")
    return stuck


def has_more(context: Context, member: Context) -> bool:
    """Whether a writer holds changes that the team's work lacks."""
    return not member.task.reads_only and _differs(context, context.task.work_commit, member.task.work_commit)


def _take_in(context: Context, merged: str, what: str) -> None:
    ledger.apply(context, lambda task: crew.take_in(task, merged, what))


def _differs(context: Context, reviewed: str | None, commit: str | None) -> bool:
    """Whether `commit` holds more of the member's own work than was submitted, and not just the team's."""
    if commit in (None, reviewed) or reviewed is None:
        return commit != reviewed and commit is not None
    team = context.task.work_commit or ""
    return len({history.try_merge(context.git, team, each).tree for each in (reviewed, commit)}) > 1


def _submit(
    context: Context, member: Context, number: int, commit: str | None, said: dict[str, object]
) -> None:
    assert member.task.seat
    reviewer = _reviewer(context) if commit else None
    with context.database.transaction() as store:
        words = next((past.summary for past in reversed(store.attempts(member.id)) if past.summary), None)
    with seats.at_table(context, member.task.seat.name) as seat:
        item = items.find(seat, number)
        if item.status == Status.REVIEW:
            items.apply(seat, item, Move.RETURN, "Its files changed after it was submitted.", actor=SYSTEM)
        evidence = given if isinstance(given := said.get("evidence"), list) else []
        judging.submit(
            seat,
            item,
            str(said.get("summary") or words or "It gave no summary."),
            evidence if len(evidence) == len(item.criteria) else (),
            [items.pin(commit)] if commit else [],
            None if item.reviewer_id else reviewer,
        )


def _reviewer(context: Context) -> str | None:
    """None once the team's reviewer has given up: another on the same driver would too."""
    assert context.task.lead
    for name, member in hiring.crew_of(context).items():
        if member.task.seat and member.task.seat.role == REVIEWER:
            return None if member.task.status in FINISHED else name
    roles = hiring.cast(seats.configuration(context), context.task.lead.template)
    with suppress(DeliveryError):  # then the master or the operator is asked
        name = hiring.name_of(roles, REVIEWER)
        seat = hiring.hire(context, name, roles[name]).task.seat
        return seat.name if seat else None
    return None
