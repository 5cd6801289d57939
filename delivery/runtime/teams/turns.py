"""What a member's turn starts from, and what it is told."""

import json

from delivery.evidence import prompts
from delivery.runtime.context import Context
from delivery.runtime.teams import hiring, seats
from delivery.store.team.rows import Item, Member
from delivery.team import flow, handover, items
from delivery.team.identity import Seat
from delivery.team.moves import Status
from delivery.team.roles import MASTER, REVIEWER
from delivery.workspace import history
from delivery.workspace.files import write_private

_LONGEST_MAIL, _LONGEST_PATCH = 200_000, 80_000


def sources(context: Context, own: str) -> tuple[str, dict[str, str | None]]:
    """The commit that a member goes on from, and by name those to be merged into it."""
    task = context.task
    assert task.seat
    team = _team_work(context)
    if task.seat.writes:
        return own, {"the team's work": team}
    with seats.at_table(context, task.seat.name) as seat:
        commits = {f"item {item.id}": items.pinned(item) for item in _to_review(seat)}
    write_private(context.folder / "shown.json", json.dumps([*commits.values()]))
    return team, commits


def shown(context: Context) -> list[str]:
    """The submitted commits that the member's worktree holds."""
    file = context.folder / "shown.json"
    return list(json.loads(file.read_bytes())) if file.exists() else []


def prompt(context: Context) -> str:
    """It stands alone, in case the conversation can't be resumed."""
    task = context.task
    assert task.seat
    if task.lead:
        seats.open_channel(context)
    mail = _take_mail(context)
    with seats.at_table(context, task.seat.name) as seat:
        seats.report(seat, task.seat.name, "working", task)
        board = seat.board()
        lines = [f"{i.id} [{i.status}] {i.title} ({i.owner or 'no owner'}): {_state(seat, i)}" for i in board]
        own = [item for item in board if item.owner_id == seat.me.id and item.status == Status.RUNNING]
        reviews = [item for item in _to_review(seat) if items.pinned(item) in shown(context)]
        before = {seat.store.get(Member, n).role for item in own for n in item.authors if n != seat.me.id}
        names = ", ".join(member.role for member in seat.members())
    job = context.row.prompt_text or ""
    if task.lead:
        roles = hiring.cast(seats.configuration(context), task.lead.template).items()
        staff = [f"- {name}: {role.summary}" for name, role in roles if role.name not in (MASTER, REVIEWER)]
        parts = [prompts.fill("master", role=task.seat.prompt, roles="\n".join(staff), job=job)]
    else:
        parts = [prompts.fill("member", role=task.seat.prompt, name=task.seat.name, members=names)]
        parts.append(prompts.fenced("The whole team's job, as background", job))
    parts += [f"## Your work: item {item.id}, {item.title}\n\n{items.brief(item)}" for item in own]
    parts += _left_by(context, before) if before else []
    parts += [_for_review(context, item) for item in reviews]
    parts += [prompts.fenced("The board", "\n".join(lines))] if lines else []
    return "\n\n".join(filter(None, [*parts, mail]))


def _state(seat: Seat, item: Item) -> str:
    if item.status == Status.REVIEW and item.approved_by:
        return f"approved by {item.approved_by}; nothing is left for the team to do"
    return f"waits on {waits}" if (waits := flow.waiting_on(seat, item)) else ""


def _team_work(context: Context) -> str:
    team = context.runtime.task(context.task.parent or context.id)
    return team.task.work_commit or team.row.base_commit or ""


def _left_by(context: Context, names: set[str]) -> list[str]:
    """Nobody reviewed it, so it is offered and not merged in."""
    team, crew = _team_work(context), hiring.crew_of(context.runtime.task(context.task.parent or context.id))
    return [
        f"{name} began this work. `git diff {team[:12]}...{commit[:12]}` shows what it left; take what is good."
        for name in sorted(names & crew.keys())
        if (commit := crew[name].task.work_commit) and not history.contains(context.git, team, commit)
    ]


def _to_review(seat: Seat) -> list[Item]:
    waiting = seat.board(status=Status.REVIEW, reviewer_id=seat.me.id)
    return [item for item in waiting if not item.approved_by]


def _for_review(context: Context, item: Item) -> str:
    git, commit = context.git, items.pinned(item) or ""
    patch = history.patch(git, history.fork_point(git, commit, _team_work(context)), commit)
    patch = context.masked(patch).encode(errors="replace").decode()
    cut = "\n[The rest is cut; read the files.]" if len(patch) > _LONGEST_PATCH else ""
    heading = f"## To review with board_review: item {item.id}, revision {item.revision}, {item.title}"
    change = prompts.fenced("The change, which this folder holds", patch[:_LONGEST_PATCH] + cut)
    return f"{heading}\n\n{items.brief(item)}\n\n{change}"


def _take_mail(context: Context) -> str:
    """What a turn was given is given again until one ends in good order."""
    assert context.task.seat
    inbox = context.folder / f"mail-{context.task.seat.turns}.md"
    text = inbox.read_text(encoding="utf-8") if inbox.exists() else ""
    with seats.at_table(context, context.task.seat.name) as seat:
        caller = seat.caller
    if claim := handover.wait(caller, None, 0, _LONGEST_MAIL, 60, True):
        write_private(inbox, text := f"{text}\n\n{claim.text}".strip())
        with seats.at_table(context) as seat:
            handover.confirm(seat.store, caller.member, claim.token)
    return text
