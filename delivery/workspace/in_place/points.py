"""A folder's restore points: its files before and after each run, and each undo."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.workspace.files import is_locked, locked, write_private
from delivery.workspace.in_place.snapshots import Snapshot, Snapshots

_KEPT = 100
_LOOKER_SECONDS = 0.1  # `is_locked` holds the lock for an instant


@dataclass
class Point:
    number: int
    label: str
    at: float
    before: Snapshot
    after: Snapshot | None = None  # None while it runs, or if its process was killed
    undoes: int | None = None  # set if this is an undo, or the undo of one


class Points:
    def __init__(self, workdir: Path, state: Path) -> None:
        self.workdir = workdir
        self._folder = state / "restore" / hashlib.sha256(bytes(workdir)).hexdigest()[:16]

    @contextmanager
    def held(self) -> Iterator[Snapshots]:
        """Two writers in one folder could not be told apart, nor undone apart."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self._folder / "lock", timeout=_LOOKER_SECONDS))
                write_private(self._folder / "workdir", str(self.workdir))
                busy = next(self._busy_relatives(), None)
            except BlockingIOError:
                busy = self.workdir
            if busy:
                fix = "Wait for it; `delivery conversations` shows it. For work in parallel, use `delivery spawn`."
                raise DeliveryError(f"Another run is changing files in {busy}.", fix)
            yield Snapshots(self.workdir, self._folder / "git")

    def all(self) -> list[Point]:
        """Oldest first."""
        points = []
        for number in self._numbers():
            fields = json.loads(self._file(number).read_bytes())
            after = fields["after"] and Snapshot(**fields["after"])
            points.append(Point(**{**fields, "before": Snapshot(**fields["before"]), "after": after}))
        return points

    def begin(self, label: str, before: Snapshot, undoes: int | None = None) -> Point:
        point = Point(max(self._numbers(), default=0) + 1, label, time.time(), before, undoes=undoes)
        self._save(point)
        return point

    def finish(self, point: Point, after: Snapshot, snapshots: Snapshots) -> bool:
        """False if there is nothing to undo, and so no point any more."""
        if after.tree == point.before.tree and point.undoes is None:
            self._drop(point.number)
            return False
        point.after = after
        self._save(point)
        for number in self._numbers()[:-_KEPT]:
            self._drop(number)
        if point.number % _KEPT == 0:
            snapshots.git.run("repack", "-a", "-d", "-q")  # not gc, which would move our refs into one file
            snapshots.git.run("prune")
        return True

    def _busy_relatives(self) -> Iterator[Path]:
        for file in self._folder.parent.glob("*/workdir"):
            other = Path(os.fsdecode(file.read_bytes()))
            if (other in self.workdir.parents or self.workdir in other.parents) and is_locked(
                file.with_name("lock")
            ):
                yield other

    def _save(self, point: Point) -> None:
        for ref, snapshot in zip(self._refs(point.number), (point.before, point.after), strict=True):
            if snapshot:
                write_private(ref, f"{snapshot.tree}\n")
        write_private(self._file(point.number), json.dumps(asdict(point)))

    def _drop(self, number: int) -> None:
        for file in (self._file(number), *self._refs(number)):
            file.unlink(missing_ok=True)

    def _numbers(self) -> list[int]:
        return sorted(int(file.stem) for file in self._folder.glob("[0-9]*.json"))

    def _file(self, number: int) -> Path:
        return self._folder / f"{number}.json"

    def _refs(self, number: int) -> list[Path]:
        return [self._folder / f"git/refs/points/{number}-{side}" for side in ("before", "after")]
