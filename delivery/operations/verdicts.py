"""Merging, accepting and reviewing from a view, which may be older than the branch."""

from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.operations import merging, reports, steering
from delivery.store.reader import Record


def merge(repo: Path, task_id: str, commit: str) -> Record:
    _require_head(repo, task_id, commit)
    return merging.merge(repo, task_id, commit=commit)


def accept(repo: Path, task_id: str, commit: str) -> Record:
    _require_head(repo, task_id, commit)
    return steering.accept(repo, task_id)


def review(repo: Path, task_id: str, commit: str, approve: bool, message: str = "") -> Record:
    _require_head(repo, task_id, commit)
    return steering.review(repo, task_id, approve=approve, message=message)


def _require_head(repo: Path, task_id: str, commit: str) -> None:
    """A person's yes is for the commit that they were shown."""
    if reports.status(repo, task_id)[0]["head_commit"] != commit:
        raise DeliveryError(f"Task {task_id} has a new commit.", "Look at its changes, then decide again.")
