"""What each event's message says."""

from collections.abc import Collection

from delivery.core.decision import Decision
from delivery.core.states import State
from delivery.core.task import Task
from delivery.runtime.notices.events import NEEDS_PERSON, NOISY, PROGRESS
from delivery.runtime.notices.message import Line, Message, link, tidy

_HEADLINES = {
    State.READY: "[swarm] Task {} in {} is ready to merge.",
    State.MERGED: "[swarm] Task {} in {} was merged.",
    NEEDS_PERSON: "[swarm] Task {} in {} needs you.",
    State.FAILED: "[swarm] Task {} in {} had a setback.",
    State.CI_FAILED: "[swarm] Task {} in {} failed its checks.",
    State.CHANGES_REQUESTED: "[swarm] Task {} in {} was asked for changes.",
    State.ABANDONED: "[swarm] Task {} in {} was abandoned.",
    PROGRESS: "System: [swarm-progress] Task {} in {} is under way.",
}


def compose(
    event: str, decision: Decision, repository: str, title: str, minutes: float, secrets: Collection[str]
) -> Message:
    task = decision.task
    lines: list[Line] = [(_HEADLINES[event], task.id, repository), ("Title: {}", title)]
    if event in NOISY:
        lines += [("Cause: {}", each.message) for each in decision.events if each.new == event != each.old][
            :1
        ]
    elif event == NEEDS_PERSON and task.failure and task.status in (State.ABANDONED, State.READY):
        lines.append(("Cause: {}", task.failure.reason))
    elif event in (NEEDS_PERSON, PROGRESS) and task.waiting_on:
        lines.append(("Waits on: {}", task.waiting_on))
    status = event if event in NOISY else task.status
    commit = f", commit {task.head[:8]}" if task.head else ""
    # After a failure the count may be that of the retry already.
    attempt = "" if event in NOISY else f", attempt {task.attempt_count}/{task.max_attempts}"
    age = f", {minutes:.0f} min in" if event == PROGRESS else ""
    lines.append((f"Status: {status}{commit}{attempt}{age}, driver {{}}", task.driver))
    lines = [(ours, *(tidy(text, secrets) for text in theirs)) for ours, *theirs in lines]
    if task.pr_url and task.pr_url.startswith("http"):  # the local forge has nothing to open
        lines.append(link("Pull request", tidy(task.pr_url, secrets)))
    return Message(tuple(lines), _advice(event, task))


def _advice(event: str, task: Task) -> tuple[Line, ...]:
    show = f"delivery show {task.id}"
    if task.status == State.ABANDONED and event in (NEEDS_PERSON, State.ABANDONED):
        return (("Next: {}, then {}", show, f"delivery retry {task.id}"),)
    if event == NEEDS_PERSON:
        return (("Next: {}", show),)
    if event == State.READY and task.needs_person:
        return (("Next: {}", f"delivery merge {task.id}"),)
    return ()
