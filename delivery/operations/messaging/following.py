"""Tasks that a chat started or steered, and so is told about."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from delivery.core.errors import DeliveryError
from delivery.operations import reports
from delivery.operations.messaging import replies
from delivery.runtime import project
from delivery.runtime.messaging import accounts, people
from delivery.store import reader
from delivery.store.chat import Account, Addressed, Followed, Received
from delivery.store.reader import Record as Record

ASKS = "your answer"  # begins `waiting_on` when the agent has a question
_project = cache(project.find)


def follow(message: Addressed, repo: Path, task: str) -> None:
    """What a new word leads to is news, even if it is what was said before."""
    unfollow(message, task)
    with accounts.transaction() as store:
        if people.is_heard(store, message.account, message.sender):
            store.add(Followed(**_chat(message), sender=message.sender, repo=str(repo), task=task))


def unfollow(message: Addressed, task: str) -> None:
    with accounts.transaction() as store:
        for each in store.all(Followed, **_chat(message), task=task):
            store.remove(each)


def answered_by(message: Received) -> str:
    """The task whose question this message replies to, in its thread or by quoting it."""
    with accounts.transaction() as store:
        followed = store.all(Followed, **_chat(message))
    asking = [each.task for each in followed if f" {ASKS}" in each.said]
    meant = [task for task in asking if message.thread or f"redirect {task} " in message.quoted]
    return meant[0] if len(meant) == 1 else ""


def tell_news(account: Account, describe: Callable[[Record], str]) -> None:
    """`describe` gives nothing for a task that is just under way. Each thing is said once."""
    with accounts.transaction() as store:
        followed = store.all(Followed, account=account.id)
    for each in followed:
        with suppress(DeliveryError):  # one repository that can't be read just now holds up no other
            _tell(account, each, describe)


def _tell(account: Account, followed: Followed, describe: Callable[[Record], str]) -> None:
    repo = Path(followed.repo)
    found = reader.tasks(_project(repo).database, task_id=followed.task) if repo.is_dir() else []
    if not found:
        return unfollow(followed, followed.task)
    reports.explain(_project(repo), task := found[0])
    asks = "" if task["status"] == "ready_to_merge" else task["waiting_on"]
    occasion = f"{task['status']} {task['head_commit']} {asks}"
    if followed.said == occasion:
        # With receiving off, the connection is not kept up for a task that may never move again.
        return None if account.receiving_since else unfollow(followed, followed.task)
    if news := describe(task):
        with accounts.transaction() as store:
            if store.one(Followed, id=followed.id):
                replies.add(store, followed, news)
                followed.said = occasion
                store.remove(followed) if task["status"] in ("merged", "abandoned") else store.save(followed)
    return None


def _chat(message: Addressed) -> dict[str, Any]:
    return {"account": message.account, "chat": message.chat, "thread": message.thread}
