"""Taking back a direct run, or an undo."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.operations import limits
from delivery.runtime.direct.changes import differences
from delivery.runtime.direct.entries import FileChange
from delivery.runtime.direct.places import state_folder
from delivery.workspace.in_place.points import Point, Points
from delivery.workspace.in_place.reverting import revert


@dataclass(frozen=True)
class RestorePoint:
    id: str
    label: str
    at: float
    undone: bool


@dataclass(frozen=True)
class Undone:
    label: str
    workdir: str
    files: tuple[FileChange, ...]
    restore_point: str  # undoing this brings everything back


def restore_points(workdir: Path | None, *, limited: bool) -> list[RestorePoint]:
    """Latest first."""
    points = _points(workdir, limited).all()
    undone = _undone(points)
    return [RestorePoint(str(p.number), p.label, p.at, p.number in undone) for p in reversed(points)]


def undo(
    workdir: Path | None, point: str | None = None, *, redo: bool = False, force: bool = False, limited: bool
) -> Undone:
    """By default the latest run that still stands; with `redo`, the latest undo."""
    points = _points(workdir, limited)
    with points.held() as snapshots:
        chosen = _choose(points.all(), point, redo=redo, where=points.workdir)
        label = f"undo of {chosen.number} ({chosen.label})"
        done = revert(points, snapshots, chosen, label, force=force)
        files = differences(snapshots, done.before, done.after or done.before)
    return Undone(chosen.label, str(points.workdir), files, str(done.number))


def _points(workdir: Path | None, limited: bool) -> Points:
    """Those of the nearest folder that has any, so that `undo` works from deeper in a project too."""
    start, state = (
        limits.require_allowed(workdir) if limited else limits.resolved(workdir),
        state_folder(os.environ),
    )
    if not start.is_dir():
        raise DeliveryError(f"There is no folder {start}.", "Check --workdir.")
    folders = (start,) if workdir else (start, *start.parents)
    found = next((folder for folder in folders if Points(folder, state).all()), start)
    return Points(limits.require_allowed(found) if limited else found, state)


def _undone(points: Sequence[Point]) -> set[int]:
    undone: set[int] = set()
    for point in reversed(points):
        if point.undoes and point.after and point.number not in undone:
            undone.add(point.undoes)
    return undone


def _choose(points: Sequence[Point], number: str | None, *, redo: bool, where: Path) -> Point:
    undone, runs = _undone(points), {point.number for point in points if point.undoes is None}
    if number is not None:
        fitting, cause = (
            [p for p in points if str(p.number) == number],
            f"There is no restore point {number!r}",
        )
    elif redo:
        fitting = [p for p in points if p.undoes in runs and p.number not in undone]
        cause = "There is nothing to redo"
    else:
        fitting, cause = [p for p in points if p.number in runs - undone], "There is nothing to undo"
    if not fitting:
        raise DeliveryError(f"{cause} in {where}.", "`delivery undo --list` shows the restore points.")
    if fitting[-1].number in undone:
        raise DeliveryError(
            f"Restore point {number} is undone already.", "`delivery undo --redo` reverses that."
        )
    return fitting[-1]
