"""Commands for chat and for other agents."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from delivery.cli import output
from delivery.cli.options import Format, FormatOption
from delivery.core.errors import DeliveryError, UsageError


def install(
    host: Annotated[
        str | None,
        typer.Argument(
            metavar="HOST", help="openclaw, claude, codex, opencode or gemini.", show_default=False
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing; exit 1 if anything is missing or differs.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take out what was installed.")] = False,
    accept_capabilities: Annotated[
        bool, typer.Option("--accept-capabilities", help="Let OpenClaw's gateway load the plugin.")
    ] = False,
    skills_to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="In place of a host: only the skills, in this folder.")
    ] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Add the skills, the MCP server and the hooks to a host. Run it again to repair or update them."""
    from delivery.cli import views
    from delivery.operations import installing

    if (host is None) == (skills_to is None):
        raise UsageError("Name one host.", "For example: delivery install openclaw")
    if remove and (check or accept_capabilities):
        raise UsageError("--remove goes with neither --check nor --accept-capabilities.")
    action: installing.Action = "check" if check else "remove" if remove else "install"
    if skills_to:
        done = installing.install_skills(skills_to, action)
    else:
        done = installing.install(host or "", action, accept_capabilities=accept_capabilities)

    if format == Format.JSON:
        output.as_json(done)
    elif not done.steps:
        print("Nothing to remove.")
    else:
        views.grid([(step.outcome, step.what, step.path) for step in done.steps])
        for step in done.steps:
            if step.kept_as:
                output.say(f"Kept the earlier {step.path} as {step.kept_as}")
        if done.to_do:
            output.say("\nLeft to do:" + "".join(f"\n- {output.one_line(line)}" for line in done.to_do))
    if wrong := [step.what for step in done.steps if step.outcome in ("missing", "differs")]:
        raise DeliveryError(f"Not up to date: {', '.join(wrong)}.", "Run this again without --check.")


def mcp(
    path: Annotated[str, typer.Option(help="Folders to search for programs, after those on PATH.")] = "",
    call: Annotated[
        str | None,
        typer.Option(metavar="TOOL", help="Run one tool: a JSON object in, JSON lines out, with no MCP."),
    ] = None,
    role: Annotated[str | None, typer.Option(help="Serve only this role's tools.")] = None,
    workdir: Annotated[
        Path | None, typer.Option(help="With --role: the folder; by default this one.")
    ] = None,
    http: Annotated[bool, typer.Option("--http", help="Serve HTTP on loopback, with a token.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="With --http; 0 is any free one.")] = 8765,
) -> None:
    """Serve the tools to an MCP client, on standard input and output."""
    from delivery.operations.tools import environment, table

    gc.enable()
    environment.settle(path)
    if (workdir and role is None) or (call is not None and (role is not None or http)):
        raise UsageError("--workdir goes with --role, and --call with neither --role nor --http.")
    if role is not None:
        from delivery.mcp import roles

        roles.serve(role, workdir, port if http else None)
    elif http:
        from delivery.mcp import loopback, server

        loopback.serve(server.build(table.TOOLS), port)
    elif call is None:
        from delivery.mcp import server

        server.serve(table.TOOLS)
    else:
        from delivery.mcp import worker

        raise typer.Exit(worker.answer(table.TOOLS, call))
