"""The user's chat accounts and their messages. One database for all, since an account is no repository's."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.store import schema
from delivery.store.team.rows import Row
from delivery.store.team.session import Store

_VERSION = 1


class Standing(StrEnum):
    NEW = "not logged in"
    CONNECTING = "connecting"
    CONNECTED = "connected"
    BLOCKED = "blocked"  # the login is good, and the service refuses it all the same
    LOGGED_OUT = "logged out"


class Step(StrEnum):
    IGNORED = "ignored"  # only its key is kept
    NEW = "new"
    QUEUED = "queued"
    TAKEN = "taken"
    CANCELLED = "cancelled"  # and its sender is yet to be told
    DONE = "done"


@dataclass(kw_only=True)
class Account(Row):
    TABLE = "accounts"

    service: str
    name: str
    standing: str = Standing.NEW
    detail: str = ""
    reported: bool = False  # the user has been told that it is blocked or logged out
    identity: str = ""  # its phone number, or its bot's user id
    login_until: float = 0
    qr: str = ""
    receiving_since: float = 0
    workdir: str = ""
    conversation: str = ""  # empty where each thread has its own
    mode: str = "exec"
    driver: str = "auto"

    @property
    def logged_in(self) -> bool:
        return self.standing not in (Standing.NEW, Standing.LOGGED_OUT)

    @property
    def title(self) -> str:
        return f"{SERVICES[self.service]} account {self.name}"

    def command(self, words: str) -> str:
        return f"`delivery {self.service} {words} {self.name}`"


@dataclass(kw_only=True)
class Owned(Row):
    account: int


@dataclass(kw_only=True)
class Person(Owned):
    TABLE = "people"

    address: str
    alias: str = ""  # WhatsApp has a second, hidden id for each number
    name: str = ""
    how: str  # allowed or paired


@dataclass(kw_only=True)
class Code(Owned):
    TABLE = "codes"

    code: str
    expires_at: float


@dataclass(kw_only=True)
class Guess(Owned):
    TABLE = "guesses"

    address: str
    alias: str


@dataclass(kw_only=True)
class Addressed(Owned):
    chat: str = ""
    thread: str = ""
    sender: str = ""  # whose message it is, or answers


@dataclass(kw_only=True)
class Received(Addressed):
    TABLE = "received"

    key: str  # the service's own id for it
    step: str = Step.IGNORED
    text: str = ""
    quoted: str = ""
    verb: str = ""  # what it asks for
    lane: str = ""  # of those that share one, one runs at a time
    stop: bool = False

    def finish(self) -> None:
        self.step, self.text, self.quoted = Step.DONE, "", ""

    def call_off(self) -> None:
        self.stop = True
        if self.step != Step.TAKEN:
            self.finish()


@dataclass(kw_only=True)
class Reply(Addressed):
    TABLE = "replies"

    text: str
    tries: int = 0
    due_at: float = 0
    error: str = ""


@dataclass(kw_only=True)
class Followed(Addressed):
    TABLE = "followed"

    repo: str
    task: str
    said: str = ""


SERVICES = {"whatsapp": "WhatsApp", "slack": "Slack"}
OWNED = (Person, Code, Guess, Received, Reply, Followed)


@contextmanager
def transaction(path: Path) -> Iterator[Store]:
    """No other process writes meanwhile, so do nothing slow inside."""
    if not path.exists():
        path.touch(0o600)
    with schema.connect(path) as connection, connection:
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("BEGIN IMMEDIATE")
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > _VERSION:
            raise DeliveryError(f"{path} was written by a newer version of delivery.", "Upgrade delivery.")
        if not version:
            _create(connection)
        yield Store(connection)


def _create(connection: sqlite3.Connection) -> None:
    for kind in (Account, *OWNED):
        columns = ", ".join(f'"{each.name}"' for each in fields(kind) if each.name != "id")
        connection.execute(f"CREATE TABLE {kind.TABLE} (id INTEGER PRIMARY KEY AUTOINCREMENT, {columns})")
    connection.execute('CREATE UNIQUE INDEX once ON received (account, "key")')
    connection.execute("CREATE INDEX steps ON received (step)")
    connection.execute(f"PRAGMA user_version = {_VERSION}")
