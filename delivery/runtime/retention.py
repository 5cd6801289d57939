"""Keeping the disk from filling up: finished tasks lose their worktrees, and later their logs."""

import os
import time
from contextlib import suppress

from delivery.core.errors import DeliveryError
from delivery.runtime import cleanup
from delivery.runtime.advance import holding
from delivery.runtime.context import Context, Runtime
from delivery.runtime.project import Project
from delivery.store import halts, reader
from delivery.store.times import timestamp
from delivery.workspace.files import remove_tree

_EVERY_SECONDS = 3600
_MERGED_DAYS = 1.0  # the base holds all of a merged task's work


def is_due(where: Project) -> bool:
    with suppress(FileNotFoundError):
        return abs(time.time() - (where.state / "tidied").stat().st_mtime) > _EVERY_SECONDS
    return True


def tidy(runtime: Runtime) -> dict[str, str]:
    """Returns the error of each task that could not be tidied. It is tried again next time."""
    where, settings = runtime.project, runtime.settings(os.environ)
    if halts.current(where.database):
        return {}
    (where.state / "tidied").touch()
    days, errors = settings.keep_worktrees_days, {}
    stale = reader.with_old_worktrees(where.database, _ago(min(days, _MERGED_DAYS)), _ago(days))
    old = reader.with_old_logs(where.database, _ago(settings.keep_logs_days))
    for name in (*stale, *old):
        try:
            with holding(context := runtime.task(name), 0):
                if not context.row.settled:  # it was retried meanwhile
                    continue
                if name in stale:
                    list(cleanup.clean(context))
                else:
                    _drop_logs(context)
        except BlockingIOError:
            continue
        except (DeliveryError, OSError) as error:
            errors[name] = f"It could not be cleaned up: {error}"
    return errors


def _ago(days: float) -> str:
    """With no days, a time that nothing is older than."""
    return timestamp(max(0, time.time() - days * 86400)) if days else ""


def _drop_logs(context: Context) -> None:
    for name in context.task.children:
        _drop_logs(context.runtime.task(name))
    for path in context.folder.glob("*"):
        if path.name.startswith(("attempt-", "run-", "ci")):
            (remove_tree if path.is_dir() else os.unlink)(path)
    context.update(log_path=None)
