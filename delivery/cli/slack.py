"""The `slack` commands."""

import os
import sys
from getpass import getpass
from pathlib import Path
from typing import Annotated

import typer

from delivery.cli import messaging, output
from delivery.core.errors import UsageError
from delivery.operations.messaging import logins

slack = messaging.group("slack", "Run agents and tasks from Slack.", "login NAME")


@slack.command()
def manifest() -> None:
    """Print the manifest to create the Slack app from."""
    print((Path(__file__).parents[1] / "chat/slack_manifest.json").read_text(), end="")


@slack.command()
def login(
    name: Annotated[str, typer.Argument(help="A short name for the workspace, such as work.")],
    api_url: Annotated[str, typer.Option(help="Another address, as for GovSlack.")] = logins.SLACK_API,
) -> None:
    """Add a workspace, or renew its tokens. They come from SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or are asked for."""
    logins.prepare_slack(name)  # before anyone goes to fetch the tokens
    tokens = logins.SlackTokens(_token("SLACK_BOT_TOKEN", "xoxb"), _token("SLACK_APP_TOKEN", "xapp"), api_url)
    output.say(f"{name} is logged in as {logins.slack(name, tokens).identity}.")


def _token(variable: str, start: str) -> str:
    if not (os.environ.get(variable) or sys.stdin.isatty()):
        raise UsageError(f"{variable} is not set.", "Set it, or run this in a terminal.")
    return (os.environ.get(variable) or getpass(f"The token that starts with {start}-: ")).strip()
