"""Transactions, and the queries that the runtime makes in them."""

import json
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, col, delete, func, select

from delivery.core.decision import Event
from delivery.core.states import FINISHED, State
from delivery.core.task import Red, Task
from delivery.store import schema
from delivery.store.engine import open_engine
from delivery.store.tables import AttemptRow, EventRow, FlakeRow, HaltRow, RestRow, TaskRow
from delivery.store.times import timestamp as timestamp

# The fields of Task that have columns of their own.
_COLUMNS = (
    *("id", "status", "driver", "model", "attempt_count", "max_attempts"),
    *("ci_status", "pr_number", "pr_url", "waiting_on", "needs_person"),
)
_FLAKE_SECONDS = 30 * 86400
_LAST_REST = ""  # in the place of a name: the row that says when the last rest was begun


@cache
def codec(kind: type) -> TypeAdapter:  # type: ignore[type-arg]
    """Dataclasses to and from JSON."""
    return TypeAdapter(kind)


def task_of(row: TaskRow) -> Task:
    columns = {name: value for name in _COLUMNS if (value := getattr(row, name)) not in (None, "")}
    task: Task = codec(Task).validate_python({"driver": "auto", **json.loads(row.machine or "{}"), **columns})
    return task


class Transaction(Session):
    def task(self, task_id: str) -> TaskRow | None:
        return self.get(TaskRow, task_id)

    def save(self, row: TaskRow, task: Task, events: Sequence[Event]) -> None:
        now = row.updated_at = timestamp()
        for name in _COLUMNS:
            setattr(row, name, getattr(task, name))
        row.machine = codec(Task).dump_json(task, exclude=set(_COLUMNS), exclude_defaults=True).decode()
        row.completed_at = (row.completed_at or now) if task.status in FINISHED else None
        row.settled = task.status in FINISHED and not (task.pending or task.running)
        if task.failure:
            row.last_error_code, row.last_error_reason = task.failure.code, task.failure.reason
            row.last_error_evidence = task.failure.evidence
        self.add(row)
        for event in events:
            self.record(task.id, event)

    def record(self, task_id: str, event: Event) -> None:
        row = EventRow(task_id=task_id, event_type=event.kind, message=event.message)
        row.old_status, row.new_status = event.old, event.new
        row.created_at = timestamp()
        self.add(row)

    def tasks(self, ids: Sequence[str]) -> Sequence[TaskRow]:
        return self.exec(select(TaskRow).where(col(TaskRow.id).in_(ids))).all()

    def running(self) -> set[str]:
        """The tasks with a run under way on this machine."""
        running = func.json_extract(TaskRow.machine, "$.running").is_not(None)
        here = func.json_extract(TaskRow.machine, "$.away").is_(None)
        return set(self.exec(select(TaskRow.id).where(TaskRow.status == State.RUNNING, running, here)))

    def attempts(self, task_id: str) -> Sequence[AttemptRow]:
        return self.exec(
            select(AttemptRow).where(AttemptRow.task_id == task_id).order_by(col(AttemptRow.id))
        ).all()

    def last_conversation(self, task_id: str, driver: str) -> AttemptRow | None:
        """The attempt whose conversation this driver would resume."""
        talked = (past for past in reversed(self.attempts(task_id)) if past.conversation)
        return next((past for past in talked if past.driver == driver), None)

    def corrections(self, task_id: str) -> list[str]:
        query = select(EventRow.message).where(
            EventRow.task_id == task_id, EventRow.event_type == "correction"
        )
        return [message or "" for message in self.exec(query.order_by(col(EventRow.id)))]

    def entrants(self, task: Task) -> tuple[Task, ...]:
        """In the order in which they last changed."""
        latest = select(func.max(EventRow.id)).where(EventRow.task_id == TaskRow.id).scalar_subquery()
        query = select(TaskRow).where(col(TaskRow.id).in_(task.children)).order_by(latest)
        return tuple(map(task_of, self.exec(query)))

    def flakes(self) -> set[str]:
        """The signatures and tests that have lately failed by chance."""
        return set(self.exec(select(FlakeRow.name).where(FlakeRow.seen_at > time.time() - _FLAKE_SECONDS)))

    def remember_flake(self, red: Red) -> None:
        for name in filter(None, (red.signature, *red.tests)):
            self.merge(FlakeRow(name=name, seen_at=time.time()))

    def is_halted(self) -> bool:
        return self.exec(select(HaltRow.id).where(col(HaltRow.lifted_at).is_(None))).first() is not None

    def rests(self) -> dict[str, float]:
        """Once the clock is set back none holds, or those that ended long ago would begin again."""
        rests = {row.name: row.until for row in self.exec(select(RestRow))}
        return rests if rests.pop(_LAST_REST, 0) <= time.time() else {}

    def rest(self, name: str, until: float) -> None:
        if not self.rests():
            self.exec(delete(RestRow))
        self.merge(RestRow(name=_LAST_REST, until=time.time()))
        self.merge(RestRow(name=name, until=until))


class Database:
    def __init__(self, path: Path) -> None:
        schema.ensure_current(path)
        self.path = path
        self._engine, self._turn = open_engine(path), threading.RLock()  # threads share one connection

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """No other process writes meanwhile, so do nothing slow inside."""
        try:
            with self._turn, Transaction(self._engine, expire_on_commit=False) as session, session.begin():
                yield session
        except DBAPIError as error:
            raise schema.unreadable(self.path, error.orig or error) from error
