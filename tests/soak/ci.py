"""The forge's CI and its reviewer. Their own records say which commits have earned `ready`."""

import time
from contextlib import suppress

import httpx

from delivery.core.pulls import CheckState, Verdict
from tests.support.forges.git import GitError, git, with_login
from tests.support.forges.gitea_server import ADMIN
from tests.support.forges.world import WRITER


class CI:
    def __init__(self, world, chance):
        self.world, self._chance = world, chance
        self.mirror = world.folder / "mirror"
        self.green, self.approved = set(), set()
        self._due, self._seen = {}, set()
        git(world.folder, "init", "--quiet", "--bare", str(self.mirror))

    def has_earned(self, task, commit):
        def among(commits):
            return any(each.startswith(commit) for each in list(commits))

        return among(self.green) and (among(self.approved) or not task.endswith("-review"))

    def fetch(self):
        repository = self.world.repository
        url = with_login(repository.push_url, ADMIN, repository.site.admin_token)
        git(self.mirror, "fetch", "--quiet", "--no-auto-gc", url, "+refs/heads/*:refs/heads/*")

    def work(self):
        pushed = self.world.proxy.pushed
        while not self.world.over.wait(0.3):
            if pushed.is_set():
                pushed.clear()
                try:
                    self._take_in()
                except GitError:
                    pushed.set()
            for job, moment in list(self._due.items()):
                if moment < time.monotonic():
                    with suppress(httpx.HTTPError):
                        step, *subject = job
                        if step(*subject):
                            del self._due[job]

    def _take_in(self):
        self.fetch()
        tips = git(
            self.mirror, "for-each-ref", "--format=%(refname:strip=3) %(objectname)", "refs/heads/swarm"
        )
        for task, commit in map(str.split, tips.splitlines()):
            if commit not in self._seen:
                self._seen.add(commit)
                self._later(self._check, task, commit)

    def _later(self, *job):
        """Late enough for a monitor to look first, and to jump to a conclusion if it would."""
        self._due[job] = time.monotonic() + self._chance.uniform(1, 6)

    def _check(self, task, commit):
        if git(self.mirror, "ls-tree", commit, "fails-ci", "fails-check"):
            self.world.repository.set_check(commit, "test", CheckState.FAILED, "error: fails-ci is there")
            return True
        self.green.add(commit)
        self.world.repository.set_check(commit, "test", CheckState.PASSED)
        if task.endswith("-review"):
            self._later(self._approve, task, commit)
        return True

    def _approve(self, task, commit):
        rows = self.world.sql("SELECT pr_number FROM tasks WHERE id = ? AND pr_number", task)
        if rows:
            self.approved.add(commit)
            review = {"event": Verdict.APPROVED.upper(), "commit_id": commit}
            self.world.repository.api("POST", f"/pulls/{rows[0]['pr_number']}/reviews", WRITER, **review)
        return bool(rows)
