"""The `mail` commands."""

from pathlib import Path
from typing import Annotated, cast

import typer

from delivery.cli import output
from delivery.cli import team_views as team
from delivery.cli.options import Format, FormatOption, Repo
from delivery.cli.team_views import ChannelOption
from delivery.core.errors import UsageError
from delivery.operations import mail as ops
from delivery.operations import texts
from delivery.operations.channels import operator

mail = team.group("Write to a channel's members, and read what they write.")

Number = Annotated[int, typer.Argument(metavar="NO", help="The message.")]


@mail.command()
def send(
    text: Annotated[str | None, typer.Argument(help="The message.", show_default=False)] = None,
    file: Annotated[Path | None, typer.Option(help="Read it from this file; - is standard input.")] = None,
    to: Annotated[str | None, typer.Option(metavar="ROLE", help="The member that it is for.")] = None,
    broadcast: Annotated[bool, typer.Option("--broadcast", help="Send it to every member.")] = False,
    kind: Annotated[str, typer.Option(help="Such as question, answer or review_request.")] = "message",
    reply_to: Annotated[int | None, typer.Option(metavar="NO", help="The message that it answers.")] = None,
    request_id: Annotated[str | None, typer.Option(help="Makes a repeated command harmless.")] = None,
    channel: ChannelOption = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Send a message as the operator."""
    if (text is None) == (file is None):
        raise UsageError("Give the message once.", "As an argument, or with --file.")
    words = texts.read(file, "message") if file else text or ""
    sent = ops.mail_send(
        operator(repo), words, to, broadcast, cast(ops.Kind, kind), reply_to, request_id, channel
    )
    team.show(
        format, sent, lambda _: output.say(f"Message {sent.id} to {team.fates(sent.to)}. {sent.note}".strip())
    )


@mail.command()
def inbox(
    wait: Annotated[float, typer.Option(metavar="SECONDS", help="Wait this long if there is none.")] = 0,
    channel: ChannelOption = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Read the new mail that is addressed to you."""
    caller = operator(repo)
    claim = ops.claim(caller, wait=wait, size=10_000_000, channel=channel)
    found = claim.messages if claim else []
    team.show(format, found, team.inbox)
    if claim:
        ops.confirm(caller, claim.token)
        if more := ops.pending(caller, channel):
            output.note(f"{more} more are waiting; run it again.")


@mail.command()
def log(
    limit: Annotated[int, typer.Option(min=1, help="How many, counting back from the newest.")] = 30,
    before: Annotated[int | None, typer.Option(metavar="NO", help="Only older than this message.")] = None,
    channel: ChannelOption = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List everyone's mail, and whether it is queued, delivered or failed."""
    team.show(format, ops.mail_history(operator(repo), limit, before, channel), team.mails)


@mail.command()
def show(message: Number, repo: Repo = None, format: FormatOption = Format.TEXT) -> None:
    """Print one message whole."""
    team.show(format, ops.show(operator(repo), message), team.mail)


@mail.command()
def retry(message: Number, repo: Repo = None, format: FormatOption = Format.TEXT) -> None:
    """Queue a failed message again."""
    found = ops.retry(operator(repo), message)
    team.show(format, found, lambda _: output.say(f"Message {found.id} to {team.fates(found.to)}."))
