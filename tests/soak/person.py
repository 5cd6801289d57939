"""The person who sees each task through its story. They repeat a command that failed, and mend nothing."""

import threading
import time
from collections import Counter

from tests.support.forges.git import GitError
from tests.support.forges.world import WRITER

# How often each story is told, and the attempts that it takes.
STORIES = {
    "plain": (7, 1),
    "commit": (2, 1),  # the agent commits half of its work itself
    "stash": (1, 1),  # and here hides a file in a stash
    "review": (1, 1),  # an approval is required
    "check": (2, 2),  # check_command fails once
    "ci": (2, 2),  # the forge's check fails once
    "conflict": (2, 2),  # the base gets a file of the same name
    "pushed": (1, 2),  # a teammate pushes a red commit just before the merge
    "redirect": (2, 1),
    "kill": (3, 1),
    "revive": (1, 2),  # killed, then retried
}
_PATIENCE_SECONDS = 900  # for one step of a story, on a machine that may be very busy


def story_of(task):
    return task.partition("-")[2]


def names(chance):
    """Task ids without end. Every story comes once before any is repeated."""
    stories = chance.sample(list(STORIES), len(STORIES))
    for number in range(1, 1 << 30):
        weights = [weight for weight, _ in STORIES.values()]
        yield f"t{number:03}-{stories.pop() if stories else chance.choices(list(STORIES), weights)[0]}"


class _GaveUpError(Exception):
    pass


class Person:
    def __init__(self, world):
        self.world = world
        self.spawned, self.endings = [], Counter()
        self.pushed = {}  # by task: the teammate's commit
        self._pushing, self._merging = threading.Lock(), threading.Semaphore(2)

    def see_through(self, task):
        self.spawned.append(task)
        try:
            self._tell(task, story_of(task))
        except _GaveUpError as reason:
            self.world.violate("no stranded task", f"{task}: {reason}")
            while not self.world.run("kill", task) and self._row(task).get("status") not in (None, "merged"):
                time.sleep(3)
        self.endings[self._until(task, lambda row: row["settled"], strict=False)["status"]] += 1

    def look_in(self):
        """`status` does not advance a task. It is all that stands in for cron here."""
        for turn in range(1 << 30):
            if self.world.over.wait(10):
                return
            self.world.run("status", "--active", "--format", "json")
            if turn % 6 == 5:
                self.world.run("cleanup")

    def _tell(self, task, story):
        env = {"DELIVERY_REQUIRED_REVIEWS": WRITER} if story == "review" else {}
        while not self.world.run("spawn", "--task-id", task, "--prompt", f"Do {task}", env=env):
            time.sleep(1.5)
        if story in ("redirect", "kill", "revive"):
            self._until(task, lambda _: (self.world.user.notes / f"{task}.waits").exists())
        if story == "redirect":
            self._insist(task, "correction", "redirect", task, "Go on")
        if story in ("kill", "revive"):
            self._insist(task, "kill", "kill", task)
        if story == "kill":
            return
        if story == "revive":
            self._insist(task, "correction", "retry", task, "--message", "Go on")
        if story == "conflict":
            self._until(task, lambda row: row["attempt_count"] and row["pr_number"])
            self._push("main", {f"{task}.txt": "theirs\n"})
        if story == "pushed":
            self._until(task, lambda row: row["status"] == "ready_to_merge")
            self.pushed[task] = self._push(f"swarm/{task}", {"fails-ci": ""})
            self.world.run("merge", task)

        def merged(row):
            if row["status"] == "ready_to_merge":
                with self._merging:
                    self.world.run("merge", task)
            return self._row(task).get("status") == "merged"

        self._until(task, merged)

    def _insist(self, task, event, *command):
        """A command that was killed may have taken effect."""

        def taken(_):
            query = "SELECT count(*) AS n FROM task_events WHERE task_id = ? AND event_type = ?"
            rows = self.world.sql(query, task, event)
            return rows and (rows[0]["n"] or self.world.run(*command))

        self._until(task, taken, strict=False)

    def _push(self, branch, files):
        for _ in range(20):  # a merge may move the branch meanwhile
            try:
                with self._pushing:
                    commit = self.world.repository.push(branch, files)
            except GitError:
                continue
            self.world.proxy.pushed.set()
            return commit
        raise AssertionError(f"The teammate can't push to {branch}.")

    def _row(self, task):
        query = """SELECT id, status, settled, attempt_count, pr_number, waiting_on, last_error_reason,
            json_extract(machine, '$.hold') AS hold FROM tasks WHERE id = ?"""
        return next(iter(self.world.sql(query, task)), {})

    def _until(self, task, reached, *, strict=True):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not ((row := self._row(task)) and reached(row)):
            if strict and row and (row["hold"] or row["status"] == "abandoned"):
                raise _GaveUpError(f"{row['status']}: {row['last_error_reason']}")
            if time.monotonic() > deadline and row:
                if strict:
                    raise _GaveUpError(f"still {row['status']}, waiting on {row['waiting_on']}")
                return row
            time.sleep(0.7)
        return row
