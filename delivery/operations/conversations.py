"""Looking at conversations and steering them, from any process. `direct.run` takes their turns.

With `limited`, a conversation outside `allowed_paths` is out of sight.
"""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from delivery.agents import encoding
from delivery.agents.events import Answer, Permission
from delivery.core.errors import DeliveryError
from delivery.operations import limits, texts
from delivery.runtime.direct import briefing
from delivery.runtime.direct.agent_process import ANSWER, STOP, YES
from delivery.runtime.direct.conversation import Conversation, Facts, missing
from delivery.runtime.direct.entries import Asked, Ended, Entry, Mode, Status

__all__ = ["Asked", "Ended"]

as_record = encoding.encode
_POLL_SECONDS = 0.05
_SECONDS_TO_STOP = 30


@dataclass(frozen=True)
class Summary:
    name: str
    title: str
    status: str  # running, or how the latest turn ended
    turns: int
    driver: str
    model: str | None
    workdir: str
    updated_at: float
    log_path: str


def listed(*, limited: bool) -> list[Summary]:
    """Latest first."""
    found = [_summary(each, facts) for each in Conversation.all(os.environ) if (facts := each.facts())]
    if limited:
        allowed = limits.allowed_paths()
        found = [each for each in found if any(map(Path(each.workdir).is_relative_to, allowed))]
    return sorted(found, key=lambda each: -each.updated_at)


def summary(name: str, *, limited: bool) -> Summary:
    return _summary(*_open(name, limited))


def entries(name: str, *, limited: bool) -> list[Entry]:
    return [entry for _, entry in _open(name, limited)[0].entries()]


def waiting(name: str, *, limited: bool) -> list[Permission]:
    """The running turn's requests that nobody has answered."""
    conversation, _ = _open(name, limited)
    unanswered: dict[str, Permission] = {}
    for _, entry in conversation.entries() if conversation.running else ():
        if isinstance(entry, Asked | Ended):
            unanswered.clear()
        elif isinstance(entry, Permission) and entry.waits:
            unanswered[entry.id] = entry
        elif isinstance(entry, Answer):
            unanswered.pop(entry.id, None)
    return list(unanswered.values())


def answer(name: str, request: str, allowed: bool) -> None:
    """For a person. It is not a tool to give to an agent."""
    if not request.isalnum() or all(each.id != request for each in waiting(name, limited=False)):
        raise DeliveryError(f"No request {request!r} of {name} is waiting for an answer.")
    _open(name, False)[0].post(ANSWER + request, YES if allowed else "no")


def stop(name: str, *, limited: bool) -> Summary:
    """End the running turn, if there is one, and wait until its files are listed."""
    conversation, _ = _open(name, limited)
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while conversation.running:
        if time.monotonic() > deadline:
            raise DeliveryError(f"{name} has not stopped yet.", "It will once its restore point is saved.")
        conversation.post(STOP)
        time.sleep(_POLL_SECONDS)
    return summary(name, limited=limited)


def rename(name: str, title: str, *, limited: bool) -> Summary:
    """Give it a title, and keep it from expiring. The name stays, since scripts and links hold it."""
    with _open(name, limited)[0].changing() as facts:
        facts.title, facts.named = " ".join(texts.require(title, "title").split())[:200], True
    return summary(name, limited=limited)


def delete(name: str, *, limited: bool) -> None:
    """Its restore points stay, and so does the agent's own copy of the session."""
    _open(name, limited)[0].delete()


def as_task(name: str, addition: str | None = None, *, limited: bool) -> tuple[str, Path]:
    """The prompt and the folder with which `spawn` carries out what the conversation arrived at."""
    conversation, facts = _open(name, limited)
    if conversation.running:
        raise DeliveryError(f"The conversation {name} is in the middle of a turn.", "Wait for it to end.")
    exchanges = [pair for pair in conversation.exchanges() if pair[1].status == Status.DONE]
    if not exchanges:
        fix = f"Run `delivery {Mode.PLAN} --conversation {name} TASK` first."
        raise DeliveryError(f"The conversation {name} has no finished turn to hand over.", fix)
    return briefing.handover(exchanges, addition), Path(facts.workdir)


def _open(name: str, limited: bool) -> tuple[Conversation, Facts]:
    conversation = Conversation.at(name, os.environ)
    if not (facts := conversation.facts()):
        raise missing(name)
    if limited:
        limits.require_allowed(Path(facts.workdir))
    return conversation, facts


def _summary(conversation: Conversation, facts: Facts) -> Summary:
    return Summary(
        *(conversation.name, facts.title, conversation.state(facts), facts.turns, facts.driver, facts.model),
        *(facts.workdir, facts.updated_at, str(conversation.log)),
    )
