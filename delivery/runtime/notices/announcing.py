"""Putting notices in the outbox, in the transaction of the decision that causes them."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from delivery.core.decision import Decision
from delivery.core.task import Task
from delivery.evidence.masking import secret_values
from delivery.runtime.context import Context
from delivery.runtime.notices import dispatch, events, registry, wording
from delivery.runtime.notices.events import PROGRESS
from delivery.runtime.notices.sender import Source
from delivery.runtime.settings import Settings
from delivery.store import notices
from delivery.store.database import Transaction
from delivery.store.notices import NoticeRow
from delivery.store.outbox import Fate
from delivery.store.tables import TaskRow


def enqueue(context: Context, store: Transaction, row: TaskRow, before: Task, decision: Decision) -> bool:
    """Add what is news, and drop what is no longer true. False if the outbox stays as it was."""
    task, settings, now = decision.task, context.notice_settings, time.time()
    known = notices.of_task(store, task.id)
    changed = _drop_outdated(known, task)
    routes = registry.routes(Source.of(vars(row)), settings)
    news = events.news(before, decision, settings)
    started = _seconds(row.started_at or row.created_at)
    quiet_since = max([started, *(notice.created_at for notice in known)])
    if not news and events.is_under_way(task) and now - quiet_since >= _progress_seconds(row, settings):
        news = {PROGRESS: str(now)}
    if not (news and routes):
        return changed

    secrets = {*secret_values(context.env), *settings.notify_urls}
    about = (context.project.root.name, row.title or task.id, (now - started) / 60, secrets)
    for notice in known:
        # Of progress lines only the latest is worth keeping. What was dropped may now be true again.
        if notice.event == PROGRESS or (
            notice.state == Fate.DROPPED and news.get(notice.event) == notice.occasion
        ):
            store.delete(notice)
        elif PROGRESS not in news:
            notice.due_at = 0  # what is new must not sit out the pause of one before it
    known = notices.of_task(store, task.id)
    said = {(each.event, each.occasion, each.sender, each.slot) for each in known}
    for event, occasion in news.items():
        common: dict[str, Any] = {
            "task_id": task.id,
            "task_status": task.status,
            "event": event,
            "occasion": occasion,
        }
        common["message"] = wording.compose(event, decision, *about).dump()
        is_first_since_import = not row.site and not task.run and all(each.event != event for each in known)
        if is_first_since_import and notices.settled_by_swarm_core(store, task.id, event):
            common |= {"state": Fate.SKIPPED, "detail": "openclaw-swarm-core dealt with it."}
        for sender, route in routes:
            if (event, occasion, sender, route.slot) not in said:
                store.add(
                    NoticeRow(
                        **common, sender=sender, slot=route.slot, recipient=route.recipient, created_at=now
                    )
                )
    dispatch.keep_environment(context.project, task.id, context.env)
    return True


def _drop_outdated(known: Sequence[NoticeRow], task: Task) -> bool:
    unsent = [notice for notice in known if notice.state in (Fate.PENDING, Fate.FAILED)]
    outdated = [
        each for each in unsent if events.is_outdated(each.event, each.occasion, each.task_status, task)
    ]
    for notice in outdated:
        notice.state, notice.detail = Fate.DROPPED, "The task moved on before this was sent."
    return bool(outdated)


def _progress_seconds(row: TaskRow, settings: Settings) -> float:
    own = row.progress_notify_interval_minutes
    if row.progress_notify_enabled == 0 or not (own or settings.progress_enabled):
        return float("inf")
    return 60 * (own or settings.progress_interval_minutes)


def _seconds(moment: str | None) -> float:
    return datetime.fromisoformat(moment).timestamp() if moment else 0
