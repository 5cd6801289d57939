"""Failures that a person can act on. Front ends print these; anything else is a bug."""


class DeliveryError(Exception):
    """A one-line cause, and what to do about it."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause = cause
        self.fix = fix


class UsageError(DeliveryError):
    """The arguments contradict each other or leave something out."""


class UnavailableError(DeliveryError):
    """Something outside did not answer. It says nothing about the task, so ask again later."""

    def __init__(self, cause: str, fix: str = "", *, retry_after: float = 0) -> None:
        super().__init__(cause, fix)
        self.retry_after = retry_after


def no_such_task(task_id: str) -> DeliveryError:
    return DeliveryError(f"There is no task {task_id!r} here.", "`delivery status --all` lists them.")


def complaint(error: Exception) -> str:
    """Any failure as text, for a front end that has no traceback to offer."""
    return (
        str(error)
        if isinstance(error, DeliveryError | OSError)
        else f"Unexpected {error!r}. Please report it."
    )
