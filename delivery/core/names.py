"""Task ids, and the git names that come from them."""

import re

from delivery.core.errors import DeliveryError

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_FILLER = {"a", "an", "the", "to", "of", "in", "on", "for", "and", "that", "so", "please", "is", "it"}


def require_safe(task_id: str) -> str:
    """An id becomes part of paths, refs and session names."""
    if not _ID.fullmatch(task_id) or ".." in task_id or task_id.endswith((".", ".lock")):
        fix = "Start with a letter or digit; use up to 64 of those, hyphens, underscores and single dots."
        raise DeliveryError(f"The task id {task_id[:80]!r} is not safe to use.", fix)
    return task_id


def require_label(label: str) -> str:
    """A worker's label, or its name, which is one too. Case does not count."""
    if not _ID.fullmatch(label):
        fix = "Start with a letter or digit; use up to 64 of those, hyphens, underscores and dots."
        raise DeliveryError(f"{label[:80]!r} can't be a worker's name or label.", fix)
    return label.lower()


def suggest(prompt: str, salt: str) -> str:
    words = [word for word in re.findall(r"[a-z0-9]+", prompt[:300].lower()) if word not in _FILLER]
    return f"{'-'.join(words[:4])[:32].strip('-') or 'task'}-{salt}"


def title(prompt: str) -> str:
    line = " ".join(re.split("[\r\n]", prompt.strip()[:1000])[0].lstrip("#").split())
    space = line.rfind(" ", 48, 69)
    return line if len(line) <= 72 else line[: space if space > 0 else 69] + "..."


def entrant(task_id: str, driver: str, number: int) -> str:
    """`number` tells entrants with the same driver apart; 0 where there are none."""
    return f"{task_id}.{re.sub('[^A-Za-z0-9]', '-', driver)}{f'-{number}' if number else ''}"


def pull_branch(task_id: str) -> str:
    return f"swarm/{task_id}"


def attempt_branch(task_id: str, number: int) -> str:
    return f"swarm-attempt/{task_id}/{number}"


def kept_ref(task_id: str, number: int) -> str:
    """Holds whatever an attempt made that no branch does. Number 0 is what `--from-here` took."""
    return f"refs/delivery/kept/{task_id}/{number}"


def require_model(model: str | None) -> None:
    """It becomes an argument of the agent's command, and must not pass for an option."""
    if model is not None and (not model.isprintable() or model[:1] in ("", "-")):
        raise DeliveryError(f"{model!r} is not the name of a model.")
