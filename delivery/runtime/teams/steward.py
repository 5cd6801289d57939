"""Keeping a team going between its master's turns. The caller holds the team's task; all is safe to repeat."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from delivery.core import crew, requests
from delivery.core.decision import Decision
from delivery.core.errors import DeliveryError
from delivery.core.observation import Standing
from delivery.core.states import FINISHED
from delivery.core.task import Task
from delivery.runtime import environment, ledger
from delivery.runtime.advance import advance, holding
from delivery.runtime.context import Context
from delivery.runtime.teams import handing_in, hiring, seats
from delivery.store.team.rows import Channel, Copy, Item, Member, Message
from delivery.store.team.session import transaction
from delivery.team import flow, items, membership, post, sending
from delivery.team.identity import SYSTEM, Seat
from delivery.team.moves import Status

Members = Mapping[str, Context]


def tend(context: Context) -> Standing:
    task = context.task
    assert task.seat
    with transaction(context.project.database) as store:
        channel = store.one(Channel, name=context.id)
    if channel is None or channel.archived_at:  # the master's turn opens it
        return Standing(news=True)
    if task.work_commit is None:
        ledger.apply(context, lambda task: _set(task, work_commit=context.row.base_commit))
    for name, member in hiring.crew_of(context).items():
        _look_after(context, name, member)
    stuck = handing_in.merge_approved(context, hiring.crew_of(context))
    busy = _wake(context)
    if not busy and _prod(context):
        busy = _wake(context)

    members = hiring.crew_of(context)
    costs = [each.task.cost_usd for each in members.values() if each.task.cost_usd is not None]
    with seats.at_table(context, task.seat.name) as seat:
        seats.report(seat, task.seat.name, _activity(task), task)
        # Each approval is not worth a turn of the master's: it hears of them all at the end.
        news = any(not busy or mail.sender != SYSTEM for mail in _unread(seat, seat.me))
        board = seat.board()
        unfinished = _unfinished(seat, board, members)
    stuck += [] if busy else _loose_ends(context, board, members)
    approvers = sorted({item.approved_by for item in board if item.approved_by and items.pinned(item)})
    return Standing(busy, news, (*stuck, *unfinished), sum(costs) if costs else None, tuple(approvers))


def _set(task: Task, **changes: object) -> Decision:
    decision = Decision(task)
    decision.set(**changes)
    return decision


def _steer(member: Context, change: Callable[[Task], Decision]) -> None:
    with holding(member):
        ledger.apply(member, change)
        advance(member)


def _look_after(context: Context, name: str, member: Context) -> None:
    task = member.task
    with seats.at_table(context) as seat:
        known = seat.store.one(Member, channel_id=seat.channel.id, role=name)
        if known is None:  # we were killed while hiring it
            seats.admit(seat, task)
        elif known.state == "active" and not task.reads_only and (lost := _taken_from(seat, known)):
            why = f"It worked on item {lost.id}, and that work must not ride along with another."
            membership.remove(seat, known, "left", why)
    gone = known is not None and known.state != "active"
    if task.status not in FINISHED:
        if gone:
            _steer(member, lambda task: requests.kill(task, "It is no longer in the team."))
        elif task.is_idle:
            _pass_on_question(context, name, task)
            handing_in.collect(context, member, unasked=False)
    elif gone:
        return
    elif task.failure and task.failure.code == requests.CALLED_OFF:
        environment.keep(member.folder, context.env)
        member.env = context.env
        member.update(tmux_socket=context.row.tmux_socket)
        _steer(member, crew.revive)
    else:
        with seats.at_table(context) as seat:
            why = task.failure.reason[:900] if task.failure else ""
            membership.remove(seat, seat.member(name), "left", why)


def _taken_from(seat: Seat, member: Member) -> Item | None:
    """An item that the member began, and that was then cancelled or given to another."""
    begun = (item for item in seat.board() if member.id in item.authors)
    return next((it for it in begun if it.status == Status.CANCELLED or it.owner_id != member.id), None)


def _pass_on_question(context: Context, name: str, task: Task) -> None:
    assert task.seat
    assert context.task.seat
    if task.seat.asks:
        master, once = context.task.seat.name, f"turn-{task.seat.turns}"
        # The limits on mail hold here too.
        with suppress(DeliveryError), seats.at_table(context, name) as seat:
            sending.send(seat, task.seat.asks, to=master, kind="question", request_id=once)


def _present(context: Context) -> Members:
    return {name: each for name, each in hiring.crew_of(context).items() if each.task.status not in FINISHED}


def _wake(context: Context) -> tuple[str, ...]:
    """Give a turn to each idle member with mail. Returns all who are not idle."""
    members = _present(context)
    with seats.at_table(context) as seat:
        flow.advance(seat)
        # That someone has come or gone can wait for its next turn.
        calls = {
            m.role for m in seat.members() if any(x.sender != SYSTEM or x.item for x in _unread(seat, m))
        }
    for name, member in members.items():
        if name in calls and member.task.is_idle:
            _steer(member, crew.wake)
    with seats.at_table(context) as seat:
        for name, member in members.items():
            seats.report(seat, name, _activity(member.task), member.task)
    # One that could not even start is noticed on the next look.
    return tuple(
        name for name, each in members.items() if not each.task.is_idle or each.task.status in FINISHED
    )


def _prod(context: Context) -> bool:
    """With everyone idle: take work that nobody submitted, and remind a reviewer once."""
    members = _present(context)
    prodded = [handing_in.collect(context, member, unasked=True) for member in members.values()]
    if any(prodded):
        return True
    with seats.at_table(context) as seat:
        for item in seat.board(status=Status.REVIEW, approved_by=""):
            reminder = f"Item {item.id} ({items.pinned(item)}) still waits for your board_review."
            if item.reviewer in members and not seat.store.one(Message, item=item.id, text=reminder):
                post.tell(seat.store, [seat.member(item.reviewer)], reminder, item.id)
                prodded.append(True)
    return any(prodded)


def _unread(seat: Seat, member: Member) -> list[Message]:
    copies = seat.store.all(Copy, member_id=member.id, state=post.QUEUED)
    return [seat.store.get(Message, copy.message_id) for copy in copies[:100]]


def _unfinished(seat: Seat, board: list[Item], members: Members) -> list[str]:
    """A report needs no review, but code does."""
    readers = {name for name, member in members.items() if member.task.reads_only}
    return [
        f"item {item.id} ({item.title}) is {item.status}, and waits on {flow.waiting_on(seat, item).rstrip('.')}"
        for item in board
        if item.status not in (Status.VERIFIED, Status.CANCELLED)
        and not (item.status == Status.REVIEW and (item.approved_by or item.owner in readers))
    ]


def _loose_ends(context: Context, board: list[Item], members: Members) -> list[str]:
    """What the board does not show: a question that nobody answered, and work that no item covers."""
    at_work = {item.owner for item in board if not item.approved_by and item.status != Status.CANCELLED}
    ends = []
    for name, member in members.items():
        if member.task.status in FINISHED or not member.task.seat:
            continue
        if name in at_work and member.task.seat.asks:
            ends.append(f"{name} asks: {member.task.seat.asks[:300]}")
        elif name not in at_work and handing_in.has_more(context, member):
            ends.append(
                f"{name} has changes that belong to no item. The master can give it one, "
                f"or `delivery kill {member.id}` leaves them out"
            )
    return ends


def _activity(task: Task) -> str:
    return "working" if task.running else "idle" if task.is_idle else f"waits on {task.waiting_on}"[:200]
