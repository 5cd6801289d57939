"""The emergency stop. It changes no task, so lifting it releases only what it held."""

import time
from dataclasses import dataclass
from pathlib import Path

from delivery.store import reader, schema


@dataclass(frozen=True)
class Halt:
    reason: str
    interrupt: bool  # agents at work are to be ended, and not left to finish their turn
    created_at: float


def current(path: Path) -> Halt | None:
    rows = reader.query(
        path, "SELECT reason, interrupt, created_at FROM halts WHERE lifted_at IS NULL ORDER BY id"
    )
    return (
        Halt(rows[-1]["reason"], any(row["interrupt"] for row in rows), rows[0]["created_at"])
        if rows
        else None
    )


def begin(path: Path, reason: str, *, interrupt: bool) -> None:
    _change(
        path,
        "INSERT INTO halts (reason, interrupt, created_at) VALUES (?, ?, ?)",
        reason,
        interrupt,
        time.time(),
    )


def lift(path: Path) -> None:
    _change(path, "UPDATE halts SET lifted_at = ? WHERE lifted_at IS NULL", time.time())


def _change(path: Path, sql: str, *parameters: object) -> None:
    with schema.connect(path) as connection, connection:
        connection.execute(sql, parameters)
