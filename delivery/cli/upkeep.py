"""Commands for cron."""

import gc
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from delivery.cli import options, output
from delivery.cli.options import Format, FormatOption, Repo, TaskArgument, TaskOption
from delivery.core.errors import DeliveryError, UsageError

if TYPE_CHECKING:
    from delivery.operations.upkeep import Cleaned, Pass

Log = Annotated[
    bool,
    typer.Option("--log", help="For cron: print nothing, and add changes and errors to .openclaw/cron.log."),
]


def monitor(
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on, pass after pass, until interrupted.")
    ] = False,
    webhook_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="With --watch: take signed webhooks on this loopback port."),
    ] = None,
    log: Log = False,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Make one pass over every active task. Safe under cron, and beside other monitors."""
    from delivery.operations import upkeep

    if webhook_port and not watch:
        raise UsageError("--webhook-port needs --watch.")
    if log and watch:
        raise UsageError("--log is for one pass, without --watch.")
    if not watch:
        with _logged(repo, log):
            result = upkeep.monitor(repo)
            _report(result, format)
            if format == Format.TEXT and not (result.moves or log):
                print(f"No change in {result.looked_at} active task{'s' * (result.looked_at != 1)}.")
            _fail_on(result.errors)
        return
    gc.enable()
    known: Mapping[str, str] = {}
    for result in upkeep.watch(repo, webhook_port):
        if result.moves:
            _report(result, format)
        for name, error in result.errors.items():
            if known.get(name) != error:
                output.note(f"{name}: {error}")
        known = result.errors


def cleanup(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be done, and do nothing.")
    ] = False,
    legacy: Annotated[
        bool, typer.Option("--legacy", help="Also move openclaw-swarm-core's scripts to a backup.")
    ] = False,
    log: Log = False,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Remove the worktrees and branches of finished tasks. All that they held stays on a ref."""
    from delivery.operations import upkeep

    name = options.optional_task(task, task_id)
    with _logged(repo, log):
        _report_cleaned(upkeep.cleanup(repo, task_id=name, dry_run=dry_run, legacy=legacy), format, dry_run)


@contextmanager
def _logged(repo: Path | None, wanted: bool) -> Iterator[None]:
    """Cron mails whatever is printed. Only a failure to write the log is left for that."""
    if not wanted:
        yield
        return
    from delivery.operations import schedule

    printed = io.StringIO()
    try:
        with redirect_stdout(printed):
            yield
    except (DeliveryError, OSError) as error:
        printed.write(f"error: {output.one_line(error)}\n")
        raise typer.Exit(1) from None
    finally:
        if printed.getvalue():
            schedule.log(repo, printed.getvalue().splitlines())


def _report_cleaned(cleaned: "Cleaned", format: Format, dry_run: bool) -> None:
    if format == Format.JSON:
        output.as_json(cleaned)
    elif not cleaned.removals:
        print("Nothing to clean up.")
    else:
        for each in cleaned.removals:
            place = "in" if each.removes in ("file", "channel") else "on"
            output.say(
                f"{each.task_id or 'legacy'}: remove {each.removes} {each.name}; kept {place} {each.kept_on}"
            )
        if dry_run:
            output.note("This was a dry run; nothing was removed.")
    _fail_on(cleaned.errors)


def _report(result: "Pass", format: Format) -> None:
    if format == Format.JSON:
        moves = [{"id": name, "old_status": old, "status": new} for name, old, new in result.moves]
        output.as_json({"looked_at": result.looked_at, "changes": moves, "errors": result.errors})
    else:
        for name, old, new in result.moves:
            output.say(f"{name}: {old} -> {new}")


def _fail_on(errors: Mapping[str, str]) -> None:
    if errors:
        raise DeliveryError(" ".join(f"{name}: {error}" for name, error in errors.items()))
