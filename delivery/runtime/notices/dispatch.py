"""Starting a courier for each route that has something due, and the environments that they send with."""

import hashlib
import json
import os
import re
import subprocess
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.runtime import environment
from delivery.runtime.project import Project
from delivery.store import outbox
from delivery.store.reader import Record
from delivery.workspace.files import is_locked, locked, write_private

_MOST_COURIERS = 4  # for each sender; one `openclaw` is a whole Node process
_FOR_ANY_SENDER = re.compile(
    r"PATH|HOME|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|(?i:\w+_proxy)|SSL_CERT_\w+|\w+_CA_BUNDLE"
    r"|LD_LIBRARY_PATH|DELIVERY_NOTIFY_\w+"
)


def start_couriers(project: Project) -> None:
    """Returns at once. What can't be started now stays in the outbox for the next call."""
    with suppress(DeliveryError, OSError):
        with outbox.opened(project.database, write=True) as box:
            pending, due = box.pending(), box.due(time.time())
            needed = {_environment_file(project, notice["task_id"]) for notice in pending}
            for file in set(project.outbox.glob("*.json")) - needed:
                file.unlink()
        locks = {_lock(project, notice): notice["sender"] for notice in pending}
        busy = Counter(sender for lock, sender in locks.items() if is_locked(lock))
        for notice in due:
            if busy[notice["sender"]] < _MOST_COURIERS:
                with suppress(BlockingIOError):
                    _start(project, notice)
                    busy[notice["sender"]] += 1


def has_pending(project: Project) -> bool:
    with outbox.opened(project.database) as box:
        return bool(box.pending())


def for_senders(env: Mapping[str, str]) -> dict[str, str]:
    """The part of an environment that sending needs: no forge token, and no agent's key."""
    from delivery.runtime.notices.registry import SENDERS

    names = {name for sender in SENDERS.values() for name in sender.variables(env)}
    return {name: value for name, value in env.items() if name in names or _FOR_ANY_SENDER.fullmatch(name)}


def keep_environment(project: Project, task_id: str, env: Mapping[str, str]) -> None:
    """It outlives the task's own, until the last notice is sent. Call it with the database's write lock."""
    earlier = kept_environment(project, task_id)
    # A shell that lacks the sender must not take away the PATH that had it.
    folders = [folder for each in (env, earlier) for folder in os.get_exec_path(each)]
    kept = {**earlier, **for_senders(env), "PATH": os.pathsep.join(dict.fromkeys(folders))}
    write_private(_environment_file(project, task_id), json.dumps(kept))


def kept_environment(project: Project, task_id: str) -> dict[str, str]:
    env: dict[str, str] = {}
    with suppress(FileNotFoundError, ValueError):
        env = json.loads(_environment_file(project, task_id).read_bytes())
    return env


def _start(project: Project, notice: Record) -> None:
    argv = environment.background_command("delivery.runtime.notices.courier", project.root, os.environ)
    # The courier inherits the lock, so there is no moment at which a second one could start.
    with (
        locked(_lock(project, notice), timeout=0.02) as lock,
        (project.outbox / "courier.log").open("wb") as log,
    ):
        subprocess.Popen(
            [*argv, str(notice["id"]), str(lock)],
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock],
            start_new_session=True,
        )


def _lock(project: Project, notice: Record) -> Path:
    return project.outbox / f"{hashlib.sha256(notice['recipient'].encode()).hexdigest()[:16]}.lock"


def _environment_file(project: Project, task_id: str) -> Path:
    return project.outbox / f"{project.task_folder(task_id).name}.json"
