"""The outbox as it is sent and listed. No ORM: a process is started for each message."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from delivery.store import schema
from delivery.store.reader import Record


class Fate(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    DROPPED = "dropped"  # no longer true, or no longer wanted
    SKIPPED = "skipped"  # counts as sent
    FAILED = "failed"  # tried for days; only a person sends it again


class Outbox:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def listed(self, task_id: str | None = None) -> list[Record]:
        return self._all("SELECT * FROM notices WHERE task_id = coalesce(?, task_id) ORDER BY id", task_id)

    def pending(self) -> list[Record]:
        return self._all("SELECT * FROM notices WHERE state = ? ORDER BY id", Fate.PENDING)

    def due(self, now: float) -> list[Record]:
        """The first in line for each task and route, if its time has come. Those tried least lead."""
        firsts = {(each["task_id"], each["sender"], each["slot"]): each for each in reversed(self.pending())}
        ready = [notice for notice in firsts.values() if notice["due_at"] <= now]
        return sorted(ready, key=lambda notice: (notice["tries"], notice["id"]))

    def change(self, notice: Record, *, only_if: Fate | None = None, **columns: object) -> None:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        query = f"UPDATE notices SET {assignments} WHERE id = ? AND state = coalesce(?, state)"
        self._all(query, *columns.values(), notice["id"], only_if)

    def hurry(self, recipient: str) -> None:
        self._all("UPDATE notices SET due_at = 0 WHERE state = ? AND recipient = ?", Fate.PENDING, recipient)

    def _all(self, query: str, *parameters: object) -> list[Record]:
        return [dict(row) for row in self._connection.execute(query, parameters)]


@contextmanager
def opened(path: Path, *, write: bool = False) -> Iterator[Outbox]:
    """With `write`, no other process writes meanwhile."""
    schema.ensure_current(path)
    with schema.connect(path) as connection, connection:
        connection.row_factory = sqlite3.Row
        if write:
            connection.execute("BEGIN IMMEDIATE")
        yield Outbox(connection)
