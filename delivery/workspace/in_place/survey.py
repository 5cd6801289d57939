"""One walk over a folder: its files, and the places from which git or delivery would run commands."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from delivery.workspace.sandbox.routes import entries

CONTROLS = (".git", ".openclaw")
# Installed packages and caches: large, and made again by a command.
_MADE_NAMES = ("node_modules", "__pycache__")
_MADE_MARKS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})


@dataclass
class Survey:
    """Names are relative to the folder."""

    files: dict[str, os.DirEntry[str]] = field(default_factory=dict)  # plain files and symlinks
    controls: list[str] = field(default_factory=list)  # also bare repositories, each by its HEAD
    skipped: list[str] = field(default_factory=list)


def survey(root: Path, *, keep: Collection[str] = (), skip: Collection[str] = ()) -> Survey:
    """Folders that hold a file in `keep` are entered whatever they look like, and those in `skip` never."""
    found, kept, skip, waiting = Survey(), _folders_of(keep), set(skip), [""]
    while waiting:
        folder = waiting.pop()
        listed = entries(root / folder)
        names = {entry.name for entry in listed}
        if folder and folder not in kept and names & _MADE_MARKS:
            found.skipped.append(folder)
            continue
        if "HEAD" in names and ("commondir" in names or names >= {"objects", "refs"}):
            found.controls.append(f"{folder}HEAD")
        for entry in listed:
            name = folder + entry.name
            with suppress(OSError):
                if entry.name.lower() in CONTROLS:
                    found.controls.append(name)
                elif entry.is_symlink() or entry.is_file():
                    found.files[name] = entry
                elif f"{name}/" in skip or (entry.name in _MADE_NAMES and f"{name}/" not in kept):
                    found.skipped.append(f"{name}/")
                elif entry.is_dir():
                    waiting.append(f"{name}/")
    return found


def _folders_of(names: Collection[str]) -> set[str]:
    folders: set[str] = set()
    for name in names:
        while (name := name.rpartition("/")[0]) and f"{name}/" not in folders:
            folders.add(f"{name}/")
    return folders
