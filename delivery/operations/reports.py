"""Reading tasks. No network, and no import that `status` would have to wait for."""

import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from delivery.core.errors import DeliveryError, no_such_task
from delivery.runtime import project
from delivery.runtime.desktop import waits
from delivery.runtime.project import Project
from delivery.store import reader
from delivery.store.reader import Record
from delivery.workspace import disk
from delivery.workspace.files import is_locked

_STEPS = {"set-up": "set-up", "agent": "the agent", "commit": "the commit", "check": "the check"}
_ROOM = "room on the disk, which is full"


def status(repo: Path | None, task_id: str | None = None, *, active_only: bool = False) -> list[Record]:
    """Tasks, newest first."""
    where = project.find(repo)
    found = records(where, task_id, active_only=active_only)
    keep_watched(where, found)
    return found


def lines(repo: Path | None, *, active_only: bool = False, most: int = -1) -> list[Record]:
    """As `status`, with only what a list shows."""
    where = project.find(repo)
    found = reader.lines(where.database, active=active_only, most=most)
    for record in found:
        explain(where, record)
    keep_watched(where, found)
    return found


def keep_watched(where: Project, tasks: Sequence[Record]) -> None:
    """With no cron, nothing else would notice that the watcher was killed, or that the machine restarted."""
    active = next((task["id"] for task in tasks if not task["settled"]), None)
    if active and where.watcher_log.exists() and not is_locked(where.watcher_lock):
        from delivery.runtime import watching

        watching.revive(where, active)


def count(repo: Path | None) -> int:
    from delivery.store import listing

    return int(listing.counts(project.find(repo).database)["tasks"])


def records(where: Project, task_id: str | None = None, *, active_only: bool = False) -> list[Record]:
    found = reader.tasks(where.database, task_id=task_id, active=active_only)
    if task_id is not None and not (task_id and found):
        raise no_such_task(task_id)
    found = [record for record in found if task_id or not record["parent"]]
    for record in found:
        explain(where, record)
    return found


def explain(where: Project, record: Record) -> None:
    """Bring `waiting_on` up to date with what the task's own row does not hold."""
    if record["paused"] and not record["run"]:
        record.update(waiting_on="you: everything is stopped; `delivery resume` goes on", needs_person=True)
    if not record["settled"] and disk.is_full(where.state):  # which can't be written down
        record["waiting_on"] = _ROOM
    waits_on = record["waiting_on"] or ""
    if record["run"] and (waits_on in _STEPS.values() or waits_on.startswith("the review by ")):
        record["waiting_on"] = _activity(where, record) or record["waiting_on"]
    if not record["settled"] and (approval := waits.of(where, record["id"])):
        record["waiting_on"] = approval


def watch(repo: Path | None, task_id: str | None, *, everything: bool) -> Iterator[list[Record]]:
    """The tasks, twice a second, for ever. One that finishes meanwhile stays in view."""
    where, shown = project.find(repo), set[str]()
    while True:
        tasks = records(where, task_id, active_only=not everything)
        ended = shown - {task["id"] for task in tasks}
        shown.update(task["id"] for task in tasks)
        yield tasks + [records(where, name)[0] for name in sorted(ended)]
        time.sleep(0.5)


def show(repo: Path | None, task_id: str) -> Record:
    """One task with its attempts, its history and its notices."""
    from delivery.operations.notices import listed

    where = project.find(repo)
    events = reader.events(where.database, task_id)  # first, so that the task is at least as new
    task, attempts = records(where, task_id)[0], reader.attempts(where.database, task_id)
    keep_watched(where, [task])
    helping = [attempt for name in task["children"] for attempt in reader.attempts(where.database, name)]
    return {
        **task,
        "child_attempts": helping,
        "attempts": attempts,
        "events": events,
        "notices": listed(where, task_id),
    }


def task_ids(repo: Path | None) -> list[str]:
    return reader.ids(project.find(repo).database)


def logs(
    repo: Path | None, task_id: str, *, attempt: int | None = None, raw: bool = False, follow: bool = False
) -> Iterator[str]:
    """The logs of a task's attempts, in order. With `follow`, until the task ends or needs a person."""
    where = project.find(repo)
    offsets: dict[Path, int] = {}
    while True:
        task = records(where, task_id)[0]
        if attempt is not None and attempt > (task["attempt_count"] or 0):
            raise DeliveryError(f"Task {task_id} has no attempt {attempt}.")
        if task["attempt_count"] and task["cleaned_at"] and not task["log_path"]:
            raise DeliveryError(f"The logs of task {task_id} were older than keep_logs_days, and are gone.")
        last = not follow or is_at_rest(task) or (attempt or task["attempt_count"]) != task["attempt_count"]
        for owner, text in news_of(where, task, offsets, attempt=attempt, raw=raw):
            yield text if raw or not owner else "".join(f"[{owner}] {line}" for line in text.splitlines(True))
        if last:
            return
        time.sleep(0.1)


def news_of(
    where: Project, task: Record, offsets: dict[Path, int], *, attempt: int | None = None, raw: bool = False
) -> Iterator[tuple[str, str]]:
    """What the logs have gained since `offsets`, with the entrant or member whose it is, if it is not the task's."""
    for name in (*task["children"], task["id"]):
        rows = [row for row in reader.attempts(where.database, name) if attempt in (None, row["attempt_no"])]
        owner = name.removeprefix(task["id"]).removeprefix(".")
        files = [row["log_path"] for row in rows] or [None if owner else task["log_path"]]
        for log in filter(None, files):
            for text in _new_lines(Path(log).with_suffix(".jsonl") if raw else Path(log), offsets):
                yield owner, text


def is_at_rest(task: Record) -> bool:
    """Nothing more will happen unless a person acts."""
    return bool(task["settled"] or (task["needs_person"] and not task["run"]))


def _new_lines(path: Path, offsets: dict[Path, int]) -> Iterator[str]:
    if path.exists():
        with path.open("rb") as file:
            file.seek(offsets.get(path, 0))
            while lines := file.readlines(1 << 16):
                yield b"".join(lines).decode(errors="replace")
            offsets[path] = file.tell()


def _activity(where: Project, task: Record) -> str | None:
    """The runner knows its step sooner than the database does."""
    folder = where.run_folder(task["id"], task["run"])
    if not (folder / "report.json").exists():
        return "a worker" if (folder / "ticket.json").exists() else _first_step(folder)
    alive = is_locked(folder / "runner.lock")
    report = json.loads((folder / "report.json").read_bytes())
    if not alive and not report["outcome"]:
        return "a monitor, as its runner is gone: `delivery monitor` recovers it"
    if report.get("disk_was_full") and alive:
        return _ROOM
    step = _first_step(folder) if report["step"] == "starting" else _STEPS.get(report["step"])
    doing = step if task["waiting_on"] in _STEPS.values() else None
    if worker := report.get("worker"):
        doing = f"{doing or task['waiting_on']}, on {worker}"
    return report.get("waiting") or doing


def _first_step(folder: Path) -> str | None:
    """Set-up, if the runner that is starting has any to do."""
    order = json.loads((folder / "order.json").read_bytes()) if (folder / "order.json").exists() else {}
    return _STEPS["set-up"] if order.get("setup_command") and not order.get("read_only") else None
