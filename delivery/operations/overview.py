"""Tasks as a person triages them: who needs a person, and what can be done about each."""

import re
from pathlib import Path

from delivery.core.states import FINISHED, JUDGED, State
from delivery.core.task import Mark
from delivery.operations import log_pages, reports
from delivery.runtime import project
from delivery.runtime.project import Project
from delivery.store import listing
from delivery.store.reader import Record

LATEST = 8  # finished tasks that are shown unasked
_NAMED = re.compile(r"`delivery (redirect|retry|accept|merge|monitor)[ `]")


def lines(where: Project) -> list[Record]:
    """The tasks that are active or need a person, and the latest finished ones."""
    found = [*listing.open_tasks(where.database), *listing.finished(where.database, "", LATEST)]
    return [_line(where, task) for task in found]


def finished(repo: Path, words: str = "", limit: int = 50) -> list[Record]:
    where = project.find(repo)
    return [_line(where, task) for task in listing.finished(where.database, words, limit)]


def details(where: Project, task_id: str) -> Record:
    """All that `show` gives, with the retry context of each attempt set apart from the user's words."""
    task = reports.show(where.root, task_id)
    for attempt in task["attempts"]:
        given = attempt.pop("prompt_snapshot")
        attempt["added"] = given and given.removeprefix(task["prompt_text"] or "").strip()
    children = [line(where, name) for name in task["children"]]
    return {**task, **line(where, task_id), "children": children}


def line(where: Project, task_id: str) -> Record:
    return _line(where, listing.one(where.database, task_id))


def _line(where: Project, task: Record) -> Record:
    reports.explain(where, task)
    task["doing"] = log_pages.last_line(Path(task["log_path"])) if task["run"] and task["log_path"] else ""
    if task["run"] and "`delivery monitor`" in (task["waiting_on"] or ""):
        task["needs_you"] = True  # its runner is gone, which the database can't know
    task["next"], task["actions"] = _next(task), _actions(task)
    return task


def _next(task: Record) -> str | None:
    """What a task that needs a person waits on names the command that it wants."""
    if not task["needs_you"]:
        return None
    if task["settled"]:
        return "retry"
    if named := _NAMED.search(task["waiting_on"] or ""):
        return named[1]
    held = {gate["name"] for gate in task["gates"] if gate["mark"] == Mark.PERSON}
    return "review" if held & {"reviews", "feedback"} else None


def _actions(task: Record) -> list[str]:
    status, active = task["status"], task["status"] not in FINISHED
    named = _NAMED.findall(task["waiting_on"] or "")
    offered = {
        "merge": status == State.READY,
        "accept": status in JUDGED and "accept" in named,
        "review": status in JUDGED and task["forge"] == "local",
        "redirect": active,
        "retry": not task["run"] and (status in (State.ABANDONED, State.FAILED) or "retry" in named),
        "monitor": "monitor" in named,
        "kill": active,
        "cleanup": task["settled"] and not task["cleaned_at"],
    }
    return [name for name, fits in offered.items() if fits]
