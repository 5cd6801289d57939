"""Which format a database is in. Asked on every command, so it imports neither SQLModel nor Alembic."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from delivery.core.errors import DeliveryError, UnavailableError

# Revision n is migrations/versions/000n_*.py. It is also the database's `user_version`.
VERSION = 4
BUSY_SECONDS = 30

_PASSING = {
    sqlite3.SQLITE_BUSY: "Another program holds it; try again once that lets go.",
    sqlite3.SQLITE_FULL: "Free some space, and try again.",
    sqlite3.SQLITE_IOERR: "The disk may be full: free some space, and try again.",
}


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: BaseException) -> DeliveryError:
    cause = f"The database {path} can't be used: {error}."
    if fix := _PASSING.get(getattr(error, "sqlite_errorcode", 0) & 0xFF):
        return UnavailableError(cause, fix)
    return DeliveryError(cause, "Check the disk, or restore the file from a backup.")


def ensure_current(path: Path) -> None:
    """Create or upgrade the database. One from a newer version is refused, untouched."""
    if version_of(path) < VERSION:
        from delivery.store.upgrade import upgrade

        upgrade(path)


def version_of(path: Path) -> int:
    if not path.exists():
        return 0
    with connect(path) as connection:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        stamped = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone()
        stamps = connection.execute("SELECT version_num FROM alembic_version").fetchall() if stamped else []
    known = {f"{number:04}" for number in range(1, VERSION + 1)}
    if version > VERSION or any(stamp not in known for (stamp,) in stamps):
        cause = f"The database {path} was written by a newer version of delivery, and was left untouched."
        raise DeliveryError(cause, "Upgrade delivery.")
    return version
