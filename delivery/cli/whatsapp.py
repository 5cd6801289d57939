"""The `whatsapp` commands."""

import gc
import sys
from typing import Annotated

import typer

from delivery.cli import messaging, output, views
from delivery.cli.messaging import Name
from delivery.cli.options import Format, FormatOption
from delivery.operations.messaging import accounts, logins, qr_codes, senders

whatsapp = messaging.group("whatsapp", "Run agents and tasks from WhatsApp.", "add NAME")


@whatsapp.command()
def add(
    name: Annotated[str, typer.Argument(help="A short name, such as work.")],
    allow: Annotated[list[str] | None, typer.Option(metavar="NUMBER", help="Hear this number.")] = None,
) -> None:
    """Add an account."""
    known = name in [each.account for each in accounts.status("whatsapp")]
    added = accounts.add("whatsapp", name, allow or ())
    done = f"The account {name} is there already." if known else f"Added {name}."
    output.say(f"{done} {added.problem}".strip())


@whatsapp.command()
def login(
    name: Name = None,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Show the current code, and return.")] = False,
) -> None:
    """Link an account by scanning a QR code with its phone."""
    for step in logins.whatsapp(name):
        if step.identity:
            return output.say(f"{step.account} is logged in as {step.identity}.")
        _draw(step.qr)
        output.say(f"Scan this in WhatsApp, under Linked devices. As an image: {step.image}")
        if no_wait:
            return output.say("The code changes every 20 s; repeat the command for the current one.")
    return None


@whatsapp.command()
def pair(
    name: Name = None,
    minutes: Annotated[float, typer.Option(help="How long the code lasts.")] = 10,
    format: FormatOption = Format.TEXT,
) -> None:
    """Make a one-time code with which someone becomes a sender."""
    invitation = senders.invite(name, minutes)
    if format == Format.JSON:
        return output.as_json(invitation)
    _draw(invitation.link)
    output.say(f"Scan this with the phone's camera, and send the message that opens: {invitation.send}")
    return output.say(f"It works once, within {minutes:g} minutes.\n{invitation.link}\n{invitation.image}")


@whatsapp.command()
def pending(
    name: Name = None,
    cancel: Annotated[str | None, typer.Option(metavar="CODE", help="Withdraw this one.")] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List the pairing codes that can still be used."""
    if cancel is not None:
        senders.withdraw(name, cancel)
    found = senders.pending(name)
    if format == Format.JSON:
        output.as_json(found)
    elif found:
        views.grid([(each.send, f"{each.seconds_left} s") for each in found], ("MESSAGE", "LEFT"))
    else:
        print("No code is waiting.")


@whatsapp.command(hidden=True)
def relay(conversation: str) -> None:
    """For OpenCode's plugin."""
    from delivery.chat import opencode

    gc.enable()
    opencode.relay(conversation)


def _draw(text: str) -> None:
    """White on black whatever the terminal's own colours, since a scanner may not read the reverse."""
    for line in qr_codes.drawn(text).splitlines():
        print(f"\033[97;40m{line}\033[0m" if sys.stdout.isatty() else line)
