"""The `board` commands."""

from typing import Annotated

import typer

from delivery.cli import team_views as team
from delivery.cli.options import Format, FormatOption, Repo
from delivery.cli.team_views import ChannelOption
from delivery.core.errors import UsageError
from delivery.operations import board as ops
from delivery.operations.channels import operator

board = team.group("Plan a channel's work, follow it, and accept it on evidence.")

Item = Annotated[int, typer.Argument(metavar="NO", help="The item.")]
Revision = Annotated[int | None, typer.Option(help="Refuse if the item is no longer at this revision.")]
Criteria = Annotated[
    list[str] | None, typer.Option("--criterion", help="What holds once it is done. Repeatable.")
]
After = Annotated[
    list[int] | None, typer.Option(metavar="NO", help="An item that must finish first. Repeatable.")
]
Files = Annotated[
    list[str] | None, typer.Option("--file", help="A path or pattern that it changes. Repeatable.")
]
Description = Annotated[str | None, typer.Option(help="All that its owner needs to know.")]
Reviewer = Annotated[str | None, typer.Option(metavar="ROLE", help="Who reviews it.")]
Overlap = Annotated[bool, typer.Option("--allow-overlap", help="Although another item has the same files.")]
Reason = Annotated[str, typer.Argument(help="Why.")]


@board.command("list")
def list_items(
    everything: Annotated[bool, typer.Option("--all", help="Include finished items.")] = False,
    channel: ChannelOption = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List the items, and what each waits on."""
    team.show(format, ops.board_list(operator(repo), everything, channel), team.board)


@board.command()
def show(item: Item, repo: Repo = None, format: FormatOption = Format.TEXT) -> None:
    """Show an item with its evidence, reviews and history."""
    team.show(format, ops.board_show(operator(repo), item), team.card)


@board.command()
def add(
    title: Annotated[str, typer.Argument(help="One line.")],
    criteria: Criteria = None,
    description: Description = None,
    owner: Annotated[str | None, typer.Option(metavar="ROLE", help="Who does it.")] = None,
    reviewer: Reviewer = None,
    after: After = None,
    files: Files = None,
    overlap: Overlap = False,
    request_id: Annotated[str | None, typer.Option(help="Makes a repeated command harmless.")] = None,
    channel: ChannelOption = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Add an item. With an owner, it starts as soon as its dependencies have finished."""
    if not criteria:
        raise UsageError(
            "An item needs a criterion.", "Add --criterion 'what can be checked once it is done'."
        )
    plan = (
        title,
        tuple(criteria),
        description or "",
        owner,
        reviewer,
        tuple(after or ()),
        tuple(files or ()),
    )
    team.show(format, ops.board_add(operator(repo), *plan, overlap, request_id, channel), team.headline)


@board.command()
def edit(
    item: Item,
    title: Annotated[str | None, typer.Option(help="A new title.")] = None,
    criteria: Criteria = None,
    description: Description = None,
    reviewer: Reviewer = None,
    after: After = None,
    no_after: Annotated[bool, typer.Option("--no-after", help="Drop its dependencies.")] = False,
    files: Files = None,
    no_files: Annotated[bool, typer.Option("--no-files", help="Drop its files.")] = False,
    overlap: Overlap = False,
    revision: Revision = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Change an item. A list that you give takes the place of the old one."""
    waits = tuple(after or ()) if after or no_after else None
    paths = tuple(files or ()) if files or no_files else None
    plan = (title, tuple(criteria) if criteria else None, description, reviewer, waits, paths)
    team.show(format, ops.board_edit(operator(repo), item, revision, *plan, overlap), team.headline)


@board.command()
def assign(
    item: Item,
    owner: Annotated[str, typer.Argument(metavar="ROLE", help="Who does it.")],
    overlap: Overlap = False,
    revision: Revision = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Give an item an owner, or a failed or blocked one another try."""
    team.show(format, ops.board_assign(operator(repo), item, owner, revision, overlap), team.headline)


@board.command()
def spawn(
    item: Item,
    driver: Annotated[str, typer.Option(help="The agent to use.")] = "auto",
    model: Annotated[str | None, typer.Option(help="Its model.")] = None,
    base: Annotated[str | None, typer.Option(help="The branch to start from and merge into.")] = None,
    overlap: Overlap = False,
    revision: Revision = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Hand an item to a background task, which it then follows."""
    card = ops.spawn(
        operator(repo), item, driver=driver, model=model, base=base, revision=revision, allow_overlap=overlap
    )
    team.show(format, card, team.headline)


@board.command()
def submit(
    item: Item,
    summary: Annotated[str, typer.Argument(help="What was done.")],
    revision: Revision = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Put an item up for review on its owner's behalf."""
    team.show(format, ops.board_submit(operator(repo), item, summary, revision=revision), team.headline)


@board.command()
def review(
    item: Item,
    approve: Annotated[str | None, typer.Option(metavar="FINDINGS", help="What you checked.")] = None,
    send_back: Annotated[str | None, typer.Option(metavar="FINDINGS", help="What must change.")] = None,
    revision: Revision = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Review a submitted item yourself."""
    if (approve is None) == (send_back is None):
        raise UsageError("A review has one verdict.", "Give --approve or --send-back, with your findings.")
    card = ops.board_review(operator(repo), item, revision, approve is not None, approve or send_back or "")
    team.show(format, card, team.headline)


@board.command()
def accept(
    item: Item,
    evidence: Annotated[
        list[str] | None, typer.Option(metavar="N=TEXT", help="What you saw of criterion N. Repeatable.")
    ] = None,
    revision: Revision = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Complete an item that has an approving review, and passing evidence for each criterion."""
    pairs = [each.partition("=") for each in evidence or ()]
    if not all(number.isdecimal() and len(number) < 10 for number, _, _ in pairs):
        raise UsageError(
            "Evidence names its criterion.", "For example: --evidence '1=logged in with Firefox'"
        )
    card = ops.accept(operator(repo), item, revision, {int(number): text for number, _, text in pairs})
    team.show(format, card, team.headline)


@board.command()
def block(
    item: Item,
    reason: Reason,
    revision: Revision = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Hold a running item, for instance to give it to someone else."""
    team.show(format, ops.board_block(operator(repo), item, reason, revision), team.headline)


@board.command()
def unblock(
    item: Item,
    note: Annotated[str, typer.Argument(help="What its owner should know.")] = "",
    revision: Revision = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Let a blocked item go on, with new review rounds if it had used them up."""
    team.show(format, ops.board_unblock(operator(repo), item, note, revision), team.headline)


@board.command()
def fail(
    item: Item,
    reason: Reason,
    revision: Revision = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Mark an item as failed. It can be assigned again."""
    team.show(format, ops.board_fail(operator(repo), item, reason, revision), team.headline)


@board.command()
def cancel(
    item: Item,
    reason: Reason,
    revision: Revision = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Drop an item for good. A task that it follows keeps running."""
    team.show(format, ops.board_cancel(operator(repo), item, reason, revision), team.headline)
