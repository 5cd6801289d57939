"""What must hold after a soak, judged from git, the forge, the process table and the soak's own records.

Each check yields what it finds wrong.
"""

import hashlib
import re
from collections import Counter, defaultdict
from contextlib import suppress
from statistics import median

import psutil

from tests.soak.person import STORIES, story_of
from tests.support.forges.git import git

MOST_MEGABYTES = 100
_FEWEST_SAMPLES = 8
_SAMPLES_FOR_A_TREND = 600  # a younger watcher may still be loading what it needs


class Audit:
    def __init__(self, world, ci, person):
        self.world, self.ci, self.person = world, ci, person
        self.claims, self.unearned = set(), []
        self.samples = defaultdict(list)  # by watcher: megabytes and open files
        self.checks = {
            "nothing lost": self.lost,
            "one pull request a task": self.doubled,
            "no false ready": self.falsely_ready,
            "no stranded task": self.stranded_tasks,
            "no stranded process": self.stranded_processes,
            "no stranded session": self.stranded_sessions,
            "no stranded worktree": self.stranded_worktrees,
            "no wasted attempt": self.wasted_attempts,
            "one-line errors": self.bad_errors,
            "a lean watcher": self.heavy_watcher,
        }

    def watch(self):
        while not self.world.over.wait(0.5):
            self._hear_claims()
            with suppress(ValueError, OSError, psutil.Error):
                watcher = psutil.Process(int((self.world.state / "watcher.lock").read_text()))
                if "delivery.runtime.watching" in watcher.cmdline():
                    self.samples[watcher.pid].append((watcher.memory_info().rss / 1e6, watcher.num_fds()))

    def _hear_claims(self):
        """A claim is judged when it is first seen, so a check that passes later does not excuse it."""
        query = """SELECT task_id, message FROM task_events WHERE event_type = 'ready'
            UNION SELECT id, json_extract(machine, '$.head') FROM tasks WHERE status = 'ready_to_merge'"""
        for task, text in map(dict.values, self.world.sql(query)):
            claim = (task, re.search("[0-9a-f]{8}", text)[0])
            if claim not in self.claims and not self.ci.has_earned(*claim):
                self.unearned.append(claim)
            self.claims.add(claim)

    def receipts(self):
        """Whether it was work or put aside, the task, and the blob, of each file that an agent wrote."""
        for line in (self.world.user.notes / "receipts").read_bytes().splitlines(keepends=True):
            yield *line.decode().split()[:2], hashlib.sha1(b"blob %d\0%s" % (len(line), line)).hexdigest()

    def lost(self):
        # Not --all, which takes in each worktree's HEAD.
        kept = set(self.world.user.git("rev-list", "--objects", "--no-object-names", "--glob=refs/*").split())
        self.ci.fetch()
        on_main = set(git(self.ci.mirror, "rev-list", "--objects", "--no-object-names", "main").split())
        merged = {row["id"] for row in self._tasks() if row["status"] == "merged"}
        for kind, task, blob in self.receipts():
            if blob not in kept:
                yield f"{task}: blob {blob} ({kind}) is on no ref"
            elif kind == "work" and task in merged and blob not in on_main:
                yield f"{task} was merged without blob {blob}"
        for task, commit in self.person.pushed.items():
            if task in merged and commit not in on_main:
                yield f"{task}: the teammate's commit {commit} was overwritten"

    def doubled(self):
        counts = Counter(pull.branch for pull in self.world.repository.pulls())
        return (f"{branch} has {count}" for branch, count in counts.items() if count > 1)

    def falsely_ready(self):
        self._hear_claims()
        yield from (f"{task} was called ready at {commit}" for task, commit in self.unearned)
        merged = {pull.branch: pull for pull in self.world.repository.pulls() if pull.state == "merged"}
        for row in self._tasks():
            pull = merged.get(f"swarm/{row['id']}")
            if pull and not self.ci.has_earned(row["id"], pull.head):
                yield f"{row['id']} was merged at {pull.head}"
            if row["status"] == "merged" and not pull:
                yield f"{row['id']} is called merged, and is not"

    def stranded_tasks(self):
        rows = {row["id"]: row for row in self._tasks()}
        for task in self.person.spawned:
            row, ending = rows.get(task), "abandoned" if story_of(task) == "kill" else "merged"
            if not (row and row["settled"] and row["status"] == ending):
                yield f"{task} is {row['status'] if row else 'not recorded'}"

    def stranded_processes(self):
        return (" ".join(argv)[:300] for _, argv in self.world.processes())

    def stranded_sessions(self):
        return self.world.user.tmux("list-sessions", "-F", "#{session_name}").stdout.split()

    def stranded_worktrees(self):
        user = self.world.user
        yield from user.git("worktree", "list").splitlines()[1:]
        yield from user.git("branch", "--list", "swarm-attempt/*").split()
        base = user.home / "code-worktrees"
        left = (
            *base.glob("*/t*"),
            *base.glob("*/.delivery/*"),
            *self.world.state.rglob("*environment.json*"),
        )
        yield from map(str, left)

    def wasted_attempts(self):
        """Only the story and a kill may cost one."""
        for row in self._tasks():
            allowed = STORIES[story_of(row["id"])][1] + self.world.kills[row["id"]]
            if row["attempt_count"] > allowed:
                yield f"{row['id']} took {row['attempt_count']} attempts, and {allowed} are explained"

    def bad_errors(self):
        for args, out, err in self.world.complaints:
            if "refused POST" in err:  # nothing here gives the forge a lasting reason to
                yield f"delivery {' '.join(args)} gave up: {err}"
            lines = err.splitlines()
            if not (lines and lines[-1].startswith("error: ")) or re.search(
                "Traceback|Unexpected", out + err
            ):
                yield f"delivery {' '.join(args)}: {out[-300:]}{err[-300:]}"
        for log in (self.world.preload.tracebacks, self.world.state / "errors.log"):
            if log.exists() and (text := log.read_text()):
                yield text[-3000:]

    def watcher_figures(self):
        """Of the watcher that lived longest: its samples, and the medians of their second and last quarters."""
        samples = max(self.samples.values(), key=len, default=[])
        if (size := len(samples)) < _FEWEST_SAMPLES:
            return None
        parts = (samples[size // 4 : size // 2], samples[-size // 4 :])
        return size, *([median(column) for column in zip(*part, strict=True)] for part in parts)

    def peak_megabytes(self):
        return max((megabytes for each in self.samples.values() for megabytes, _ in each), default=0)

    def heavy_watcher(self):
        if self.peak_megabytes() > MOST_MEGABYTES:
            yield f"it took {self.peak_megabytes():.0f} MB"
        if not (figures := self.watcher_figures()):
            yield "no watcher lived long enough to be measured"
            return
        samples, (megabytes, files), (later_megabytes, later_files) = figures
        if samples >= _SAMPLES_FOR_A_TREND and later_megabytes > megabytes + 10:
            yield f"it grew from {megabytes:.0f} to {later_megabytes:.0f} MB"
        if later_files > files + 10:
            yield f"its open files grew from {files:.0f} to {later_files:.0f}"

    def _tasks(self):
        return self.world.user.sql("SELECT id, status, settled, attempt_count FROM tasks")
