"""Desktop actions in the event history. Without the ORM, so that noting one costs a snapshot next to nothing."""

from pathlib import Path

from delivery.store import reader, schema

_KIND = "desktop"


def add(path: Path, subject: str, message: str) -> None:
    sql = """INSERT INTO task_events (task_id, event_type, message, created_at)
        VALUES (?, ?, ?, strftime('%Y-%m-%dT%H:%M:%SZ'))"""
    schema.ensure_current(path)
    with schema.connect(path) as connection, connection:
        connection.execute(sql, (subject, _KIND, message))


def latest(path: Path, most: int) -> list[reader.Record]:
    """Oldest first."""
    sql = """SELECT created_at, task_id AS by, message FROM task_events WHERE event_type = ?
        ORDER BY id DESC LIMIT ?"""
    return reader.query(path, sql, _KIND, most)[::-1]
