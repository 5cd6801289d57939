"""Cron entries that keep a repository's tasks going, and the log that they write."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.operations import setup
from delivery.runtime import environment, project, settings_sources
from delivery.store.times import timestamp
from delivery.workspace import crontab
from delivery.workspace.files import locked

_LOG = "cron.log"
_LARGEST_LOG = 1 << 19


@dataclass(frozen=True)
class Scheduled:
    entries: list[str]  # that are now in the crontab, or were taken out of it
    changed: bool
    notes: list[str] = field(default_factory=list)


def entries(repo: Path | None, minutes: int) -> list[str]:
    """The lines for this repository. They hold no token or setting: each task has its own environment."""
    root = project.find(repo).root
    tools = [os.path.abspath(found) for name in ("git", "tmux", "bwrap") if (found := shutil.which(name))]  # noqa: PTH100
    path = os.pathsep.join(dict.fromkeys([*(str(Path(tool).parent) for tool in tools), "/usr/bin", "/bin"]))
    variables = f"HOME={crontab.quote(str(settings_sources.home_of(os.environ)))} PATH={crontab.quote(path)}"
    program = " ".join(map(crontab.quote, environment.lasting_command()))
    # Quiet while the repository is away, as on a disk that is not mounted.
    start = f"cd {crontab.quote(str(root))} 2>/dev/null && {variables} {program}"
    times = {"monitor": f"*/{minutes} * * * *", "cleanup": "17 4 * * *"}
    commands = {name: f"{start} {name} --log {_mark(root)}" for name in times}
    if any(len(os.fsencode(command)) > crontab.LONGEST_COMMAND for command in commands.values()):
        cause = f"The entry would be longer than the {crontab.LONGEST_COMMAND} bytes that cron takes."
        raise DeliveryError(cause, "Move the repository to a shorter path.")
    return [f"{times[name]} {command}" for name, command in commands.items()]


def install(repo: Path | None, minutes: int) -> Scheduled:
    where, lines = project.find(repo), entries(repo, minutes)
    settings_sources.load(where, os.environ)  # a broken line is better heard of now
    changed = _replace(where.root, lines) != lines
    setup.prepare(where)
    note = "No cron daemon seems to be running, so nothing will run these. Start it, as with `sudo service cron start`."
    return Scheduled(lines, changed, [note] * crontab.daemon_is_missing())


def remove(repo: Path | None) -> Scheduled:
    """Also for a repository that has been moved or deleted, by its old path."""
    try:
        root = project.find(repo).root
    except DeliveryError:
        if repo is None:
            raise
        root = repo.expanduser().resolve()
    removed = _replace(root, [])
    return Scheduled(removed, bool(removed))


def log(repo: Path | None, lines: Sequence[str]) -> None:
    """Append to the repository's cron log. It and the one before it stay near half a megabyte each."""
    where = project.find(repo)
    where.prepare()
    file, now = where.state / _LOG, timestamp()
    with locked(where.state / "cron.lock"):
        if file.exists() and file.stat().st_size > _LARGEST_LOG:
            file.replace(file.with_name(f"{_LOG}.1"))
        with file.open("a", encoding="utf-8", errors="replace") as out:
            out.writelines(f"{now} {line}\n" for line in lines)


def _replace(root: Path, lines: list[str]) -> list[str]:
    """Put these where the repository's entries were, and return those."""
    # The crontab is replaced whole, so two repositories must take turns.
    with locked(settings_sources.home_of(os.environ) / ".openclaw/schedule.lock"):
        table = crontab.read()
        old = [line for line in table if line.rstrip().endswith(_mark(root))]
        others = [line for line in table if line not in old]
        place = table.index(old[0]) if old else len(table)
        if old != lines:
            crontab.write([*others[:place], *lines, *others[place:]])
    return old


def _mark(root: Path) -> str:
    return f"# delivery-schedule {hashlib.sha256(bytes(root)).hexdigest()[:12]}"
