"""The `context` commands."""

from pathlib import Path
from typing import Annotated, cast

import typer

from delivery.cli import team_views as team
from delivery.cli.options import Format, FormatOption, Repo
from delivery.core.errors import UsageError
from delivery.operations import records as ops
from delivery.operations import texts
from delivery.operations.channels import operator

context = team.group("Keep and search the project's decisions, findings and open questions.")

_KINDS = "proposal, decision, finding, open_question or rejected_approach."
Number = Annotated[int, typer.Argument(metavar="NO", help="The record.")]


@context.command()
def add(
    kind: Annotated[str, typer.Argument(help=_KINDS)],
    title: Annotated[str, typer.Argument(help="The point, in one line.")],
    text: Annotated[str, typer.Argument(help="The reasons and the details.")] = "",
    file: Annotated[Path | None, typer.Option(help="Read those from this file; - is standard input.")] = None,
    supersedes: Annotated[int | None, typer.Option(metavar="NO", help="The record that it replaces.")] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Add a record."""
    if text and file:
        raise UsageError("Give the text once.", "As an argument, or with --file.")
    words = texts.read(file, "record") if file else text
    found = ops.record_add(operator(repo), cast(ops.Kind, kind), title, words, supersedes)
    team.show(format, found, lambda _: print(f"Record {found.id}: {found.kind}"))


@context.command("list", help="List the newest records.")
@context.command()
def search(
    words: Annotated[list[str] | None, typer.Argument(help="All must occur.", show_default=False)] = None,
    kind: Annotated[str | None, typer.Option(help=_KINDS)] = None,
    everything: Annotated[bool, typer.Option("--all", help="Include records that were replaced.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many at most.")] = 50,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Find records by their words, the best match first."""
    found = ops.record_search(operator(repo), " ".join(words or ()), cast(ops.Kind, kind), everything, limit)
    team.show(format, found, team.records)


@context.command()
def show(record: Number, repo: Repo = None, format: FormatOption = Format.TEXT) -> None:
    """Print one record whole."""
    team.show(format, ops.record_show(operator(repo), record), team.record)


@context.command()
def delete(record: Number, repo: Repo = None, format: FormatOption = Format.TEXT) -> None:
    """Erase a record, printing it one last time."""
    team.show(format, ops.delete(operator(repo), record), team.record)
