"""A moment as the tables and the JSON output have it, which sorts as text."""

import time


def timestamp(seconds: float | None = None) -> str:
    """By default, now."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() if seconds is None else seconds))
