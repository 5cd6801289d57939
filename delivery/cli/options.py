"""The options that commands share."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from delivery.core.errors import DeliveryError, UsageError


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def _complete_task(ctx: typer.Context, incomplete: str) -> list[str]:
    from delivery.operations.reports import task_ids

    with suppress(DeliveryError):
        repo = ctx.params.get("repo")
        return [name for name in task_ids(Path(repo) if repo else None) if name.startswith(incomplete)]
    return []


Repo = Annotated[
    Path | None,
    typer.Option("--repo", help="The repository; by default the one around the working directory."),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
TaskArgument = Annotated[
    str | None,
    typer.Argument(metavar="ID", help="The task.", autocompletion=_complete_task, show_default=False),
]
TaskOption = Annotated[
    str | None,
    typer.Option("--task-id", help="The task, if not given as an argument.", autocompletion=_complete_task),
]


def optional_task(argument: str | None, option: str | None) -> str | None:
    if None not in (argument, option) and argument != option:
        raise UsageError("Two task ids were given.", "Give it as an argument or with --task-id.")
    return option if argument is None else argument


def task(argument: str | None, option: str | None) -> str:
    if (found := optional_task(argument, option)) is None:
        raise UsageError("No task was named.", "Give its id; `delivery status` lists them.")
    return found
