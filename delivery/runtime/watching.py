"""The background watcher: one a repository, for as long as a task is active or a notice is unsent."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.runtime import environment, project, settings_sources
from delivery.runtime.project import Project
from delivery.runtime.settings import Settings
from delivery.store import reader, schema
from delivery.workspace import disk
from delivery.workspace.files import is_locked, locked


def has_work(where: Project) -> bool:
    if reader.unsettled(where.database):
        return True
    if not where.outbox.exists():
        return False
    from delivery.runtime.notices.dispatch import has_pending

    return has_pending(where)


def is_outgrown(where: Project) -> bool:
    """Whether a newer version has upgraded the database, which no amount of waiting mends."""
    with suppress(DeliveryError), schema.connect(where.database) as connection:
        return bool(connection.execute("PRAGMA user_version").fetchone()[0] > schema.VERSION)
    return False


def will_pass(error: Exception) -> bool:
    """Such as a locked database or a full disk."""
    return isinstance(error, UnavailableError) or disk.is_cause_of(error)


def revive(where: Project, task_id: str) -> None:
    """Start the watcher if it has died, as this task's `spawn` did. The caller has other business."""
    with suppress(DeliveryError, OSError):
        env = environment.kept(where.task_folder(task_id)) or os.environ
        ensure(where, settings_sources.load(where, env), env)


def ensure(where: Project, settings: Settings, env: Mapping[str, str]) -> None:
    if not settings.auto_monitor or is_locked(where.watcher_lock) or not _may_have_work(where):
        return
    argv = environment.background_command("delivery.runtime.watching", where.root, env)
    with where.watcher_log.open("wb") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        subprocess.Popen([*argv, str(settings.poll_seconds)], cwd="/", start_new_session=True, **streams)  # type: ignore[call-overload]


def main(root: Path, poll_seconds: float) -> None:
    time.sleep(min(poll_seconds, 0.3))  # the processor is better spent on starting the agent
    where = project.find(root)
    # Look again after letting go: a task spawned just before that saw the lock, and started no watcher.
    while _may_have_work(where):
        try:
            with locked(where.watcher_lock, timeout=0.2) as lock:
                os.ftruncate(lock, 0)
                os.write(lock, b"%d\n" % os.getpid())
                from delivery.runtime.polling import poll

                for _ in poll(where, poll_seconds, until_idle=True):
                    pass
        except BlockingIOError:
            return
        except (DeliveryError, OSError) as error:
            if is_outgrown(where):
                _hand_over()
            if not will_pass(error):
                raise
            time.sleep(poll_seconds)


def _may_have_work(where: Project) -> bool:
    with suppress(UnavailableError):
        return has_work(where)
    return True


def _hand_over() -> None:
    """The new version's commands saw our lock, and started no watcher. If it is not found, we just end."""
    python = environment.lasting_bin().resolve() / Path(sys.executable).name
    os.execv(python, [str(python), *sys.orig_argv[1:]])


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), float(sys.argv[2]))
    except (DeliveryError, OSError, KeyboardInterrupt) as reason:
        sys.exit(str(reason))
