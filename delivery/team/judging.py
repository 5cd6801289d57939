"""An item from its owner's hands to the operator's: blockers, evidence, review and acceptance."""

from collections.abc import Sequence

from delivery.core.errors import DeliveryError
from delivery.store.team import queries
from delivery.store.team.rows import Evidence, Item, Member, Review
from delivery.team import flow, items, planning
from delivery.team.identity import OPERATOR, Seat
from delivery.team.moves import Move, Status

_LONGEST_EVIDENCE = 4000


def submit(
    seat: Seat,
    item: Item,
    summary: str,
    evidence: Sequence[str],
    artifacts: Sequence[str],
    reviewer: str | None,
) -> None:
    _require_not_following(item)
    if not (seat.me.id == item.owner_id or seat.is_operator):
        raise DeliveryError(f"Item {item.id} is not yours to submit.", "Only its owner does.")
    items.require_move(item, Move.SUBMIT)
    if reviewer and item.reviewer_id not in (None, seat.member(reviewer).id):
        raise DeliveryError(f"{item.reviewer} is to review item {item.id}.", "Leave the reviewer out.")
    if reviewer:
        planning.choose_reviewer(item, seat.member(reviewer))
    if evidence and len(evidence) != len(item.criteria):
        cause = (
            f"Item {item.id} has {len(item.criteria)} criteria, and you gave evidence for {len(evidence)}."
        )
        raise DeliveryError(cause, "Give one for each, in their order.")
    notes = [_add_evidence(seat, item, number, text, True) for number, text in enumerate(evidence, 1)]
    item.summary = seat.caller.clean(summary, "summary", planning.LONGEST)
    item.artifacts = planning.lines(seat, artifacts, "artifact")
    items.apply(seat, item, Move.SUBMIT, "\n".join([item.summary, *item.artifacts, *notes]))
    queries.start_afresh(seat.store, seat.channel)
    parts = [f"{item.owner} has submitted it. Review it with board_review.", items.brief(item)]
    parts += [f"Its summary: {item.summary}", *item.artifacts, *notes]
    readers = [item.reviewer_id] if item.reviewer_id else _anyone(seat, item)
    items.tell(seat, item, readers, "\n\n".join(parts))


def add_evidence(seat: Seat, item: Item, criterion: int, text: str, passed: bool) -> None:
    items.apply(seat, item, Move.EVIDENCE, _add_evidence(seat, item, criterion, text, passed))


def review(seat: Seat, item: Item, approve: bool, findings: str) -> None:
    items.require_move(item, Move.APPROVE)
    if any(queries.same_agent(seat.store, seat.me.id, author) for author in item.authors):
        raise DeliveryError(f"You worked on item {item.id}, so you can't review it.", "Someone else must.")
    if not (seat.is_operator or item.reviewer_id in (None, seat.me.id)):
        raise DeliveryError(f"{item.reviewer} is to review item {item.id}.", "Send them what you found.")
    if approve and item.approved_by == seat.me.role:
        return
    findings = seat.caller.clean(findings, "review", planning.LONGEST)
    item.reviews.append(Review(approved=approve, findings=findings, by=seat.me.role))
    queries.start_afresh(seat.store, seat.channel)
    operator = seat.member(OPERATOR).id
    if approve:
        item.approved_by = seat.me.role
        items.apply(seat, item, Move.APPROVE, findings)
        news = f"{seat.me.role} has approved it. It waits on {flow.waiting_on(seat, item)}.\n\n{findings}"
        items.tell(seat, item, [*items.overseers(seat, item), None if seat.is_operator else operator], news)
        return
    _require_not_following(item)
    item.rounds = 0 if seat.is_operator else item.rounds + 1
    if item.rounds >= seat.limits.review_rounds:
        item.blocker = (
            f"Sent back {item.rounds} times. `delivery board unblock {item.id}` allows more rounds."
        )
        items.apply(seat, item, Move.ESCALATE, findings)
        readers = [item.owner_id, operator, *items.overseers(seat, item)]
        items.tell(seat, item, readers, f"it waits for the operator. {item.blocker}\n\n{findings}")
    elif (owner := seat.store.one(Member, id=item.owner_id)) and owner.state == "active":
        items.apply(seat, item, Move.RETURN, findings)
        news = f"{seat.me.role} asks for changes. Make them, then call board_submit again.\n\n{findings}"
        items.tell(seat, item, [item.owner_id], news)
    else:
        flow.release(seat, item, f"{seat.me.role} asks for changes, and its owner is gone: {findings}")


def accept(seat: Seat, item: Item, evidence: dict[int, str]) -> None:
    items.require_move(item, Move.ACCEPT)
    notes = [_add_evidence(seat, item, number, text, True) for number, text in evidence.items()]
    if not item.approved_by:
        fix = f"Wait for one, or give your own: `delivery board review {item.id} --approve FINDINGS`."
        raise DeliveryError(f"Item {item.id} has no approving review of the work as it stands.", fix)
    if missing := items.unproven(item):
        which = "; ".join(f"{number} ({item.criteria[number - 1][:80]})" for number in missing)
        fix = f"Check it, and add --evidence '{missing[0]}=what you saw'."
        raise DeliveryError(f"Item {item.id} has no passing evidence for criterion {which}.", fix)
    items.apply(seat, item, Move.ACCEPT, "\n".join(notes))
    queries.start_afresh(seat.store, seat.channel)
    items.tell(seat, item, [member.id for member in seat.members() if member.lead], "it is accepted.")


def halt(seat: Seat, item: Item, move: Move, reason: str) -> None:
    """Block, fail or cancel."""
    mine = seat.me.id == (item.creator_id if move == Move.CANCEL else item.owner_id)
    if not (mine or seat.directs):
        raise DeliveryError(f"You may not {move} item {item.id}.", "Ask a lead or the operator.")
    if item.approved_by and items.pinned(item) and seat.team_at_work:
        fix = "To be rid of it, have another item take it out."
        raise DeliveryError(f"Item {item.id} is approved, and its code is part of the team's work.", fix)
    if move != Move.CANCEL:
        _require_not_following(item)
    item.blocker = seat.caller.clean(reason, "reason", _LONGEST_EVIDENCE)
    items.apply(seat, item, move, item.blocker)
    owner = item.owner_id if item.owner_id != seat.me.id and item.owner_id in item.authors else None
    items.tell(seat, item, [owner, *items.overseers(seat, item)], f"it is {item.status}. {item.blocker}")


def unblock(seat: Seat, item: Item, note: str) -> None:
    if not (seat.me.id == item.owner_id or seat.directs):
        raise DeliveryError(f"You may not unblock item {item.id}.", "Ask its owner, a lead or the operator.")
    items.require_move(item, Move.UNBLOCK)
    planning.renew_rounds(seat, item)
    note = seat.caller.clean(note, "note", _LONGEST_EVIDENCE, required=False)
    items.apply(seat, item, Move.UNBLOCK, note)
    if note and seat.me.id != item.owner_id:
        items.tell(seat, item, [item.owner_id], f"{seat.me.role} has unblocked it. {note}")
    if not (owner := seat.store.one(Member, id=item.owner_id)) or owner.state != "active":
        flow.release(seat, item, "Its owner is gone.")


def _anyone(seat: Seat, item: Item) -> list[int | None]:
    """Who hears of work with no reviewer: an overseer that did not write it, or the only other member."""
    others = [member.id for member in seat.members() if member.id not in item.authors]
    found: list[int | None] = [n for n in items.overseers(seat, item) if n not in item.authors]
    return [*found, *(others if len(others) == 1 else [])] or [seat.member(OPERATOR).id]


def _add_evidence(seat: Seat, item: Item, criterion: int, text: str, passed: bool) -> str:
    if not 1 <= criterion <= len(item.criteria):
        raise DeliveryError(
            f"Item {item.id} has no criterion {criterion}.", f"Give 1 to {len(item.criteria)}."
        )
    text = seat.caller.clean(text, "evidence", _LONGEST_EVIDENCE)
    kept = [each for each in item.evidence if (each["criterion"], each["by"]) != (criterion, seat.me.role)]
    item.evidence = [*kept, Evidence(criterion=criterion, passed=passed, text=text, by=seat.me.role)]
    return f"Criterion {criterion} {'passes' if passed else 'fails'}: {text}"


def _require_not_following(item: Item) -> None:
    if item.task and item.status != Status.FAILED:
        fix = f"Steer that instead: `delivery redirect {item.task} --message TEXT`, or `delivery kill {item.task}`."
        raise DeliveryError(f"Item {item.id} follows task {item.task}.", fix)
