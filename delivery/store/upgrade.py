"""Bringing a database to the current format: a backup, then every migration in one transaction."""

import fcntl
import time
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy.exc import DBAPIError

from delivery.store import schema
from delivery.store.engine import open_engine


def upgrade(path: Path) -> None:
    with path.with_name("upgrade.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if schema.version_of(path) == schema.VERSION:
            return  # another process got here first
        with schema.connect(path) as connection:
            if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                backup = path.with_name(f"{path.name}.bak.{time.strftime('%Y%m%d%H%M%S')}")
                with schema.connect(backup) as copy:
                    connection.backup(copy)
            connection.execute("PRAGMA journal_mode = WAL")
        try:
            with open_engine(path, keep_open=False).begin() as transaction:
                command.upgrade(configuration(transaction), "head")
                transaction.exec_driver_sql(f"PRAGMA user_version = {schema.VERSION}")
        except DBAPIError as error:
            raise schema.unreadable(path, error.orig or error) from error


def configuration(connection: object) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "delivery.store:migrations")
    return config
