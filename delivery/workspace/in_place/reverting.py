"""Taking back what happened between a restore point's two snapshots, around whatever came after."""

import os
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.workspace.in_place.points import Point, Points
from delivery.workspace.in_place.snapshots import Blob, Snapshot, Snapshots

_PLAIN_FILES = ("100644", "100755")
_MOST_NAMED = 10


def revert(points: Points, snapshots: Snapshots, point: Point, label: str, *, force: bool) -> Point:
    """All or nothing. The files as they were just before are a restore point of their own."""
    found, wanted = snapshots.look(point.before)
    wanted.update(snapshots.names(point.after.tree) if point.after else ())
    now = snapshots.take(found, wanted, point.before)
    targets, clashes = _targets(snapshots, point, now)
    if point.after is None and targets and not force:
        cause = f"That run was killed, so its changes can't be told from later ones to {_some(targets)}."
        raise DeliveryError(cause, "`delivery undo --force` takes back both, and can itself be undone.")
    if clashes and not force:
        cause = f"Later edits to {_some(clashes)} overlap with what would be taken back. Nothing was changed."
        raise DeliveryError(cause, "`delivery undo --force` takes back those too, and can itself be undone.")
    if blockers := set(_in_the_way(snapshots.workdir, targets, now)):
        raise DeliveryError(f"Undoing would overwrite {_some(blockers)}.", "Move that away, and try again.")
    undo = points.begin(label, now, undoes=point.number)
    _write(snapshots, targets, {**point.before.private, **now.private})
    found, wanted = snapshots.look(now)
    points.finish(undo, snapshots.take(found, wanted.union(targets), now), snapshots)
    return undo


def _targets(snapshots: Snapshots, point: Point, now: Snapshot) -> tuple[dict[str, Blob | None], list[str]]:
    """What each file is to become, and the files where that would drop a later edit."""
    after = point.after or now
    since = snapshots.between(after.tree, now.tree)
    targets, clashes = {}, []
    for name, (old, new) in snapshots.between(point.before.tree, after.tree).items():
        current = since[name].new if name in since else new
        target = old if current in (old, new) else _merged(snapshots, current, new, old)
        if target is None and current not in (old, new):
            clashes.append(name)
        if (target or old) != current:
            targets[name] = target or old
    return targets, clashes


def _merged(snapshots: Snapshots, current: Blob | None, base: Blob | None, old: Blob | None) -> Blob | None:
    if not (current and base and old and all(blob.mode in _PLAIN_FILES for blob in (current, base, old))):
        return None
    with tempfile.TemporaryDirectory(dir=snapshots.folder) as folder:
        files = [Path(folder, name) for name in ("current", "base", "old")]
        for file, blob in zip(files, (current, base, old), strict=True):
            file.write_bytes(os.fsencode(snapshots.git.run("cat-file", "blob", blob.id).out))
        if snapshots.git.run("merge-file", "--quiet", *files).code:
            return None
        mode = old.mode if current.mode == base.mode else current.mode
        return Blob(mode, snapshots.git("hash-object", "-w", "--no-filters", files[0]))


def _in_the_way(workdir: Path, targets: Mapping[str, Blob | None], now: Snapshot) -> Iterator[str]:
    """What writing would destroy although the undo is not about it, or has no copy of it."""
    leaving = {name for name, blob in targets.items() if blob is None}
    for name in targets.keys() - leaving:
        path = workdir / name
        if name in now.unsaved:
            yield name
        above = [str(folder) for folder in Path(name).parents[:-1]]
        if blocking := [each for each in above if _is_file(workdir / each)]:
            yield from {blocking[-1]} - leaving
        elif path.is_dir() and not path.is_symlink():
            yield from {
                str(each.relative_to(workdir)) for each in path.rglob("*") if _is_file(each)
            } - leaving


def _is_file(path: Path) -> bool:
    return path.is_symlink() or (path.exists() and not path.is_dir())


def _write(snapshots: Snapshots, targets: Mapping[str, Blob | None], private: Mapping[str, int]) -> None:
    workdir = snapshots.workdir
    for name in [name for name, blob in targets.items() if blob is None]:
        (workdir / name).unlink(missing_ok=True)
        with suppress(OSError):  # up to the first folder that holds something else
            for folder in Path(name).parents[:-1]:
                (workdir / folder).rmdir()
    blobs = {name: blob for name, blob in targets.items() if blob}
    with tempfile.TemporaryDirectory(dir=snapshots.folder) as scratch:
        git = snapshots.git.at(workdir, GIT_INDEX_FILE=f"{scratch}/index")
        listing = "".join(f"{blob.mode} {blob.id}\t{name}\0" for name, blob in blobs.items())
        git("update-index", "-z", "--index-info", stdin=listing)
        git("checkout-index", "--all", "--force")
    for name, blob in blobs.items():
        if name in private and blob.mode in _PLAIN_FILES:
            (workdir / name).chmod(private[name] & ~0o100 | (0o100 if blob.mode == "100755" else 0))


def _some(names: Collection[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(sorted(names)[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
