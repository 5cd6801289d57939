"""What a stand-in forge remembers about a repository."""

import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from delivery.core.pulls import CheckState, PullState, Verdict

# Ids come from one counter, which is also the clock: whatever has the higher id happened later.
next_id = itertools.count(1000).__next__


def time_of(record_id: int) -> str:
    return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=record_id)).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Run:
    commit: str
    name: str
    state: CheckState
    log: str = ""
    # job: the forge's own CI. status: a CI outside. app: a GitHub app's. bridge: GitLab's trigger job.
    kind: str = "job"
    workflow: str = "CI"  # its name; "CI/2" is another file with the same one
    twin: int = 0  # tells apart the jobs of one run that have one name
    event: str = "pull_request"
    optional: bool = False
    downstream: str = ""  # for a bridge, the commit whose pipeline it started
    attempt: int = 1
    id: int = field(default_factory=next_id)


@dataclass
class Suite:
    """A workflow run on GitHub, or a pipeline on GitLab."""

    commit: str
    workflow: str
    event: str
    outcome: str = ""  # in the forge's words, in place of what its jobs add up to
    attempt: int = 1
    id: int = field(default_factory=next_id)


@dataclass
class Opinion:
    by: str
    verdict: Verdict | None
    body: str
    commit: str
    pending: bool = False
    dismissed: bool = False
    id: int = field(default_factory=next_id)


@dataclass
class Thread:
    path: str
    line: int
    commit: str
    resolved: bool = False
    id: int = field(default_factory=next_id)


@dataclass
class Remark:
    by: str
    body: str
    thread: Thread | None = None
    pending: bool = False
    internal: bool = False  # GitLab
    id: int = field(default_factory=next_id)


@dataclass
class Change:
    number: int
    source: str  # the path of the repository that has the branch
    branch: str
    base: str
    title: str
    body: str
    author: str
    draft: bool = False
    state: PullState = PullState.OPEN
    versions: list[tuple[int, str, str]] = field(default_factory=list)  # id, head, base's tip
    opinions: list[Opinion] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    requested: list[str] = field(default_factory=list)
    queued: bool = False
    lag: str = ""

    @property
    def head(self) -> str:
        return self.versions[-1][1]

    @property
    def threads(self) -> list[Thread]:
        return list({remark.thread.id: remark.thread for remark in self.remarks if remark.thread}.values())

    @property
    def has_open_thread(self) -> bool:
        return any(r.thread and not r.thread.resolved and not r.pending for r in self.remarks)

    def standing(self, verdict: Verdict) -> list[str]:
        latest = {opinion.by: opinion for opinion in self.opinions if opinion.verdict}
        return [by for by, opinion in latest.items() if opinion.verdict is verdict and not opinion.dismissed]


@dataclass
class Ticket:
    title: str
    body: str
    open: bool = True


@dataclass(frozen=True)
class Rule:
    branch: str = ""
    checks: tuple[str, ...] = ()
    approvals: int = 0
    up_to_date: bool = False
    resolved_threads: bool = False
    ruleset: bool = False
    other: bool = False


@dataclass
class Fault:
    status: int
    times: int
    path: str
    headers: dict[str, str]
    body: object
