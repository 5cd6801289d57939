"""What a view follows. Each feed has a stamp that is cheap enough to ask for many times a second."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.operations import console_state, log_pages, overview
from delivery.runtime.project import Project
from delivery.runtime.run_files import RunFiles
from delivery.store import halts, listing
from delivery.store.reader import Record
from delivery.workspace.files import is_locked


class Feed(ABC):
    @abstractmethod
    def stamp(self) -> object:
        """It differs whenever `read` may have news."""

    @abstractmethod
    def read(self) -> object: ...

    def close(self) -> None:
        return None


class Sampled:
    """A value that is dearer to ask for, and may be up to a second old."""

    def __init__(self, ask: Callable[[], object]) -> None:
        self._ask, self._due = ask, 0.0
        self._value: object = None

    def __call__(self) -> object:
        if (now := time.monotonic()) >= self._due:
            self._value, self._due = self._ask(), now + 1
        return self._value


def file_stamp(path: Path | str) -> object:
    with suppress(OSError):
        found = os.stat(path)  # noqa: PTH116
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


class StoreFeed(Feed):
    """It follows a project's database, and the runners of the tasks that it last showed."""

    def __init__(self, where: Project) -> None:
        self.where, self.shown = where, list[Record]()
        self._changes, self._runners = listing.Changes(where.database), Sampled(self._look_at_runners)

    def stamp(self) -> object:
        return self._changes.version(), self._runners()

    def close(self) -> None:
        self._changes.close()

    def _look_at_runners(self) -> object:
        running = [task for task in self.shown if task["run"]]
        files = [RunFiles(self.where.run_folder(task["id"], task["run"])) for task in running]
        logs = [file_stamp(task["log_path"] or "") for task in running]
        return logs, [(file_stamp(each.report), is_locked(each.lock)) for each in files]


class Tasks(StoreFeed):
    """After the first reading, only the tasks that have changed."""

    def read(self) -> object:
        database, before = self.where.database, {task["id"]: task for task in self.shown}
        self.shown = overview.lines(self.where)
        return {
            "whole": not before,
            "changed": [task for task in self.shown if before.get(task["id"]) != task],
            "gone": sorted(before.keys() - {task["id"] for task in self.shown}),
            "total": listing.counts(database)["tasks"],
            "items": listing.items_for_operator(database),
            "halt": halts.current(database),
        }


class Task(StoreFeed):
    def __init__(self, where: Project, task_id: str) -> None:
        super().__init__(where)
        self._id = task_id

    def read(self) -> object:
        task = overview.details(self.where, self._id)
        self.shown = [task, *task["children"]]
        return task


class Log(Feed):
    """The end of an attempt's log, and then whatever is added."""

    def __init__(self, where: Project, task_id: str, attempt: int, after: int = 0) -> None:
        self._path, self._after = log_pages.path_of(where, task_id, attempt), after

    def stamp(self) -> object:
        return file_stamp(self._path)

    def read(self) -> object:
        page = log_pages.read(self._path, after=self._after)
        self._after = page.end
        return page


class Projects(Feed):
    """Each with the number of its tasks that need a person."""

    def __init__(self) -> None:
        self._file, self._changes = console_state.file(), dict[str, listing.Changes]()
        self._stamp = Sampled(lambda: (file_stamp(self._file), [c.version() for c in self._changes.values()]))

    def stamp(self) -> object:
        return self._stamp()

    def read(self) -> object:
        found = []
        for name, root in console_state.load().projects.items():
            database, needs_you = Project(Path(root), Path(root), Path(root)).database, 0
            self._changes.setdefault(root, listing.Changes(database))
            with suppress(DeliveryError):  # its own page says what is wrong
                needs_you = listing.counts(database)["needs_you"]
            found.append({"id": name, "name": Path(root).name, "root": root, "needs_you": needs_you})
        return found

    def close(self) -> None:
        for changes in self._changes.values():
            changes.close()
