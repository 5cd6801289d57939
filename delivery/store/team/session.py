"""Transactions over the rows."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from delivery.core.errors import DeliveryError
from delivery.store import schema
from delivery.store.team.rows import Row

R = TypeVar("R", bound=Row)
_kept = threading.local()


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.run = connection.execute

    def add(self, row: R) -> R:
        values = _stored(row)
        sql = f"INSERT INTO {row.TABLE} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        row.id = self.run(sql, [*values.values()]).lastrowid or 0
        return row

    def save(self, row: Row) -> None:
        values = _stored(row)
        self.run(
            f"UPDATE {row.TABLE} SET {' = ?, '.join(values)} = ? WHERE id = ?", [*values.values(), row.id]
        )

    def remove(self, row: Row) -> None:
        self.run(f"DELETE FROM {row.TABLE} WHERE id = ?", [row.id])

    def select(self, kind: type[R], clauses: str, *parameters: object) -> list[R]:
        rows = self.run(f"SELECT {kind.TABLE}.* FROM {kind.TABLE} {clauses}", parameters)
        readers = _readers(cast(Hashable, kind))
        return [kind(**{name: read(row[name]) for name, read in readers.items()}) for row in rows]

    def all(self, kind: type[R], /, **equal: object) -> list[R]:
        """Oldest first."""
        return self.select(kind, f"{_where(equal)} ORDER BY id", *equal.values())

    def one(self, kind: type[R], /, **equal: object) -> R | None:
        """The newest."""
        found = self.select(kind, f"{_where(equal)} ORDER BY id DESC LIMIT 1", *equal.values())
        return found[0] if found else None

    def get(self, kind: type[R], number: int) -> R:
        """One that another row refers to."""
        return self.select(kind, "WHERE id = ?", number)[0]

    def count(self, kind: type[R], /, **equal: object) -> int:
        return int(self.value(f"SELECT count(*) FROM {kind.TABLE} {_where(equal)}", *equal.values()))

    def value(self, sql: str, *parameters: object) -> Any:
        row = self.run(sql, parameters).fetchone()
        return row[0] if row else None


@contextmanager
def transaction(path: Path) -> Iterator[Store]:
    """No other process writes meanwhile, so do nothing slow inside."""
    try:
        with _connection(path) as connection:
            connection.execute("BEGIN IMMEDIATE")
            if connection.execute("PRAGMA user_version").fetchone()[0] != schema.VERSION:
                schema.version_of(path)  # upgraded under us, which this refuses
            yield Store(connection)
    except sqlite3.Error as error:
        raise schema.unreadable(path, error) from error
    except (OverflowError, UnicodeEncodeError):
        raise DeliveryError("A number is too large, or a name is not text.", "Check the arguments.") from None


def stamp(path: Path) -> int:
    """Differs, within one thread, once anyone else has written. It takes microseconds and no lock."""
    try:
        return int(_connection(path).execute("PRAGMA data_version").fetchone()[0])
    except sqlite3.Error as error:
        raise schema.unreadable(path, error) from error


def _connection(path: Path) -> sqlite3.Connection:
    """Each thread keeps its last: opening one costs more than sending a message."""
    if not path.exists():
        raise DeliveryError(
            "This repository has no channels.", "Make one with `delivery channel create NAME`."
        )
    which = (path, path.stat().st_ino, os.getpid())
    if getattr(_kept, "which", None) != which:
        schema.ensure_current(path)
        fresh = sqlite3.connect(path, timeout=schema.BUSY_SECONDS, isolation_level=None)
        fresh.row_factory = sqlite3.Row
        fresh.execute("PRAGMA foreign_keys = ON")
        _kept.which, _kept.connection = which, fresh
    connection: sqlite3.Connection = _kept.connection
    return connection


def _where(equal: dict[str, object]) -> str:
    return "WHERE " + " AND ".join(f"{name} = ?" for name in equal) if equal else ""


def _stored(row: Row) -> dict[str, object]:
    return {
        f'"{name}"': json.dumps(value) if isinstance(value, list | dict) else value
        for name, value in vars(row).items()
        if name != "id"
    }


@cache
def _readers(kind: type[Row]) -> dict[str, Callable[[Any], Any]]:
    return {
        each.name: json.loads
        if each.default_factory in (list, dict)
        else bool
        if each.type is bool
        else _same
        for each in fields(kind)
    }


def _same(value: object) -> object:
    return value
