"""Everything that the state machine remembers about a task."""

from dataclasses import dataclass
from enum import StrEnum

from delivery.core.pulls import Comment
from delivery.core.states import State


class Action(StrEnum):
    """Something to do in the world. Its arguments are in the task, and it is safe to repeat."""

    LAUNCH = "launch"  # start the current run
    STOP = "stop"  # end the current run, and save what it left
    PUBLISH = "publish"  # push the work, and open the pull request if there is none
    ANSWER = "answer"  # reply to the feedback, and ask for review again
    RERUN = "rerun"  # run the failed or cancelled checks again
    MERGE = "merge"
    CLOSE_ISSUE = "close_issue"
    FORGET = "forget"  # delete the saved environment


class Job(StrEnum):
    """What a run is for. Only ATTEMPT opens a new attempt; the rest go on with the last one."""

    ATTEMPT = "attempt"
    RESUME = "resume"  # the agent goes on, in the worktree as it stands
    COLLECT = "collect"  # commit and check what a person left in the worktree
    RECHECK = "recheck"  # check the work so far in a clean worktree

    @property
    def needs_agent(self) -> bool:
        return self in (Job.ATTEMPT, Job.RESUME)


@dataclass(frozen=True)
class Work:
    job: Job = Job.ATTEMPT
    with_base: bool = False  # bring in the base first
    free: bool = False  # an attempt that the agent's own work did not make necessary


class Hold(StrEnum):
    """Why nothing starts until a person acts."""

    QUESTION = "question"
    TAKEN_OVER = "taken_over"
    REFUSED = "refused"
    IMPORTED = "imported"  # openclaw-swarm-core left it unfinished, and its agent may still be at work


@dataclass(frozen=True)
class Failure:
    code: str
    reason: str
    evidence: str = ""
    signature: str = ""  # equal for the same failure; empty where that can't be told
    log: str = ""  # the path of the whole log that `evidence` is taken from


@dataclass(frozen=True)
class Setback:
    """How one attempt ended badly."""

    attempt: int
    driver: str
    reason: str
    signature: str = ""


@dataclass(frozen=True)
class Checked:
    """The result of `check_command` on one commit."""

    commit: str
    command: str
    failure: Failure | None = None


class Mark(StrEnum):
    PASS = "pass"
    WAIT = "wait"  # it may pass by itself
    PERSON = "person"  # it waits for someone
    FAIL = "fail"  # it needs more work on the branch


@dataclass(frozen=True)
class Gate:
    name: str
    mark: Mark
    reason: str


@dataclass(frozen=True)
class Task:
    id: str
    driver: str
    model: str | None = None
    status: State = State.QUEUED
    waiting_on: str = ""
    needs_person: bool = False
    hold: Hold | None = None
    after: tuple[str, ...] = ()  # tasks that must merge first
    issue: int | None = None

    attempt_count: int = 0
    max_attempts: int = 3
    budget: int = 3  # the attempts that a person's new word grants
    corrections: int = 0  # how many redirects there have been
    failure: Failure | None = None
    setbacks: tuple[Setback, ...] = ()
    stumbles: int = 0  # free repeats within this attempt
    cost_usd: float | None = None

    due: Work | None = None  # the next run
    run: int = 0
    running: Work | None = None  # the current run, until its outcome is taken in
    pending: tuple[Action, ...] = ()
    stuck_since: float | None = None  # when the first pending action began to go unanswered

    work_commit: str | None = None  # the work so far, finished or not
    judged_commit: str | None = None  # the last finished work; an attempt must change something from it
    checked: Checked | None = None

    pr_number: int | None = None
    pr_url: str | None = None
    head: str | None = None  # the tip of the pull request's branch, which `gates` are about
    head_since: float = 0
    same_work: tuple[str, ...] = ()  # earlier heads that lack only the base, as merged in by us
    gates: tuple[Gate, ...] = ()
    ci_status: str | None = None
    known_checks: tuple[str, ...] = ()  # the checks that earlier heads had
    reruns: tuple[str, ...] = ()  # runs of checks on this head that we asked to have repeated
    accepted: str | None = None  # the commit whose holds a person released
    merge_refused: str | None = None  # a commit that `auto_merge` does not try again
    heard: tuple[str, ...] = ()  # feedback that the agent has been given
    feedback: tuple[Comment, ...] = ()  # the part of it that is not answered yet
