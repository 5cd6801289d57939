"""The `channel` commands."""

import sys
from typing import Annotated

import typer

from delivery.cli import output, views
from delivery.cli import team_views as team
from delivery.cli.options import Format, FormatOption, Repo
from delivery.core.errors import UsageError
from delivery.operations import channels as ops

channel = team.group("Make, look at and close the channels in which agents work together.")

Name = Annotated[str, typer.Argument(metavar="CHANNEL", help="The channel.")]
AnyName = Annotated[str | None, typer.Argument(metavar="CHANNEL", help="By default the only open one.")]
Role = Annotated[str, typer.Argument(help="The member's role, such as builder.")]


@channel.command()
def create(
    name: Name,
    purpose: Annotated[str, typer.Option(help="What it is for.")] = "",
    options: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An option.")
    ] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Make a channel."""
    team.show(format, ops.create(ops.operator(repo), name, purpose, _pairs(options)), team.channel)


@channel.command("list")
def list_channels(
    everything: Annotated[bool, typer.Option("--all", help="Include archives.")] = False,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List the channels."""
    team.show(format, ops.channels(ops.operator(repo), archived=everything), team.channels)


@channel.command()
def show(name: AnyName = None, repo: Repo = None, format: FormatOption = Format.TEXT) -> None:
    """Show a channel's members, and when each was last seen."""
    team.show(format, ops.channel_status(ops.operator(repo), name), team.channel)


@channel.command("set")
def set_options(
    name: Name,
    options: Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE...", show_default=False)] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Change a channel's options, or with none given list them."""
    caller = ops.operator(repo)
    found = ops.configure(caller, name, _pairs(options)) if options else ops.channel_status(caller, name)
    team.show(
        format, found.limits, lambda limits: views.grid(limits.described(), ("OPTION", "VALUE", "MEANING"))
    )


@channel.command()
def add(
    name: Name,
    role: Role,
    host: Annotated[str, typer.Option(help="The program that the agent runs in.")] = "",
    session: Annotated[str | None, typer.Option(help="That host's id for the agent's session.")] = None,
    lead: Annotated[bool, typer.Option("--lead", help="It may assign work and remove members.")] = False,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Keep a place for an agent that you run yourself, and print its pin."""
    joined = ops.add_member(
        ops.operator(repo), name, ops.Profile(role, host=host, lead=lead), session=session
    )
    team.show(format, {"channel": joined.channel.name, "role": role, "pin": joined.pin}, output.pairs)
    output.note("The pin is this member's identity, and is not shown again. Keep it out of prompts.")


@channel.command()
def kick(
    name: Name,
    role: Role,
    reason: Annotated[str, typer.Option(help="The others are told this.")] = "",
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Remove a member. Its unread mail fails and its items lose their owner; its agent keeps running."""
    team.show(format, ops.channel_kick(ops.operator(repo), role, reason, name), team.channel)


@channel.command()
def handoff(name: AnyName = None, repo: Repo = None, format: FormatOption = Format.TEXT) -> None:
    """Print the summary that members of a resumed channel get."""
    team.show(format, ops.channel_handoff(ops.operator(repo), name), output.say)


@channel.command()
def archive(name: Name, repo: Repo = None, format: FormatOption = Format.TEXT) -> None:
    """Close a channel, keeping its mail and board to read. No agent is ended."""
    found = ops.archive(ops.operator(repo), name)
    said = f"Archived {found.name}. `delivery channel resume {found.name}` goes on with it."
    team.show(format, found, lambda _: print(said))


@channel.command()
def resume(
    name: Name,
    new: Annotated[str | None, typer.Option("--as", help="The new channel's name.")] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Go on from an archive in a new channel, with its unfinished items and a handoff."""
    team.show(format, ops.resume(ops.operator(repo), name, new), team.channel)


@channel.command()
def delete(
    name: Name,
    confirm: Annotated[str, typer.Option(metavar="CHANNEL", help="Its name once more.")] = "",
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Erase a channel with its mail and board. The project's records stay, and no agent is ended."""
    caller = ops.operator(repo)
    found = ops.channel_status(caller, name)
    if not confirm and sys.stdin.isatty():
        question = (
            f"This erases {found.name}, its mail and its board ({found.open_items} unfinished). Type its name"
        )
        confirm = typer.prompt(question, err=True)
    ops.delete(caller, name, confirm=confirm)
    team.show(format, {"deleted": found.name}, output.pairs)


def _pairs(options: list[str] | None) -> dict[str, str]:
    for option in options or ():
        if "=" not in option:
            raise UsageError(f"{option[:80]!r} has no value.", "Write it as KEY=VALUE, such as max_hops=8.")
    return dict(option.split("=", 1) for option in options or ())
