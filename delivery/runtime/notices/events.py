"""What there is to say about a task, and whether anyone asked to hear it. No I/O."""

from delivery.core.decision import Decision
from delivery.core.states import FINISHED, State
from delivery.core.task import Hold, Task
from delivery.runtime.settings import Settings

NEEDS_PERSON, PROGRESS = "needs_person", "progress"
USUAL = (State.READY, State.MERGED, NEEDS_PERSON)
NOISY = (State.FAILED, State.CI_FAILED, State.CHANGES_REQUESTED, State.ABANDONED)
_BY_A_PERSON = ("killed", "pr_closed")
_OF_A_COMMIT = (State.CI_FAILED, State.CHANGES_REQUESTED)


def wanted(settings: Settings) -> set[str]:
    events = set(settings.notify_events or (*USUAL, *NOISY))
    if not settings.notify_allow_failure_events:
        events -= set(NOISY)
    if not settings.notify_on_ready:
        events.discard(State.READY)
    return events


def standing(task: Task) -> dict[str, str]:
    """The events that hold of the task now, each with its occasion."""
    events: dict[str, str] = {}
    if task.status in (State.READY, State.MERGED):
        events[task.status] = task.head or ""
    if _needs_person(task):
        # A second question, with no commit since the first, is news too.
        events[NEEDS_PERSON] = f"{task.head or ''} {task.run} {task.status} {task.hold or ''}"
    return events


def news(before: Task, decision: Decision, settings: Settings) -> dict[str, str]:
    """The wanted events that this decision brings about, in order, each with its occasion."""
    task, earlier = decision.task, standing(before)
    # A retry may start in the same decision, so a failure is found among the moves.
    failures = [event.new for event in decision.events if event.new != event.old and event.new in NOISY]
    events: dict[str, str] = {
        state: (task.head or "") + ("" if state in _OF_A_COMMIT else f" {before.run}") for state in failures
    }
    events |= {
        event: occasion for event, occasion in standing(task).items() if earlier.get(event) != occasion
    }
    events = {event: occasion for event, occasion in events.items() if event in wanted(settings)}
    if State.ABANDONED in events:  # one message is enough
        events.pop(NEEDS_PERSON, None)
    elif NEEDS_PERSON in events:
        events.pop(task.status, None)
    return events


def is_outdated(event: str, occasion: str, status_then: str, task: Task) -> bool:
    """A failure is history, and stays true. So does the readiness of a commit that was then merged."""
    if event == PROGRESS:
        return task.status != status_then or not is_under_way(task)
    if event == State.READY and task.status == State.MERGED:
        return occasion != task.head
    return event not in NOISY and standing(task).get(event) != occasion


def is_under_way(task: Task) -> bool:
    return not (task.status in (*FINISHED, State.QUEUED, State.READY) or task.needs_person or task.hold)


def _needs_person(task: Task) -> bool:
    if task.status == State.ABANDONED:
        return task.failure is not None and task.failure.code not in _BY_A_PERSON
    if task.status == State.READY:
        return task.needs_person and task.merge_refused == task.head
    return task.needs_person and task.hold not in (Hold.TAKEN_OVER, Hold.IMPORTED)
