"""Folders of ours in a host: the skills, and the plugin."""

import hashlib
import os
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from delivery.hosts.document import write_through
from delivery.hosts.host import Condition, Part

_STAMP = ".installed-by-delivery"  # a digest of what we wrote, which tells an older version from an edit


@dataclass(frozen=True)
class Folder:
    what: str
    path: Path
    files: Mapping[str, bytes]

    def condition(self) -> Condition:
        if not os.path.lexists(self.path):
            return Condition.MISSING
        return Condition.OK if files_in(self.path) == self.files else Condition.DIFFERS

    def install(self) -> Path | None:
        kept = self._set_aside() if os.path.lexists(self.path) and not self._is_unedited() else None
        for name in files_in(self.path).keys() - self.files.keys():
            (self.path / name).unlink()
        for name, content in {**self.files, _STAMP: _digest(self.files)}.items():
            write_through(self.path / name, content, new_mode=0o644)
        return kept

    def is_ours(self) -> bool:
        return (self.path / _STAMP).is_file() or self.condition() == Condition.OK

    def remove(self) -> Path | None:
        if not self._is_unedited():
            return self._set_aside()
        if self.path.is_symlink():
            self.path.unlink()
        else:
            shutil.rmtree(self.path)
        return None

    def _is_unedited(self) -> bool:
        found, stamp = files_in(self.path), self.path / _STAMP
        return found == self.files or (stamp.is_file() and stamp.read_bytes() == _digest(found))

    def _set_aside(self) -> Path:
        backup = backup_name(self.path)
        if (
            self.path.is_symlink() and self.path.is_dir()
        ):  # copied, so that the rename can't reach the original
            shutil.copytree(self.path, backup, symlinks=True)
            self.path.unlink()
        else:
            self.path.rename(backup)
        # Hosts load every SKILL.md below their folder, whatever the folders between are called.
        for skill in list(backup.rglob("SKILL.md")):
            skill.rename(skill.with_suffix(".md.bak"))
        return backup


def backup_name(path: Path) -> Path:
    while os.path.lexists(backup := Path(f"{path}.bak.{time.strftime('%Y%m%d%H%M%S')}")):
        time.sleep(0.2)
    return backup


def skills(target: Path) -> list[Part]:
    package = Path(__file__).parents[1]
    source = package / "skills" if (package / "skills").is_dir() else package.parent / "skills"  # a checkout
    found = sorted(skill.parent for skill in source.glob("*/SKILL.md"))
    return [Folder(f"skill {folder.name}", target / folder.name, files_in(folder)) for folder in found]


def files_in(folder: Path) -> dict[str, bytes]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != _STAMP)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def _digest(files: Mapping[str, bytes]) -> bytes:
    return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest().encode()
