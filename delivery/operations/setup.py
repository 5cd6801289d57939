"""Getting a repository ready."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from delivery.core.errors import DeliveryError, UsageError
from delivery.operations.suggestions import doubts, no_check_advice, suggest
from delivery.runtime import project, settings_sources
from delivery.runtime.project import Project
from delivery.store import schema
from delivery.workspace import text_files
from delivery.workspace.tracked import is_tracked_setting

_HEADER = "# Settings for delivery in this repository, as key=value lines. Remove a # to use a line.\n"


@dataclass(frozen=True)
class Initialised:
    database: str
    settings: str
    check_command: str
    suggested: dict[str, str]
    setup_command: str
    notes: list[str]


def init(repo: Path | None, *, setup: str | None = None, check: str | None = None) -> Initialised:
    """Create the database and a settings file, where they are missing, and save the commands given."""
    given = {
        key: value for key, value in (("setup_command", setup), ("check_command", check)) if value is not None
    }
    if not all(value.isprintable() for value in given.values()):
        raise UsageError("A command must be one line.", "Join its steps with &&, or put them in a script.")
    where = project.find(repo)
    file, settings = where.state / settings_sources.FILE, settings_sources.load(where, os.environ)
    for key, value in given.items():
        settings_sources.entry_in(f"{key}={value}", f"--{key.removesuffix('_command')}")
    if given and file.resolve() != file and is_tracked_setting(where.root, settings_sources.FILE):
        raise DeliveryError(f"{file} is a link that came with the repository.", "Remove it.")
    prepare(where)
    if given:
        _save(file, given)
        settings = settings_sources.load(where, os.environ)
    notes = doubts(settings, os.environ) + _missing_from_worktrees(where)
    if not settings.check_command:
        notes.append(f"No check_command is set. {no_check_advice(where.root)}")
    suggested = {} if settings.check_command else suggest(where.root)
    return Initialised(
        str(where.database), str(file), settings.check_command, suggested, settings.setup_command, notes
    )


def _missing_from_worktrees(where: Project) -> list[str]:
    """The usual reason for tests that pass in a checkout and fail in a task."""
    if not (
        present := [name for name in (".env", ".env.local", ".env.test") if (where.root / name).is_file()]
    ):
        return []
    from delivery.workspace import includes
    from delivery.workspace.git import Git

    git = Git(where.root, os.environ)
    names = sorted({*present} - {*git.names("ls-files", "-z", "--", *present), *includes.listed(git)})
    return [f"Tasks don't get {name}. If your tests need it, list it in {includes.LIST}." for name in names]


def _save(file: Path, values: dict[str, str]) -> None:
    """Each takes the place of the line that counts, which is the last."""
    from delivery.hosts.document import write_through

    lines = text_files.read_settings(file).removesuffix("\n").split("\n")
    for key, value in values.items():
        sets = rf"(?i)\s*(?:export\s+)?(?:conf_)?{key}\s*="
        last = max((index for index, line in enumerate(lines) if re.match(sets, line)), default=len(lines))
        lines[last : last + 1] = [f"{key}={value}"]
    write_through(file, "".join(f"{line}\n" for line in lines).encode(), new_mode=0o600)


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
