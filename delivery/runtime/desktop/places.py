"""The desktop's files. They are the user's and not a repository's, as the real screen is. No sandbox sees them."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from delivery.runtime.direct.places import state_folder
from delivery.runtime.project import Project
from delivery.store import halts


def folder(env: Mapping[str, str] = os.environ) -> Path:
    (found := state_folder(env) / "desktop").mkdir(0o700, exist_ok=True)
    return found


def database(project: Project | None) -> Path:
    if project is None:
        return folder() / "history.db"
    if not project.database.exists():
        project.prepare()
    return project.database


def name_for(project: Project | None, task_id: str = "") -> str:
    return hashlib.sha256(os.fsencode(f"{project.root if project else ''}\0{task_id}")).hexdigest()[:24]


def note_stop(project: Project) -> None:
    """So that it also halts the desktops that belong to no repository."""
    with suppress(OSError):
        (folder() / f"{name_for(project)}.stop").symlink_to(project.database)


def stopped(project: Project | None) -> Path | None:
    """The repository whose `delivery stop` is in force here."""
    databases = [project.database] if project else [link.readlink() for link in folder().glob("*.stop")]
    return next((each.parents[1] for each in databases if halts.current(each)), None)
