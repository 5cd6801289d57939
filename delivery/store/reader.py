"""Reading without the ORM, whose import takes five times as long as all of `status`."""

import json
import sqlite3
from pathlib import Path
from typing import Any

from delivery.store import schema

Record = dict[str, Any]

_NEWEST = "ORDER BY created_at DESC, position DESC"
_LINE = """id, title, status, driver, branch, attempt_count, max_attempts, pr_number, pr_url, created_at, run, settled,
    model, ci_status, updated_at, paused, needs_person, nullif(waiting_on, '') AS waiting_on, last_error_reason"""
_UNCLEANED = "settled AND coalesce(cleaned_at, '') = '' AND json_extract(machine, '$.parent') IS NULL"
_LISTS = ("gates", "after", "concerns", "reviews", "children")


def tasks(path: Path, *, task_id: str | None = None, active: bool = False) -> list[Record]:
    """Newest first."""
    where = "WHERE id = ?" if task_id else "WHERE settled = 0" if active else ""
    records = query(path, f"SELECT * FROM task_status {where} {_NEWEST}", *([task_id] if task_id else []))
    for record in records:
        del record["position"]
        record.update({name: [] if record[name] == "[]" else json.loads(record[name]) for name in _LISTS})
        record["waiting_on"] = record["waiting_on"] or None
        record.update({flag: bool(record[flag]) for flag in ("needs_person", "draft", "settled", "paused")})
    return records


def lines(path: Path, *, active: bool, most: int = -1) -> list[Record]:
    """What a list shows of each task, without entrants and members. With `most`, the active ones come first."""
    order = _NEWEST.replace("BY", "BY settled,") if most >= 0 else _NEWEST
    where = f"WHERE parent IS NULL {'AND settled = 0' if active else ''}"
    return query(path, f"SELECT {_LINE} FROM task_status {where} {order} LIMIT ?", most)


def unsettled(path: Path, *, urgent: bool = False) -> list[str]:
    """The tasks that a monitor has to look at. `urgent` leaves out those on a hosted forge that wait for a person."""
    pressing = "AND (NOT coalesce(needs_person, 0) OR json_extract(site, '$.forge') = 'local')"
    return _ids(path, f"settled = 0 {pressing if urgent else ''}")


def waiting_to_start(path: Path) -> list[str]:
    due = "json_extract(machine, '$.due') IS NOT NULL AND json_extract(machine, '$.hold') IS NULL"
    return _ids(path, f"settled = 0 AND {due}")


def uncleaned(path: Path) -> list[str]:
    return _ids(path, _UNCLEANED)


def with_old_worktrees(path: Path, merged_before: str, abandoned_before: str) -> list[str]:
    """Not the tasks of openclaw-swarm-core, which have no site: only a person cleans those up."""
    old = "site IS NOT NULL AND completed_at < iif(status = 'merged', ?, ?)"
    return _ids(path, f"{_UNCLEANED} AND {old}", merged_before, abandoned_before)


def with_old_logs(path: Path, before: str) -> list[str]:
    cleaned = "settled AND cleaned_at IS NOT NULL AND site IS NOT NULL AND log_path IS NOT NULL"
    return _ids(path, f"{cleaned} AND completed_at < ?", before)


def ids(path: Path) -> list[str]:
    """Newest first."""
    return _ids(path, "1")[::-1]


def _ids(path: Path, condition: str, *parameters: object) -> list[str]:
    """Oldest first."""
    return [
        row["id"]
        for row in query(path, f"SELECT id FROM tasks WHERE {condition} ORDER BY rowid", *parameters)
    ]


def attempts(path: Path, task_id: str) -> list[Record]:
    return query(path, "SELECT * FROM task_attempts WHERE task_id = ? ORDER BY id", task_id)


def events(path: Path, task_id: str) -> list[Record]:
    return query(path, "SELECT * FROM task_events WHERE task_id = ? ORDER BY id", task_id)


def query(path: Path, sql: str, *parameters: object) -> list[Record]:
    if not path.exists():
        return []
    schema.ensure_current(path)
    with schema.connect(path) as connection:
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        return [dict(row) for row in connection.execute(sql, parameters)]
