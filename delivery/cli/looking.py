"""Commands that only look."""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from delivery.cli import options, output
from delivery.cli.options import Format, FormatOption, Repo, TaskArgument, TaskOption
from delivery.core.errors import UsageError


def status(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also finished tasks; JSON has them unless --active.")
    ] = False,
    active: Annotated[
        bool, typer.Option("--active", help="Leave finished tasks out of the JSON too.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep the view up to date until interrupted.")
    ] = False,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List tasks, and what each waits on."""
    from delivery.operations import reports

    name = options.optional_task(task, task_id)
    if everything and active:
        raise UsageError("--all and --active ask for different tasks.", "Give one of them.")
    if watch and format == Format.JSON:
        raise UsageError("--watch has no JSON form.", "Use `delivery wait ID --format json`.")
    if format == Format.JSON:
        output.as_json(reports.status(repo, name, active_only=active))
        return
    from delivery.cli import views

    if watch:
        views.live(reports.watch(repo, name, everything=everything))
    elif (
        tasks := reports.lines(repo, active_only=not everything)
        if name is None
        else reports.status(repo, name)
    ):
        views.tasks(tasks)
    elif everything or not reports.task_ids(repo):
        print('No tasks yet. Start one with: delivery spawn "fix X"')
    else:
        print("No active tasks. `delivery status --all` also lists the finished ones.")


def show(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Show one task: its gates, attempts, history and last failure."""
    from delivery.cli import views
    from delivery.operations import reports

    (output.as_json if format == Format.JSON else views.details)(
        reports.show(repo, options.task(task, task_id))
    )


def logs(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on until the task ends or needs you.")
    ] = False,
    attempt: Annotated[int | None, typer.Option(min=1, help="Only this attempt.")] = None,
    raw: Annotated[bool, typer.Option("--raw", help="The agent's own event stream.")] = False,
    repo: Repo = None,
) -> None:
    """Print what set-up, the agent and the check did."""
    from delivery.evidence.terminal import plain
    from delivery.operations import reports

    gc.enable()
    for text in reports.logs(repo, options.task(task, task_id), attempt=attempt, raw=raw, follow=follow):
        print(plain(text), end="", flush=True)


def diff(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only the files and their sizes.")] = False,
    repo: Repo = None,
) -> None:
    """Print the task's change against its base, with a running agent's edits so far."""
    from delivery.operations import changes

    patch = changes.diff(repo, options.task(task, task_id), stat=stat)
    if not patch:
        output.note("No changes yet.")
    elif sys.stdout.isatty():
        colours = {"+": "green", "-": "red", "@": "cyan"}
        for line in patch.split("\n")[:-1]:
            typer.secho(output.one_line(line), fg=colours.get(line[:1]), bold=line.startswith("diff "))
    else:
        sys.stdout.buffer.write(patch.encode(errors="surrogateescape"))  # byte for byte, for `git apply`


def wait(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    timeout: Annotated[
        float | None, typer.Option(min=0, help="Stop waiting after this many seconds.")
    ] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Wait for a task. Exit 0 once it is ready or merged, 1 if it is abandoned or needs you."""
    follow(repo, [options.task(task, task_id)], format, timeout=timeout)


def follow(
    repo: Path | None,
    ids: Sequence[str],
    format: Format,
    *,
    several: bool = False,
    timeout: float | None = None,
) -> None:
    from collections import deque

    from delivery.cli import views
    from delivery.operations import waiting

    updates = waiting.follow(repo, ids, timeout)
    if format == Format.JSON:
        gc.enable()
        tasks: Sequence[Any] = deque(updates, maxlen=1)[0]
        output.as_json(tasks if several else tasks[0])
    else:
        tasks = views.live(updates)
        if not several and tasks[0]["status"] == "abandoned":
            views.last_failure(tasks[0])
    waiting.require_success(tasks)


def evidence(
    log: Annotated[Path, typer.Argument(metavar="FILE", help="A log; - is standard input.", allow_dash=True)],
    budget: Annotated[int, typer.Option(min=64, help="The most bytes to print.")] = 8192,
    green: Annotated[
        Path | None, typer.Option(help="A passing log of the same job, whose lines are dropped.")
    ] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Print the lines of a log that explain its failure, as a retry would get them."""
    from delivery.operations import digests

    found = digests.evidence(log, budget=budget, green=green)
    if format == Format.JSON:
        output.as_json(found)
    else:
        sys.stdout.buffer.write(found.text.encode())
