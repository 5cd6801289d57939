"""Commands about roles and their tools."""

from pathlib import Path
from typing import Annotated

import typer

from delivery.cli import output
from delivery.cli.options import Format, FormatOption, Repo
from delivery.core.errors import UsageError


def roles(
    name: Annotated[
        str | None, typer.Argument(metavar="ROLE", help="Show this one, with its prompt.", show_default=False)
    ] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List the roles that a team can have, with their drivers and tools."""
    from delivery.cli import views
    from delivery.operations import roles as operation

    found = operation.roles(repo, name)
    if format == Format.JSON:
        output.as_json(found)
        return
    rows = [
        {
            "role": each.name,
            "driver": each.driver,
            "model": each.model or "-",
            "writes": "yes" if each.writes else "no",
            "tools": " ".join(each.tools) or "-",
            "servers": " ".join(each.servers) or "-",
        }
        for each in found
    ]
    if name:
        output.pairs({**rows[0], "summary": found[0].summary})
        output.say(f"\n{found[0].prompt}")
    else:
        views.grid([list(row.values()) for row in rows], [key.upper() for key in rows[0]])


def mcp_profile(
    host: Annotated[
        str,
        typer.Argument(
            metavar="HOST", help="claude-desktop, cursor, cline, roo, continue, vscode, goose or windsurf."
        ),
    ],
    role: Annotated[str | None, typer.Option(help="Only this role's tools.")] = None,
    workdir: Annotated[
        Path | None, typer.Option(help="With --role: the folder; by default this one.")
    ] = None,
) -> None:
    """Print the settings that connect another MCP host to delivery."""
    from delivery.operations import profiles

    if workdir and not role:
        raise UsageError("--workdir goes with --role.")
    found = profiles.profile(host, role, workdir)
    print(found.text, flush=True)
    output.note(f"Merge this into {found.file}, and restart the host.")
