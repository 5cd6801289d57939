"""The `undo` and `conversations` commands."""

import time
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from delivery.cli import output, views
from delivery.cli.direct import SessionKey
from delivery.cli.direct_views import show_files, undo_command
from delivery.cli.options import Format, FormatOption
from delivery.core.errors import UsageError


class Action(StrEnum):
    LIST = "list"
    SHOW = "show"
    STOP = "stop"
    RENAME = "rename"
    DELETE = "delete"


def undo(
    point: Annotated[
        str | None, typer.Argument(metavar="POINT", help="A restore point; by default the latest run's.")
    ] = None,
    workdir: Annotated[Path | None, typer.Option(help="The folder; by default the one you are in.")] = None,
    redo: Annotated[bool, typer.Option("--redo", help="Take back the latest undo.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Also take back later edits that overlap.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Only list the restore points.")] = False,
    source_session_key: SessionKey = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Take back what `exec` or `teams` changed, and keep your own edits."""
    from delivery.operations import limits, undoing

    limited = limits.from_chat(source_session_key)
    if (point is not None) + redo + listing > 1:
        raise UsageError("POINT, --redo and --list don't go together.", "Give one of them.")
    if listing:
        points = undoing.restore_points(workdir, limited=limited)
        rows = [(p.id, _when(p.at), "undone" if p.undone else "", p.label) for p in points]
        return output.as_json(points) if format == Format.JSON else _table(rows, "No restore points here.")
    undone = undoing.undo(workdir, point, redo=redo, force=force, limited=limited)
    if format == Format.JSON:
        return output.as_json(undone)
    output.pairs({"took back": undone.label})
    show_files(undone.files)
    return output.pairs({"to bring it back": undo_command(undone.restore_point, undone.workdir)})


def conversations(
    action: Annotated[Action, typer.Argument(help="What to do.")] = Action.LIST,
    name: Annotated[str | None, typer.Argument(help="The conversation.", show_default=False)] = None,
    title: Annotated[
        str | None, typer.Argument(help="Its new title, for rename.", show_default=False)
    ] = None,
    source_session_key: SessionKey = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List the conversations of plan, exec and teams; or show, stop, rename or delete one."""
    from delivery.operations import conversations as records
    from delivery.operations import limits

    limited = limits.from_chat(source_session_key)
    if (name is None) != (action == Action.LIST) or (title is None) == (action == Action.RENAME):
        rest = {Action.LIST: "", Action.RENAME: " NAME TITLE"}.get(action, " NAME")
        raise UsageError(f"Type: delivery conversations {action}{rest}")
    if name is None:
        found = records.listed(limited=limited)
        rows = [(c.name, c.status, _when(c.updated_at), c.driver, c.workdir, c.title) for c in found]
        return output.as_json(found) if format == Format.JSON else _table(rows, "No conversations yet.")
    if action == Action.SHOW:
        return _show(name, format, limited=limited)
    summary = records.summary(name, limited=limited)
    if action == Action.STOP:
        summary = records.stop(name, limited=limited)
    elif action == Action.RENAME:
        summary = records.rename(name, title or "", limited=limited)
    else:
        records.delete(name, limited=limited)
    said = {Action.STOP: summary.status, Action.RENAME: summary.title}.get(action, "deleted")
    return output.as_json(summary) if format == Format.JSON else output.pairs({name: said})


def _show(name: str, format: Format, *, limited: bool) -> None:
    from delivery.operations import conversations as records

    summary = records.summary(name, limited=limited)
    entries = records.entries(name, limited=limited)
    if format == Format.JSON:
        return output.as_json({**vars(summary), "events": list(map(records.as_record, entries))})
    for entry in entries:
        if isinstance(entry, records.Asked):
            output.say(f"== {_when(entry.at)} {entry.mode} with {entry.driver}")
            output.say("\n".join(f"> {line}" for line in entry.task.splitlines()))
        elif isinstance(entry, records.Ended):
            output.say("\n".join(filter(None, (entry.text, entry.error and f"error: {entry.error}"))))
            if entry.files:
                show_files(entry.files)
            output.say("")
    return output.pairs({"status": summary.status, "workdir": summary.workdir, "log": summary.log_path})


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def _table(rows: Sequence[Sequence[str]], empty: str) -> None:
    views.grid(rows) if rows else output.say(empty)
