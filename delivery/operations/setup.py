"""Getting a repository ready."""

import os
from dataclasses import dataclass
from pathlib import Path

from delivery.operations.suggestions import suggest
from delivery.runtime import project, settings_sources
from delivery.runtime.project import Project
from delivery.store import schema

_HEADER = "# Settings for delivery in this repository, as key=value lines. Remove a # to use a line.\n"


@dataclass(frozen=True)
class Initialised:
    database: str
    settings: str
    check_command: str
    suggested: dict[str, str]


def init(repo: Path | None) -> Initialised:
    """Create the database and a settings file, where they are missing."""
    where = project.find(repo)
    settings = settings_sources.load(where, os.environ)
    prepare(where)
    suggested = {} if settings.check_command else suggest(where.root)
    return Initialised(
        str(where.database), str(where.state / settings_sources.FILE), settings.check_command, suggested
    )


def prepare(where: Project) -> None:
    schema.version_of(where.database)  # a newer one is refused before anything is written
    where.prepare()
    schema.ensure_current(where.database)
    file = where.state / settings_sources.FILE
    if not os.path.lexists(file):
        lines = {"setup_command": "", "check_command": "", **suggest(where.root), "max_attempts": "3"}
        file.write_text(
            _HEADER + "".join(f"# {key}={value}\n" for key, value in lines.items()), encoding="utf-8"
        )
