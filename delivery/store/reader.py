"""Reading without the ORM, whose import takes five times as long as all of `status`."""

import json
import sqlite3
from pathlib import Path
from typing import Any

from delivery.store import schema

Record = dict[str, Any]

_LISTS = ("gates", "after", "concerns", "reviews", "children")


def tasks(path: Path, *, task_id: str | None = None, active: bool = False) -> list[Record]:
    """Newest first."""
    where = "WHERE id = ?" if task_id else "WHERE settled = 0" if active else ""
    sql = f"SELECT * FROM task_status {where} ORDER BY created_at DESC, position DESC"
    records = query(path, sql, *([task_id] if task_id else []))
    for record in records:
        del record["position"]
        record.update({name: json.loads(record[name]) for name in _LISTS})
        record["waiting_on"] = record["waiting_on"] or None
        record.update({flag: bool(record[flag]) for flag in ("needs_person", "draft", "settled", "paused")})
    return records


def unsettled(path: Path) -> list[str]:
    """The tasks that a monitor has to look at, oldest first."""
    return [record["id"] for record in query(path, "SELECT id FROM tasks WHERE settled = 0 ORDER BY rowid")]


def waiting_to_start(path: Path) -> list[str]:
    sql = """SELECT id FROM tasks WHERE settled = 0 AND json_extract(machine, '$.due') IS NOT NULL
        AND json_extract(machine, '$.hold') IS NULL ORDER BY rowid"""
    return [record["id"] for record in query(path, sql)]


def ids(path: Path) -> list[str]:
    return [record["id"] for record in query(path, "SELECT id FROM tasks ORDER BY rowid DESC")]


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
