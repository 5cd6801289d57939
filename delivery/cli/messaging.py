"""The commands that `whatsapp` and `slack` share."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from delivery.cli import output, views
from delivery.cli.options import Format, FormatOption
from delivery.operations.messaging import accounts, receiving, senders

Name = Annotated[
    str | None,
    typer.Argument(metavar="[NAME]", help="The account, if there are several.", show_default=False),
]
AccountOption = Annotated[str | None, typer.Option(metavar="NAME", help="The account, if there are several.")]
Sender = Annotated[
    list[str],
    typer.Argument(
        metavar="[NAME] SENDER",
        help="The account, if there are several; and a phone number that begins with +, or a Slack member id.",
    ),
]


class Mode(StrEnum):
    PLAN = "plan"
    EXEC = "exec"


def group(service: str, about: str, first_step: str) -> typer.Typer:
    app = typer.Typer(help=about, no_args_is_help=True)

    def show(found: Sequence[accounts.Status], format: Format) -> None:
        if format == Format.JSON:
            return output.as_json(found)
        if not found:
            return print(f"There is no account. `delivery {service} {first_step}` adds one.")
        rows = [
            (
                each.account,
                each.state,
                each.identity,
                str(len(each.senders)),
                _place(each.conversation, each.workdir) if each.receiving else "off",
            )
            for each in found
        ]
        views.grid(rows, ("ACCOUNT", "STATE", "AS", "SENDERS", "RECEIVING"))
        for each in found:
            if each.problem:
                output.say(f"{each.account}: {each.problem}")
        return None

    @app.command()
    def status(name: Name = None, format: FormatOption = Format.TEXT) -> None:
        """List the accounts, where each receives, and what is wrong."""
        show(accounts.status(service, name), format)

    @app.command("receive-on")
    def receive_on(
        name: Name = None,
        workdir: Annotated[Path | None, typer.Option(help="The folder; by default this one.")] = None,
        conversation: Annotated[
            str | None, typer.Option(help="Go on with this conversation.", hidden=service == "slack")
        ] = None,
        mode: Annotated[
            Mode, typer.Option(help="With plan, no message changes a file in the folder.")
        ] = Mode.EXEC,
        driver: Annotated[str, typer.Option(help="The agent.")] = "auto",
        format: FormatOption = Format.TEXT,
    ) -> None:
        """Run an account's messages in a folder, with this shell's environment."""
        bound = receiving.turn_on(
            service, name, workdir, conversation, "plan" if mode == Mode.PLAN else "exec", driver
        )
        if format == Format.JSON:
            return output.as_json(bound)
        output.say(f"{bound.account} receives: {_place(bound.conversation, bound.workdir)}.")
        if bound.replaces:
            output.say(f"It no longer receives in {bound.replaces}.")
        if service == "slack" and not senders.listed(service, bound.account):
            output.note("Nobody is heard yet. Run `delivery slack allow MEMBER_ID`.")
        return None

    @app.command("receive-off")
    def receive_off(
        name: Name = None,
        conversation: Annotated[
            str | None, typer.Option(help="The accounts of this conversation.", hidden=service == "slack")
        ] = None,
    ) -> None:
        """Run no more of an account's messages."""
        ended = [each.account for each in receiving.turn_off(service, name, conversation)]
        output.say(f"No longer receiving: {', '.join(ended)}." if ended else "Nothing was receiving there.")

    @app.command("senders")
    def list_senders(name: Name = None, format: FormatOption = Format.TEXT) -> None:
        """List who is heard."""
        found = senders.listed(service, name)
        if format == Format.JSON:
            output.as_json(found)
        elif found:
            views.grid([(each.address, each.how, each.name) for each in found], ("SENDER", "HOW", "NAME"))
        else:
            print(f"Nobody{' but the owner' * (service == 'whatsapp')} is heard.")

    @app.command()
    def allow(sender: Sender, account: AccountOption = None) -> None:
        """Hear someone, who can then run agents on this machine."""
        person = senders.allow(service, *_whom(service, account, sender))
        output.say(f"{person.address} is heard on {person.account}.")

    @app.command()
    def revoke(sender: Sender, account: AccountOption = None) -> None:
        """Stop hearing someone, and stop their running turn."""
        person = senders.revoke(service, *_whom(service, account, sender))
        output.say(f"{person.address} is no longer heard on {person.account}.")

    @app.command()
    def start(
        name: Name = None,
        foreground: Annotated[
            bool, typer.Option("--foreground", help="Run one account's here, for a service manager.")
        ] = False,
        format: FormatOption = Format.TEXT,
    ) -> None:
        """Start the bridges again, as after a restart of the machine."""
        show(accounts.serve(service, name) if foreground else accounts.start(service, name), format)

    @app.command()
    def stop(name: Name = None, format: FormatOption = Format.TEXT) -> None:
        """Disconnect, and keep the bindings for the next start."""
        show(accounts.stop(service, name), format)

    @app.command()
    def remove(name: Annotated[str, typer.Argument(help="The account.")]) -> None:
        """Delete an account's login and senders from this machine."""
        accounts.remove(service, name)
        there = "Unlink the device on the phone" if service == "whatsapp" else "Revoke its tokens in Slack"
        output.say(f"Removed {name}. {there} too.")

    return app


def _whom(service: str, account: str | None, words: list[str]) -> tuple[str | None, str]:
    """The other commands take the account as an argument, and a number is often typed with spaces."""
    if not account and len(words) > 1 and words[0] in [each.account for each in accounts.status(service)]:
        account, *words = words
    return account, " ".join(words)


def _place(conversation: str, workdir: str) -> str:
    return f"{conversation or 'a conversation for each thread'}, in {workdir}"
