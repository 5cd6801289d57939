"""What a run did to its folder: the restore point before it, and the files that differ afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from delivery.runtime.direct.entries import FileChange
from delivery.workspace.in_place import guard
from delivery.workspace.in_place.points import Points
from delivery.workspace.in_place.snapshots import Snapshot, Snapshots


@dataclass
class Changes:
    controls: list[str]  # as they were before the run
    notes: list[str] = field(default_factory=list)
    files: tuple[FileChange, ...] = ()  # these two are set once the run is over
    restore_point: str | None = None


@contextmanager
def tracked(workdir: Path, state: Path, label: str, *, confined: bool) -> Iterator[Changes]:
    points = Points(workdir, state)
    with points.held() as snapshots:
        found, wanted = snapshots.look()
        before = snapshots.take(found, wanted)
        point, changes = points.begin(label, before), Changes(found.controls)
        # Ignored files that don't fit are mostly build output, and not worth a warning on every run.
        if left_out := sorted(before.unsaved.keys() & wanted if wanted else before.unsaved):
            more = f" and {len(left_out) - 1} more" if left_out[1:] else ""
            changes.notes.append(f"The restore point has no room for {left_out[0]}{more}.")
        try:
            yield changes
        finally:
            found, wanted = snapshots.look(before)
            if confined and (renamed := guard.disarm(workdir, found.controls, changes.controls)):
                changes.notes += [
                    f"{old} appeared during the run, and could make git or delivery run commands. It is now {new}."
                    for old, new in renamed.items()
                ]
                found, wanted = snapshots.look(before)
            after = snapshots.take(found, wanted, before)
            changes.files = differences(snapshots, before, after)
            changes.restore_point = str(point.number) if points.finish(point, after, snapshots) else None


def differences(snapshots: Snapshots, before: Snapshot, after: Snapshot) -> tuple[FileChange, ...]:
    files = {}
    for name in before.unsaved.keys() | after.unsaved.keys():
        was, now = before.unsaved.get(name), after.unsaved.get(name)
        if was != now:
            files[name] = FileChange(name, _word(was, now), restorable=False)
    for name, (old, new) in snapshots.between(before.tree, after.tree).items():
        files[name] = FileChange(name, _word(old, new or after.unsaved.get(name)))
    return tuple(files[name] for name in sorted(files))


def _word(old: object, new: object) -> str:
    return "modified" if old and new else "added" if new else "deleted"
