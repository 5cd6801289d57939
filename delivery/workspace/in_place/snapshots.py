"""A folder's files at one moment, byte for byte, in a git directory of our own.

The user's repository, if there is one, is only asked which files matter. Its index, objects and refs stay as
they are, and none of its filters or hooks runs.
"""

import os
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from delivery.workspace.files import write_private
from delivery.workspace.git import Git
from delivery.workspace.in_place.survey import Survey, survey
from delivery.workspace.sandbox.routes import within

_LARGEST_FILE = 100 << 20
# Files and bytes. Beside a repository's own files, the rest is mostly build output.
_ROOM_FOR_IGNORED = (5_000, 50 << 20)
_ROOM_WITHOUT_GIT = (50_000, 500 << 20)
_VERBATIM = "* -text -filter -ident -working-tree-encoding\n"
_CONFIG = "[core]\nrepositoryFormatVersion = 0\nfileMode = true\nprotectNTFS = false\ncompression = 1\n"


@dataclass
class Snapshot:
    tree: str
    private: dict[str, int]  # the modes of files that others may not read, which git would forget
    unsaved: dict[str, list[int]]  # what did not fit, by size and time
    skipped: list[str]  # folders of packages and caches


class Blob(NamedTuple):
    mode: str
    id: str


class Difference(NamedTuple):
    old: Blob | None
    new: Blob | None


class Snapshots:
    """One user at a time: the caller holds the folder's lock."""

    def __init__(self, workdir: Path, folder: Path) -> None:
        self.workdir, self.folder = workdir, folder
        own = {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(workdir), "GIT_INDEX_FILE": str(folder / "index")}
        # Git runs in the workdir, outside the sandbox, straight after the agent.
        safe = [
            each
            for each in os.get_exec_path()
            if each[:1] == "/" and not within(Path(each).resolve(), workdir)
        ]
        self._theirs = Git(workdir, {"PATH": os.pathsep.join(safe)})
        self.git = Git(
            workdir, {**self._theirs.env, **own, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        )
        if not (folder / "HEAD").exists():
            for name in ("objects", "refs"):
                (folder / name).mkdir(parents=True, exist_ok=True)
            write_private(folder / "info/attributes", _VERBATIM)
            write_private(folder / "config", _CONFIG)
            write_private(folder / "HEAD", "ref: refs/heads/none\n")
        (folder / "index.lock").unlink(missing_ok=True)

    def look(self, like: Snapshot | None = None) -> tuple[Survey, set[str]]:
        """The folder now, and the files to save whatever room they take."""
        wanted = set(self.names(like.tree)) if like else set()
        theirs = self._theirs
        tracked = (theirs.ask("ls-files", "-z", "--cached") or "").split("\0")[:-1]
        others = (theirs.ask("ls-files", "-z", "--others", "--exclude-standard") or "").split("\0")[:-1]
        wanted.update(tracked)
        return survey(self.workdir, keep=wanted, skip=like.skipped if like else ()), wanted.union(others)

    def take(self, found: Survey, wanted: Collection[str], like: Snapshot | None = None) -> Snapshot:
        """What `like` left unsaved stays so, or it would pass for a new file."""
        details = {}
        for name, entry in found.files.items():
            with suppress(OSError):
                details[name] = entry.stat(follow_symlinks=False)
        saved = self._fitting(details, wanted, like.unsaved if like else ())
        if gone := set(self.git.names("ls-files", "-z")) - saved:
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=_listed(gone))
        # Below the threshold each file would be an object file of its own, which takes four times as long.
        packing = ("-c", "core.bigFileThreshold=1") if not (self.folder / "index").exists() else ()
        self.git(
            *packing, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=_listed(saved)
        )
        modes = {name: details[name].st_mode for name in saved}
        return Snapshot(
            self.git("write-tree"),
            {
                name: stat.S_IMODE(mode)
                for name, mode in modes.items()
                if stat.S_ISREG(mode) and ~mode & 0o044
            },
            {name: [each.st_size, each.st_mtime_ns] for name, each in details.items() if name not in saved},
            found.skipped,
        )

    def names(self, tree: str) -> list[str]:
        return self.git.names("ls-tree", "-r", "-z", "--name-only", tree)

    def between(self, old: str, new: str) -> dict[str, Difference]:
        fields = self.git.names("diff-tree", "-r", "-z", "--no-renames", old, new) if old != new else []
        found = {}
        for header, name in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = header[1:].split()
            sides = (Blob(old_mode, old_id), Blob(new_mode, new_id))
            found[name] = Difference(*(side if int(side.mode) else None for side in sides))
        return found

    def _fitting(
        self, details: dict[str, os.stat_result], wanted: Collection[str], out: Collection[str]
    ) -> set[str]:
        files, room = _ROOM_FOR_IGNORED if wanted else _ROOM_WITHOUT_GIT
        me = os.geteuid()

        def is_readable(name: str, each: os.stat_result) -> bool:
            plainly = stat.S_ISLNK(each.st_mode) or (each.st_uid == me and each.st_mode & stat.S_IRUSR)
            return bool(plainly) or os.access(f"{self.workdir}/{name}", os.R_OK)

        fit = {
            name
            for name, each in details.items()
            if name not in out and each.st_size <= _LARGEST_FILE and is_readable(name, each)
        }
        saved = fit.intersection(wanted)
        # An ignored file near the top, such as .env, is the likeliest to be somebody's work.
        for name in sorted(fit - saved, key=lambda name: (name.count("/"), details[name].st_size, name)):
            if files and (size := details[name].st_size) <= room:
                saved.add(name)
                files, room = files - 1, room - size
        return saved


def _listed(names: Iterable[str]) -> str:
    return "".join(f"{name}\0" for name in sorted(names))
