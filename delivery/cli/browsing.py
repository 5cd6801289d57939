"""The `console` command."""

import gc
from typing import Annotated

import typer

from delivery.cli import output
from delivery.cli.options import Repo
from delivery.core.errors import UsageError


def console(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="The port on 127.0.0.1; by default the last one. 0 is any."),
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    window: Annotated[bool, typer.Option("--window", help="Show it in a window of its own.")] = False,
    new_token: Annotated[
        bool, typer.Option("--new-token", help="Lock out every earlier address and page.")
    ] = False,
    repo: Repo = None,
) -> None:
    """See every task, steer it, and chat with agents, in a browser."""
    from delivery.console import server

    if window and no_open:
        raise UsageError("--window and --no-open contradict each other.", "Give one of them.")
    gc.enable()
    showing: server.Showing = "window" if window else "nothing" if no_open else "browser"
    server.serve(repo, port, showing, new_token=new_token, say=output.say, note=output.note)
