"""The outbox as a deciding transaction writes it. `outbox` is the side that sends and lists."""

from collections.abc import Sequence

from sqlmodel import Field, SQLModel, col, select

from delivery.store.database import Transaction
from delivery.store.outbox import Fate


class NoticeRow(SQLModel, table=True):
    """One message for one recipient. It holds no secret: the address is looked up as it is sent."""

    __tablename__ = "notices"

    id: int | None = Field(default=None, primary_key=True)
    task_id: str
    event: str
    occasion: str  # an event is announced once for each of these
    task_status: str  # as it was then
    message: str  # JSON
    sender: str
    slot: str  # which of the sender's routes
    recipient: str
    state: str = Field(default=Fate.PENDING, index=True)
    detail: str = ""  # why it is in that state
    tries: int = 0
    created_at: float
    due_at: float = 0
    sent_at: float | None = None


def of_task(store: Transaction, task_id: str) -> Sequence[NoticeRow]:
    return store.exec(select(NoticeRow).where(NoticeRow.task_id == task_id).order_by(col(NoticeRow.id))).all()


def settled_by_swarm_core(store: Transaction, task_id: str, event: str) -> bool:
    """Whether openclaw-swarm-core announced this, or was told not to."""
    ask = store.connection().exec_driver_sql
    muted = "SELECT 1 FROM tasks WHERE id = ? AND notify_on_ready = 0 AND ? = 'ready_to_merge'"
    queries = [muted]
    if ask("SELECT 1 FROM sqlite_master WHERE name = 'task_notifications'").first():
        queries.append("SELECT 1 FROM task_notifications WHERE task_id = ? AND status = ?")
    return any(ask(query, (task_id, event)).first() for query in queries)
