"""Everything that the state machine remembers about a task."""

from dataclasses import dataclass
from enum import StrEnum

from delivery.core.pulls import Comment, Verdict
from delivery.core.states import State


class Action(StrEnum):
    """Something to do in the world. Its arguments are in the task, and it is safe to repeat."""

    LAUNCH = "launch"  # start the current run
    STOP = "stop"  # end the current run, and save what it left
    PUBLISH = "publish"  # push the work, and open the pull request if there is none
    ANSWER = "answer"  # reply to the feedback, and ask for review again
    RERUN = "rerun"  # run the failed or cancelled checks again
    CALL_OFF = "call_off"  # end the tasks that work for this one
    MERGE = "merge"
    CLOSE_ISSUE = "close_issue"
    FORGET = "forget"  # delete the saved environment

    @property
    def winds_down(self) -> bool:
        return self in (Action.STOP, Action.CALL_OFF, Action.FORGET)


class Job(StrEnum):
    """What a run is for. Only ATTEMPT opens a new attempt; the rest go on with the last one."""

    ATTEMPT = "attempt"
    RESUME = "resume"  # the agent goes on, in the worktree as it stands
    COLLECT = "collect"  # commit and check what a person left in the worktree
    RECHECK = "recheck"  # check the work so far in a clean worktree
    REVIEW = "review"  # another conversation reads the work, and can change nothing

    @property
    def needs_agent(self) -> bool:
        """Whether the task's own agent works in it, and so can be given a message."""
        return self in (Job.ATTEMPT, Job.RESUME)

    @property
    def uses_model(self) -> bool:
        return self.needs_agent or self == Job.REVIEW


@dataclass(frozen=True)
class Choice:
    driver: str
    model: str | None = None


@dataclass(frozen=True)
class Work:
    job: Job = Job.ATTEMPT
    with_base: bool = False  # bring in the base first
    free: bool = False  # an attempt that the agent's own work did not make necessary
    checked: bool = False  # the task's `checked` is fresh, so the check need not run again
    reviewer: Choice | None = None

    @property
    def activity(self) -> str:
        if self.reviewer:
            return f"the review by {self.reviewer.driver}"
        return "the agent" if self.job.needs_agent else "the check"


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
    tests: int | None = None  # how many it said that it ran


@dataclass(frozen=True)
class Red:
    """One failed run of a hosted check, and what its log says of whose fault it is."""

    name: str
    run: str
    signature: str = ""
    tests: tuple[str, ...] = ()
    not_ours: str = ""  # why no change to the code would mend it
    suspicion: str = ""  # why it may pass if it runs again
    on_base: bool = False  # the base failed this check in the same way


@dataclass(frozen=True)
class Opinion:
    """What a driver, as an independent reviewer, made of one commit."""

    reviewer: str
    commit: str
    verdict: Verdict | None  # None: it gave none that could be read
    summary: str = ""
    findings: tuple[Comment, ...] = ()
    last_word: bool = True  # False: it has another try
    by: str = ""  # those who approved a team's items, where that stands in for this driver's review


@dataclass(frozen=True)
class Seat:
    """A place in a team. Its agent takes a turn whenever there is mail for it."""

    channel: str
    name: str
    role: str
    prompt: str
    writes: bool = False
    turns: int = 0
    asks: str = ""  # the question that its last turn ended with


@dataclass(frozen=True)
class Lead:
    """What a task that a team works on keeps about it. While the team works, the task's seat is the master's."""

    reviewer: Choice
    template: str = ""
    in_place: bool = False  # the result goes into the user's checkout
    max_cost_usd: float | None = None
    woken: int = 0  # the master's turns since a person's last word
    merged: int = 0
    cost_usd: float = 0  # the members' part of the task's cost
    last_attempt: int = 0  # the master's, once the team's work is over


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
    on: str = ""  # the label that a worker must have to run it
    away: bool = False  # its latest run went to a worker
    fix_base: bool = False  # a failure that the base has too is this task's to mend

    children: tuple[
        str, ...
    ] = ()  # hidden tasks that work for this one: a race's entrants, or a team's members
    racing: bool = False
    winner: str | None = None  # the entrant whose work this task goes on from
    parent: str | None = None
    seat: Seat | None = None
    lead: Lead | None = None

    attempt_count: int = 0
    max_attempts: int = 3
    budget: int = 3  # the attempts that a person's new word grants
    corrections: int = 0  # how many redirects there have been
    failure: Failure | None = None
    setbacks: tuple[Setback, ...] = ()
    heeded: int = 0  # the attempts made before a person's last word; repeats are counted from there
    first_choice: Choice | None = None  # the driver that a fallback took over from
    stumbles: int = 0  # free repeats within this attempt
    cost_usd: float | None = None

    due: Work | None = None  # the next run
    run: int = 0
    running: Work | None = None  # the current run, until its outcome is taken in
    paused_run: int = 0  # a run that `delivery stop` interrupted
    pending: tuple[Action, ...] = ()
    stuck_since: float | None = None  # when the first pending action began to go unanswered
    tried_at: float = 0  # when it last did

    work_commit: str | None = None  # the work so far, finished or not
    judged_commit: str | None = None  # the last finished work; an attempt must change something from it
    checked: Checked | None = None
    anchor: str | None = None  # the work as it first failed, or was last accepted: retries are held to it
    anchor_tests: int | None = None  # how many tests the check ran then
    concerns: tuple[str, ...] = ()  # how the head asks less of the checks than the anchor does
    accepted_concerns: tuple[str, ...] = ()

    pr_number: int | None = None
    pr_url: str | None = None
    head: str | None = None  # the tip of the pull request's branch, which `gates` are about
    head_since: float = 0
    blind_since: float | None = None  # when the forge stopped telling us what the gates need
    same_work: tuple[str, ...] = ()  # earlier heads that lack only the base, as merged in by us
    gates: tuple[Gate, ...] = ()
    ci_status: str | None = None
    known_checks: tuple[str, ...] = ()  # the checks that earlier heads had
    reds: tuple[Red, ...] = ()  # the checks that have failed on this head
    reruns: tuple[Red, ...] = ()  # runs of checks on this head that we asked to have repeated
    rerun_at: float = 0  # when the forge took the last of those; 0 if it would not
    excused: bool = False  # the head is red, but not by the agent's doing
    blamed: str | None = None  # a commit whose red checks a person has handed to the agent all the same
    opinions: tuple[Opinion, ...] = ()  # each reviewing driver's latest
    accepted: str | None = None  # the commit whose holds a person released
    accepted_at: float = 0
    merge_refused: str | None = None  # a commit that `auto_merge` does not try again
    enqueued: str | None = None  # the commit that was last seen in the forge's merge queue
    heard: tuple[str, ...] = ()  # feedback that the agent has been given
    feedback: tuple[Comment, ...] = ()  # the part of it that is not answered yet

    def is_head(self, commit: str | None) -> bool:
        return commit is not None and commit in (self.head, *self.same_work)

    @property
    def leading(self) -> bool:
        return self.lead is not None and self.seat is not None

    @property
    def reads_only(self) -> bool:
        """Whatever its present run leaves in the worktree is not the task's work."""
        return bool((self.seat and not self.seat.writes) or (self.running and self.running.reviewer))

    @property
    def is_idle(self) -> bool:
        return not (self.running or self.due or self.pending or self.hold)
