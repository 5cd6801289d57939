"""The answer of the core: the task as it becomes, and the events that got it there."""

from dataclasses import dataclass, field, replace
from typing import Any

from delivery.core.states import TRANSITIONS, State, Trigger
from delivery.core.task import Action, Failure, Red, Setback, Task, Work


@dataclass(frozen=True)
class Event:
    kind: str
    message: str
    old: State
    new: State


@dataclass
class Decision:
    """Built up within one call to the core. The actions to take are the task's `pending`."""

    task: Task
    events: list[Event] = field(default_factory=list)
    rest: tuple[str, float] | None = None  # a driver that no task may use until this time
    flakes: tuple[Red, ...] = ()  # failures that went away with no change, for every task to know of

    def set(self, **changes: Any) -> None:
        # Most decisions change nothing, and a watcher makes hundreds of them in a pass.
        if any(getattr(self.task, name) != value for name, value in changes.items()):
            self.task = replace(self.task, **changes)

    def note(self, kind: str, message: str) -> None:
        self.events.append(Event(kind, message, self.task.status, self.task.status))

    def move(self, trigger: Trigger, message: str) -> None:
        old = self.task.status
        new = TRANSITIONS[old][trigger]
        if new != old:
            self.events.append(Event(trigger, message, old, new))
            self.set(status=new)

    def do(self, action: Action) -> None:
        if action not in self.task.pending:
            self.set(pending=(*self.task.pending, action))

    def wait(self, reason: str, *, person: bool = False) -> None:
        self.set(waiting_on=reason, needs_person=person)

    def queue(self, work: Work | None, message: str) -> None:
        self.move(Trigger.QUEUE, message)
        self.set(due=work)
        if self.task.needs_person and not self.task.hold:
            self.wait("")

    def fail(self, trigger: Trigger, failure: Failure, work: Work) -> None:
        """Hold the failure against the current attempt, and line up the work that answers it."""
        task = self.task
        self.move(trigger, failure.reason)
        earlier = tuple(past for past in task.setbacks if past.attempt != task.attempt_count)
        setback = Setback(task.attempt_count, task.driver, failure.reason, failure.signature)
        self.set(failure=failure, setbacks=(*earlier, setback), due=work)
        if not task.anchor:
            self.set(anchor=task.work_commit, anchor_tests=task.checked.tests if task.checked else None)

    def renew(self) -> None:
        task = self.task
        self.set(max_attempts=max(task.max_attempts, task.attempt_count + task.budget))
        self.set(heeded=task.attempt_count, lead=task.lead and replace(task.lead, woken=0))

    def finish(self, trigger: Trigger, message: str) -> None:
        self.move(trigger, message)
        self.set(pending=(), hold=None, stuck_since=None)
        self.wait("")
        if self.task.running:
            self.do(Action.STOP)
        if self.task.children:
            self.do(Action.CALL_OFF)
        self.do(Action.FORGET)

    def abandon(self, failure: Failure) -> None:
        self.set(failure=failure)
        self.finish(Trigger.ABANDON, failure.reason)
