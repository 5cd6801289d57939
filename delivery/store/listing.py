"""Queries for a view that stays open: whether anything has changed, and only the tasks worth showing."""

import json
import sqlite3
from pathlib import Path

from delivery.store.reader import Record, query

# An abandoned task wants a person until it is retried or cleaned up, unless a person ended it.
_NEEDS_YOU = """coalesce(iif(settled, status = 'abandoned' AND cleaned_at IS NULL AND run IS NULL
    AND coalesce(last_error_code, 'killed') NOT IN ('killed', 'pr_closed'), needs_person), 0)"""
_COLUMNS = f"""id, coalesce(title, substr(prompt_text, 1, 72), id) AS title, status, driver, model, attempt_count,
    max_attempts, cost_usd, waiting_on, last_error_reason, pr_number, pr_url, forge, head_commit, gates, run,
    log_path, created_at, completed_at, cleaned_at, settled, paused, needs_person, {_NEEDS_YOU} AS needs_you"""
_SHOWN = f"SELECT {_COLUMNS} FROM task_status WHERE parent IS NULL AND"
# The + keeps SQLite to the indexes on settled and status, which find these few.
_OPEN = "FROM task_status WHERE +parent IS NULL AND (settled = 0 OR status = 'abandoned')"


class Changes:
    """`version` differs after any process has committed. It costs microseconds, and never waits."""

    def __init__(self, path: Path) -> None:
        self._path, self._inode = path, 0
        self._connection: sqlite3.Connection | None = None

    def version(self) -> object:
        try:
            inode = self._path.stat().st_ino
            if self._connection is None or inode != self._inode:
                self.close()
                address = f"{self._path.as_uri()}?mode=rw"
                self._connection = sqlite3.connect(address, timeout=0, check_same_thread=False, uri=True)
                self._inode = inode
            return inode, self._connection.execute("PRAGMA data_version").fetchone()[0]
        except (OSError, sqlite3.Error):
            return None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def open_tasks(path: Path) -> list[Record]:
    """Those that are active, or need a person."""
    return _lines(path, f"SELECT {_COLUMNS} {_OPEN} AND (NOT settled OR {_NEEDS_YOU})")


def finished(path: Path, words: str, limit: int) -> list[Record]:
    """The latest of the rest whose id, title, driver or state has `words` in it."""
    text = "lower(id || ' ' || coalesce(title, '') || ' ' || coalesce(driver, '') || ' ' || status)"
    order = "ORDER BY completed_at DESC, position DESC LIMIT ?"
    sql = f"{_SHOWN} settled = 1 AND NOT {_NEEDS_YOU} AND instr({text}, lower(?)) {order}"
    return _lines(path, sql, words, limit)


def one(path: Path, task_id: str) -> Record:
    return _lines(path, f"SELECT {_COLUMNS} FROM task_status WHERE id = ?", task_id)[0]


def counts(path: Path) -> Record:
    sql = f"""SELECT (SELECT count(*) FROM tasks WHERE json_extract(machine, '$.parent') IS NULL) AS tasks,
        coalesce(sum({_NEEDS_YOU}), 0) AS needs_you {_OPEN}"""
    return next(iter(query(path, sql)), {"tasks": 0, "needs_you": 0})


def items_for_operator(path: Path) -> list[Record]:
    """Work items that are approved, blocked or failed. A managed team says itself when it needs a person."""
    sql = """SELECT items.id, title, status, blocker, approved_by, channels.name AS channel
        FROM items JOIN channels ON channels.id = channel_id WHERE archived_at IS NULL AND task = ''
        AND channels.name NOT IN (SELECT id FROM tasks WHERE json_extract(machine, '$.lead') IS NOT NULL)
        AND (status IN ('blocked', 'failed') OR status = 'review' AND approved_by != '') ORDER BY items.id"""
    return query(path, sql)


def seats(path: Path, channel: str) -> dict[str, str]:
    """Each managed member's name, and its task."""
    sql = """SELECT id, json_extract(machine, '$.seat.name') AS name FROM tasks
        WHERE json_extract(machine, '$.seat.channel') = ?"""
    return {row["name"]: row["id"] for row in query(path, sql, channel)}


def records_version(path: Path) -> str:
    return str(query(path, "SELECT count(*), max(id) FROM records"))


def _lines(path: Path, sql: str, *parameters: object) -> list[Record]:
    return [line | {"gates": json.loads(line["gates"])} for line in query(path, sql, *parameters)]
