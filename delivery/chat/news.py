"""A task in a line or two."""

from delivery.chat.wording import phrase
from delivery.operations.messaging.following import ASKS, Record


def of_task(task: Record) -> str:
    """Nothing while it is just under way."""
    name, url, waits = task["id"], task["pr_url"] or "", task["waiting_on"] or ""
    link = url if url.startswith("http") else task["branch"]  # the local forge has nothing to open
    if task["status"] == "merged":
        return phrase("task_merged", name, link)
    if task["status"] == "abandoned":
        return phrase("task_stopped", name, task["last_error_reason"] or "")
    if task["status"] == "ready_to_merge":
        return phrase("task_ready", name, link)
    if not task["needs_person"] or task["run"]:
        return ""
    if waits.startswith(ASKS):
        return phrase("task_asks", name, waits.partition(" to: ")[2])
    return phrase("task_waits", name, waits)


def status_line(task: Record) -> str:
    return of_task(task) or f"{task['id']}: {phrase(task['status'] + '_state')}"
