"""How a runner and the monitor talk: an order in, a report out, and a lock that shows the runner lives."""

import json
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from delivery.core.observation import Outcome
from delivery.workspace.files import is_locked, write_private

TASK_LOCK = "task.lock"
TICKET = "ticket.json"  # in the folder of a run that was sent to the workers


def stamp(path: Path) -> None:
    """Date a file by the monotonic clock, which all processes share, and neither sleep nor a person moves."""
    os.utime(path, (now := time.monotonic(), now))


def age(path: Path) -> float:
    """Seconds since the file was stamped; negative if it never was."""
    return time.monotonic() - path.stat().st_mtime


@dataclass(frozen=True)
class Order:
    """All that one run needs, so that it can start without the database or the settings."""

    root: str
    task_id: str
    attempt: int
    worktree: str
    log: str
    driver: str
    driver_command: str
    model: str | None
    reasoning: str | None
    conversation: str | None
    counters: dict[str, float]  # the conversation's running totals before this run
    prompt: str | None  # None: no agent
    corrections: int
    subject: str  # for the commit, if the agent gives none
    judged: str  # a run that ends with this commit's files changed nothing
    conflicts: list[str]
    setup_command: str
    check_command: str
    run_hooks: bool
    timeout_seconds: float
    stall_seconds: float
    template: str
    screenshots: bool
    read_only: bool = False
    review: bool = False  # the agent is to give a verdict
    member: bool = False  # of a team, whose tools the agent is given
    withheld: list[str] = field(default_factory=list)  # variables that only those tools may see
    cost_left: float | None = None
    checked: str | None = None  # a commit whose check has just run in another worktree
    push: list[str] = field(default_factory=list)  # the remote, its branch and that one's commit, if any
    foreign: bool = False  # its commands came from a tracked file or another machine, and open no file


@dataclass
class Report:
    step: str = "starting"
    pid: int = 0  # the runner's; it is still that only while the lock is held
    family: list[tuple[int, float]] = field(default_factory=list)  # what it started, if unconfined
    conversation: str | None = None
    counters: dict[str, float] = field(default_factory=dict)
    usage: dict[str, float] = field(default_factory=dict)  # of this run alone
    exit_code: int | None = None
    summary: str = ""
    description: str = ""  # the pull request's, if the agent wrote one
    finished_commit: str | None = None
    crash: str = ""
    disk_was_full: bool = False
    outcome: Outcome | None = None
    worker: str = ""  # where it runs, if not here
    waiting: str = ""  # what it waits on, if that is not its step


@dataclass(frozen=True)
class RunFiles:
    folder: Path

    @property
    def lock(self) -> Path:
        return self.folder / "runner.lock"

    @property
    def order(self) -> Path:
        return self.folder / "order.json"

    @property
    def report(self) -> Path:
        """Once it exists no runner will start, so a second launch is harmless."""
        return self.folder / "report.json"

    def await_order(self) -> bool:
        """False if whoever launched the runner let go of the task without writing one."""
        while not self.order.exists() and is_locked(self.folder.parent / TASK_LOCK):
            time.sleep(0.002)
        return self.order.exists()

    def read_order(self) -> Order:
        return Order(**json.loads(self.order.read_bytes()))

    def write(self, record: Order | Report) -> None:
        write_private(self.order if isinstance(record, Order) else self.report, json.dumps(asdict(record)))
