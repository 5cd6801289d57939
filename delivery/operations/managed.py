"""The tools of a team's managed members, where they differ from those of an agent that joined by itself."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

from delivery.core.errors import DeliveryError
from delivery.core.states import FINISHED
from delivery.operations import board, channels, mail, toolbox
from delivery.operations.board import Card, Number, Overlap, Revision
from delivery.operations.halting import require_going
from delivery.operations.tools import members
from delivery.runtime import project, screenshots
from delivery.runtime.advance import advance, holding
from delivery.runtime.context import Context, Runtime
from delivery.runtime.teams import handing_in, hiring, seats, turns
from delivery.team import items, planning, post
from delivery.team.identity import OPERATOR, Caller
from delivery.team.moves import Move, Status
from delivery.team.roles import MASTER, REVIEWER, Group
from delivery.toolbox.box import Toolbox
from delivery.toolbox.workplace import Workplace
from delivery.workspace.worktree import Worktree

Specialist = Annotated[str, "The specialist's role."]
_MOST_AUTHORS = 3

# Work is given out by `delegate` alone, which keeps each worktree to one item at a time.
_NOT_GIVEN = (board.board_add, board.board_assign, channels.channel_leave)
_WAKING = (mail.mail_send, board.board_edit, board.board_unblock, board.board_cancel, channels.channel_kick)


def tools_of(root: Path, task_id: str) -> Toolbox:
    desk = _Desk(root, task_id)
    context = desk.context()
    seat, worktree = context.task.seat, Worktree.load(Path(context.row.worktree_path or ""))
    assert seat
    assert worktree
    with seats.at_table(context, seat.name) as table:
        me = table.caller
    ours: dict[str, members.Operation] = {"board_review": desk.board_review}
    ours |= {each.__name__: desk.waking(each) for each in _WAKING}
    ours |= {"board_submit": desk.board_submit} if seat.writes else {}
    groups = {**members.OPERATIONS, Group.DELEGATION: (desk.delegate, desk.reassign)}
    sources = {
        group: toolbox.Functions(
            group,
            [
                members.bound(ours.get(each.__name__, each), lambda: me)
                for each in given
                if each not in _NOT_GIVEN
            ],
        )
        for group, given in groups.items()
    }
    config = seats.configuration(context)
    place = Workplace(worktree.path, context.env, replace(worktree, home="tools").enter, worktree.access)
    role = replace(config.role(seat.role), writes=seat.writes)
    oversight = toolbox.overseen(context.project, task_id, context.settings, context.env, desk.tell_operator)
    keep = partial(screenshots.keep, context.folder, worktree.opened_at)
    oversight = replace(oversight, secrets={*oversight.secrets, *worktree.secrets}, keep=keep)
    return toolbox.for_role(config, role, place, oversight, sources, desk.pass_on_link)


class _Desk:
    """Each call comes in a thread of its own, and so opens the store anew."""

    def __init__(self, root: Path, task_id: str) -> None:
        self._project, self._id = project.find(root), task_id

    def context(self) -> Context:
        return Runtime(self._project).task(self._id)

    def delegate(
        self,
        caller: Caller,
        role: Specialist,
        title: Annotated[str, "One line, fit to be a commit's subject."],
        description: Annotated[str, "All that the specialist needs to know, with what the parts share."],
        criteria: Annotated[tuple[str, ...], "What can be checked once it is done; one or more."],
        files: Annotated[tuple[str, ...], "Files, folders or patterns that it will change."] = (),
        after: Annotated[tuple[int, ...], "Items that must be approved before it starts."] = (),
        allow_overlap: Overlap = False,
    ) -> Card:
        """Give one part of the job to a specialist. It starts by itself; end your turn to wait for it."""
        plan = planning.Plan(title, description, criteria, after, files)
        with self._team() as team:
            owner = self._free_member(team, role, after, title)
            with seats.at_table(team, _name(team)) as seat:
                number = planning.add(seat, plan, owner, allow_overlap, None).id
        return board.board_show(caller, number)

    def reassign(
        self, caller: Caller, item: Number, role: Specialist, allow_overlap: Overlap = False
    ) -> Card:
        """Give an item that has failed, is blocked or has lost its owner to a fresh specialist."""
        with self._team() as team:
            with seats.at_table(team, _name(team)) as seat:
                items.require_move(found := items.find(seat, item), Move.ASSIGN)
            if len(found.authors) >= _MOST_AUTHORS:
                cause = f"{len(found.authors)} specialists have tried item {item}."
                raise DeliveryError(cause, "End your turn, and say what stands in the way.")
            board.board_assign(
                caller, item, self._free_member(team, role, (), found.title), None, allow_overlap
            )
        return board.board_show(caller, item)

    def board_submit(
        self,
        caller: Caller,
        item: Number,
        summary: Annotated[str, "What you did."],
        evidence: Annotated[
            tuple[str, ...], "For each criterion in order: what you ran or saw that shows it holds."
        ],
    ) -> str:
        """Hand in your finished item. It goes to review with your files as they are when your turn ends."""
        card, context = board.board_show(caller, item), self.context()
        if card.owner_id != caller.member or card.status not in (Status.RUNNING, Status.REVIEW):
            raise DeliveryError(f"Item {item} is not yours to submit now.", "board_list shows what is.")
        if len(evidence) != len(card.criteria):
            raise DeliveryError(f"Item {item} has {len(card.criteria)} criteria.", "Give evidence for each.")
        proofs = [caller.clean(text, "evidence", 4000) for text in evidence]
        handing_in.promise(context, item, caller.clean(summary, "summary", planning.LONGEST), proofs)
        return "Noted. End your turn now; you get another if changes are needed."

    def board_review(
        self,
        caller: Caller,
        item: Number,
        revision: Revision,
        approve: Annotated[bool, "False sends it back to its owner."],
        findings: Annotated[str, "What you checked, and what must change."],
    ) -> Card:
        """Judge a submitted item that you did not work on. Approved code is merged into the team's work."""
        commit, context = items.pinned(board.board_show(caller, item)), self.context()
        if commit and commit not in turns.shown(context):
            fix = "End your turn; its reviewer is given one with the code."
            raise DeliveryError(f"Your folder does not hold the work of item {item}.", fix)
        return self.waking(board.board_review)(caller, item, revision, approve, findings)  # type: ignore[no-any-return]

    def waking(self, operation: members.Operation) -> members.Operation:
        """Whoever the operation leaves mail for gets a turn now, and not at the next poll."""

        @wraps(operation)
        def call(*arguments: Any, **named: Any) -> Any:
            found = operation(*arguments, **named)
            with suppress(DeliveryError, BlockingIOError), self._team():
                pass
            return found

        return call

    def pass_on_link(self, link: str) -> None:
        self.tell_operator(f"To connect an account to Composio, open {link}")

    def tell_operator(self, text: str) -> None:
        context = self.context()
        with seats.at_table(context) as seat:
            post.tell(seat.store, [seat.member(OPERATOR)], text)
        with Path(context.row.log_path or "").open("a", encoding="utf-8") as log:
            print(text, file=log)

    @contextmanager
    def _team(self) -> Iterator[Context]:
        context = self.context()
        team = context.runtime.task(context.task.parent or context.id)
        require_going(self._project)
        with holding(team, 20):
            if team.task.status in FINISHED or not team.task.leading:
                raise DeliveryError("The team's work is over.", "End your turn.")
            yield team
            advance(team)

    def _free_member(self, team: Context, wanted: str, after: tuple[int, ...], title: str) -> str:
        """One of the role whose earlier work is all approved, or that this item waits for; else a new one."""
        assert team.task.lead
        config, wanted = seats.configuration(team), wanted.strip().lower()
        cast = hiring.cast(config, team.task.lead.template).items()
        roles = {name: role for name, role in cast if role.name not in (MASTER, REVIEWER)}
        if wanted not in roles:
            raise DeliveryError(f"There is no specialist {wanted[:80]!r}.", f"There are {', '.join(roles)}.")
        with seats.at_table(team) as seat:
            every = seat.board()
        if sum(item.status in (Status.ASSIGNED, Status.RUNNING) for item in every) >= config.max_fan_out:
            fix = "End your turn, and delegate more when some have finished."
            raise DeliveryError(f"{config.max_fan_out} items are under way, which is max_fan_out.", fix)
        # Work that was not approved stays in its author's worktree, and must not ride along with the next.
        taken = {item.owner for item in every if not (item.approved_by or item.id in after)}
        for name, member in hiring.crew_of(team).items():
            alike = name.rstrip("0123456789").removesuffix("-") == wanted or name == wanted
            clean = name not in taken or (member.task.reads_only and member.task.is_idle)
            if alike and clean and member.task.status not in FINISHED:
                break
        else:
            member = hiring.hire(team, wanted, roles[wanted])
        member.update(title=team.masked(" ".join(title.split()))[:72])
        return _name(member)


def _name(context: Context) -> str:
    assert context.task.seat
    return context.task.seat.name
