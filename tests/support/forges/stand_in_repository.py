"""A repository on a stand-in forge: real git, and records of everything else."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import httpx

from delivery.core.pulls import CheckState, PullState, Verdict
from tests.support.forges.git import GitError, git, with_login
from tests.support.forges.records import (
    Change,
    Fault,
    Opinion,
    Remark,
    Rule,
    Run,
    Suite,
    Thread,
    Ticket,
    next_id,
)
from tests.support.forges.world import OUTSIDER, TEAMMATE, US, WRITER, Access, Files, Pull, Repository

if TYPE_CHECKING:
    from tests.support.forges.stand_in import StandIn


class StandInRepository(Repository):
    def __init__(self, site: "StandIn", name: str, access: Access, private: bool) -> None:
        super().__init__(site.folder / "scratch" / name)
        self.site, self.name, self.access, self.private = site, name, access, private
        self.project = f"{site.owner}/{name}"
        # A token for each repository, so that one test's faults and counts never touch another's.
        self.token = f"token-of-{name}-{next_id()}"
        self.settings = {"forge": site.name, "forge_url": site.url}
        self.tokens = {site.token_variable: self.token}
        self.clone_url = self.push_url = f"{site.url}/{self.project}.git"
        self.projects = {self.project: next_id()}  # it and its forks, with their ids
        self.tips: dict[str, dict[str, str]] = {}
        self.changes: dict[int, Change] = {}
        self.tickets: dict[int, Ticket] = {}
        self.runs: list[Run] = []
        self.suites: list[Suite] = []
        self.rule = Rule()
        self.faults: list[Fault] = []
        self.uploads: dict[str, bytes] = {}
        self._webhooks: list[tuple[str, str]] = []
        # What a test may read or set.
        self.requests: list[str] = []  # "METHOD path" of each API request that carried our token
        self.points = 0  # spent on GitHub's GraphQL
        self.quota = 5000  # what is left of an hourly 5,000
        self.reruns: list[str] = []
        self.on_rerun: Callable[[str, str], None] = lambda commit, name: (
            None
        )  # after the pending run is added
        self.squash_only = False
        self.merge_queue = False  # a queued pull request stays queued until `merge`
        self.fine_grained_token = False  # GitHub
        self.broken: set[int] = set()  # pull requests of which a part cannot be read
        self.merged_results = False  # GitLab: pipelines run on the head merged into the base

    def start(self, files: Files | None) -> None:
        self.bare().mkdir(parents=True)
        git(self.bare(), "init", "--quiet", "--bare", "--initial-branch=main", "--template=")
        self._seed(files)
        if self.access == "fork":
            self.push_url = f"{self.site.url}/{self._fork(US)}.git"

    # Only on stand-ins.

    def fail(
        self, status: int, *, times: int = 1, path: str = "", retry_after: int = 0, body: Any = None
    ) -> None:
        """Answer so to the next API requests whose path contains `path`."""
        headers = {"Retry-After": str(retry_after)} if retry_after else {}
        self.faults.append(Fault(status, times, path, headers, body or {"message": "Injected."}))

    def stale_head(self, number: int, lag: Literal["head", "checks", ""] = "head") -> None:
        """Keep reporting the present head after a push, or only its checks. An empty `lag` catches up."""
        self.changes[number].lag = lag
        self.sync()

    def set_workflow(
        self, commit: str, outcome: str, workflow: str = "CI", event: str = "pull_request"
    ) -> None:
        """A new workflow run or pipeline with no job, such as `queued` or `startup_failure`, or `failed`."""
        self.suites.append(Suite(commit, workflow, event, outcome))

    # The common interface.

    def set_check(self, commit: str, name: str, state: CheckState, log: str = "", **details: Any) -> None:
        """`details` are further fields of Run."""
        with self.site.lock:
            run = Run(commit, name, state, log, **details)
            if not self.suite_of(run):
                self.suites.append(Suite(commit, run.workflow, run.event))
            self.runs.append(replace(run, attempt=self.suite_of(run).attempt))
        self.announce()

    def protect(
        self,
        *,
        checks: tuple[str, ...] = (),
        approvals: int = 0,
        up_to_date: bool = False,
        branch: str = "main",
        **details: bool,
    ) -> None:
        """`details` are further fields of Rule. `other` is a rule that no field of ours describes."""
        self.rule = Rule(branch, checks, approvals, up_to_date, **details)

    def allow_only_squash(self) -> None:
        self.squash_only = True

    def review(self, number: int, verdict: Verdict | None, body: str = "", *, by: str = WRITER) -> None:
        with self.site.lock:
            change = self.changes[number]
            change.opinions.append(Opinion(by, verdict, body, change.head))
            change.requested = [name for name in change.requested if name != by]
        self.announce()

    def dismiss(self, number: int, *, by: str = WRITER) -> None:
        [o for o in self.changes[number].opinions if o.by == by and o.verdict][-1].dismissed = True

    def comment(self, number: int, body: str, *, by: str = WRITER, path: str = "", line: int = 1) -> None:
        change = self.changes[number]
        change.remarks.append(Remark(by, body, Thread(path, line, change.head) if path else None))
        self.announce()

    def draft_comment(self, number: int, body: str, *, path: str, by: str = US) -> None:
        change = self.changes[number]
        change.remarks.append(Remark(by, body, Thread(path, 1, change.head), pending=True))
        change.opinions.append(Opinion(by, None, body, change.head, pending=True))

    def resolve(self, number: int, body: str) -> None:
        (thread,) = (r.thread for r in self.changes[number].remarks if r.thread and r.body == body)
        thread.resolved = True

    def open_from_stranger(self, branch: str) -> int:
        fork = self._fork(OUTSIDER)
        self._push_as_stranger(f"{self.site.url}/{fork}.git", branch)
        return self.add_change(fork, branch, "main", "A stranger's change", "", OUTSIDER).number

    def create_issue(self, title: str, body: str) -> int:
        number = self._next_number()
        self.tickets[number] = Ticket(title, body)
        return number

    def issue_is_open(self, number: int) -> bool:
        return self.tickets[number].open

    def merge(self, number: int, *, squash: bool = False) -> None:
        with self.site.lock:
            change = self.changes[number]
            parents = (self.base_tip(change),) if squash else (self.base_tip(change), change.head)
            git(self.bare(), "update-ref", f"refs/heads/{change.base}", self.merged_commit(change, parents))
            change.state, change.queued = PullState.MERGED, False
            self.sync()
        self.announce()

    def close(self, number: int) -> None:
        self.changes[number].state = PullState.CLOSED
        self.announce()

    def pulls(self) -> list[Pull]:
        with self.site.lock:
            changes = self.changes.values()
            return [
                Pull(c.number, c.state, c.branch, c.head, c.base, c.title, c.body, c.author) for c in changes
            ]

    def comments(self, number: int) -> list[tuple[str, str]]:
        return [(remark.by, remark.body) for remark in self.changes[number].remarks if not remark.pending]

    def review_requests(self, number: int) -> list[str]:
        return list(self.changes[number].requested)

    def add_webhook(self, url: str, secret: str) -> None:
        self._webhooks.append((url, secret))

    # For the stand-in's own use.

    def bare(self, project: str = "") -> Path:
        return self.site.folder / f"{project or self.project}.git"

    def can_write(self, person: str) -> bool:
        return person in (WRITER, TEAMMATE) or (person == US and self.access != "fork")

    def rule_for(self, change: Change) -> Rule:
        return self.rule if self.rule.branch == change.base else Rule()

    def approvals_left(self, change: Change) -> int:
        given = sum(map(self.can_write, change.standing(Verdict.APPROVED)))
        return max(self.rule_for(change).approvals - given, 0)

    def base_tip(self, change: Change) -> str:
        return self.tips[self.project][change.base]

    def conflicts(self, change: Change) -> bool:
        return _merged_tree(self.bare(), self.base_tip(change), change.head) is None

    def behind_by(self, change: Change) -> int:
        return int(git(self.bare(), "rev-list", "--count", f"{change.head}..{self.base_tip(change)}"))

    def merged_commit(self, change: Change, parents: tuple[str, ...]) -> str:
        tree = _merged_tree(self.bare(), self.base_tip(change), change.head)
        assert tree, f"pull request {change.number} conflicts with its base"
        return git(
            self.bare(), "commit-tree", tree, *(f"-p{parent}" for parent in parents), stdin=change.title
        )

    def diff(self, old: str, new: str, path: str) -> str:
        text = git(self.bare(), "diff", f"{old}...{new}", "--", path)
        return text[text.find("@@") :]

    def suite_of(self, run: Run) -> Suite | None:
        key = (run.commit, run.workflow, run.event)
        return next(
            (suite for suite in self.suites if (suite.commit, suite.workflow, suite.event) == key), None
        )

    def latest_runs(self, commit: str) -> list[Run]:
        return list(
            {
                (r.kind, r.workflow, r.event, r.name, r.twin): r for r in self.runs if r.commit == commit
            }.values()
        )

    def rerun(self, run: Run) -> None:
        self.reruns.append(run.name)
        self.set_check(run.commit, run.name, CheckState.PENDING, workflow=run.workflow, event=run.event)
        self.on_rerun(run.commit, run.name)

    def open_change(self, source: str, branch: str, base: str) -> Change | None:
        wanted = (source, branch, base, PullState.OPEN)
        return next(
            (c for c in self.changes.values() if (c.source, c.branch, c.base, c.state) == wanted), None
        )

    def add_change(self, *fields: Any) -> Change:
        with self.site.lock:
            change = Change(self._next_number(), *fields)
            self._follow(change)
            self.changes[change.number] = change
            return change

    def sync(self) -> None:
        """Take in what was pushed."""
        with self.site.lock:
            for project in self.projects:
                refs = git(
                    self.bare(project),
                    "for-each-ref",
                    "--format=%(refname:lstrip=2) %(objectname)",
                    "refs/heads",
                )
                self.tips[project] = dict(line.split() for line in refs.splitlines())
            for change in self.changes.values():
                if change.state is PullState.OPEN and change.lag != "head":
                    self._follow(change)

    def announce(self) -> None:
        for url, secret in self._webhooks:
            body = f'{{"event": {next_id()}}}'.encode()
            threading.Thread(
                target=_post, args=(url, body, self.site.sign(body, secret)), daemon=True
            ).start()

    def _follow(self, change: Change) -> None:
        head = self.tips[change.source].get(change.branch)
        if head and not (change.versions and change.head == head):
            ref = self.site.pull_ref.format(change.number)
            if change.source == self.project:
                git(self.bare(), "update-ref", ref, head)
            else:
                git(self.bare(), "fetch", "--quiet", str(self.bare(change.source)), f"+{change.branch}:{ref}")
            change.versions.append((next_id(), head, self.base_tip(change)))

    def _next_number(self) -> int:
        return len(self.changes) + len(self.tickets) + 1

    def _fork(self, by: str) -> str:
        project = f"{by}/{self.name}"
        if project not in self.projects:
            git(self.site.folder, "clone", "--quiet", "--bare", str(self.bare()), str(self.bare(project)))
            self.projects[project] = next_id()
            self.sync()
        return project

    def _writable(self, url: str) -> str:
        return with_login(url, WRITER, self.site.master_token)


@cache
def _merged_tree(bare: Path, base: str, head: str) -> str | None:
    with suppress(GitError):
        return git(bare, "merge-tree", "--write-tree", base, head)
    return None


def _post(url: str, body: bytes, headers: dict[str, str]) -> None:
    with suppress(httpx.HTTPError):  # a forge does not mind whether anyone listens
        httpx.post(url, content=body, headers=headers, trust_env=False, verify=False)
