"""Printing. Text from users, agents and forges is never markup or an escape."""

import json
import sys
from collections.abc import Mapping
from typing import Any

from delivery.evidence.terminal import plain


def one_line(value: object) -> str:
    return " ".join(plain(str(value)).split("\n"))


def say(text: str) -> None:
    print(plain(text), flush=True)


def note(text: str) -> None:
    print(f"note: {one_line(text)}", file=sys.stderr, flush=True)


def as_json(value: object) -> None:
    # Indenting is for people, and much slower.
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None, default=_fields), flush=True)


def pairs(values: Mapping[str, object]) -> None:
    for key, value in values.items():
        if value not in (None, ""):
            print(f"{key}: {one_line(value)}", flush=True)


def situation(task: Mapping[str, Any]) -> str:
    """What the task waits on, or why it stopped and what to type."""
    if task["status"] == "abandoned" and task.get("parent"):
        return str(task["last_error_reason"] or "")
    if task["status"] == "abandoned":
        reason, retry = task["last_error_reason"] or "", f"delivery retry {task['id']}"
        return reason if retry in reason else f"{reason} `{retry}` goes on with it.".strip()
    return f"waits on {task['waiting_on']}" if task["waiting_on"] else ""


def headline(task: Mapping[str, Any]) -> str:
    detail = situation(task)
    attempt = f"attempt {task['attempt_count']}/{task['max_attempts']}"
    return one_line(f"{task['id']}: {task['status']} ({attempt}){'; ' if detail else ''}{detail}")


def _fields(value: object) -> object:
    return vars(value) if hasattr(value, "__dataclass_fields__") else str(value)
