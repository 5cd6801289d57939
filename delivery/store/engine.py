"""The SQLAlchemy engine, set up so that a transaction holds the write lock from its first read."""

import sqlite3
from pathlib import Path

from sqlalchemy import Engine, create_engine, event
from sqlalchemy.pool import NullPool, StaticPool

from delivery.store.schema import BUSY_SECONDS


def open_engine(path: Path, *, keep_open: bool = True) -> Engine:
    def connect() -> sqlite3.Connection:
        return sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)

    engine = create_engine("sqlite://", creator=connect, poolclass=StaticPool if keep_open else NullPool)
    # The driver would begin only at the first write, and never for a schema change.
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
    return engine
