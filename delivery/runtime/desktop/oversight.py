"""One caller's actions: each is noted before it is done, halted by the stop, and if need be put to a person."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.evidence.masking import mask
from delivery.runtime.desktop import approvals, places, waits
from delivery.runtime.project import Project
from delivery.store import desktop_events
from delivery.workspace.files import locked

PERSON = "(you)"  # no task's id has brackets
_LONGEST_NOTE = 2000
_TURN_SECONDS = 20


@dataclass(frozen=True)
class Oversight:
    project: Project | None
    by: str  # a task's id, a role in brackets, or PERSON
    secrets: Collection[str]
    real: bool
    approval_seconds: float = 0
    announce: Callable[[str], None] = lambda _: None  # tells the person that a request waits
    keep: Callable[[str, bytes], None] | None = None  # files an image for the pull request

    @property
    def asks(self) -> bool:
        return self.real and self.by != PERSON

    def clean(self, text: str) -> str:
        return mask(text.encode(errors="replace").decode(), self.secrets)[:_LONGEST_NOTE]

    @contextmanager
    def action(self, name: str, details: str, gone: threading.Event, *, looks: bool) -> Iterator["Action"]:
        action = Action(self, places.database(self.project), name, gone, looks)
        words = (name, details, "on the real screen" * self.real)
        desktop_events.add(action.database, self.by, self.clean(" ".join(filter(None, words))))
        try:
            with ExitStack() as stack:
                action.require_going()
                if self.asks:
                    _take_screen(stack)
                yield action
        except DeliveryError as error:
            action.note(f"failed. {error.cause}")
            raise


@dataclass(frozen=True)
class Action:
    oversight: Oversight
    database: Path
    name: str
    gone: threading.Event  # set when the caller no longer waits
    looks: bool  # it changes nothing
    approved_windows: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        desktop_events.add(self.database, self.oversight.by, self.oversight.clean(f"{self.name}: {text}"))

    def require_going(self) -> None:
        if self.gone.is_set():
            raise DeliveryError("The caller stopped waiting.")
        may_look = self.looks and self.oversight.by == PERSON
        if not may_look and (root := places.stopped(self.oversight.project)):
            raise DeliveryError(f"Everything in {root} is stopped.", "`delivery resume` there lifts that.")

    def require_approval(self, what: str) -> None:
        """Returns only once a person has approved."""
        oversight = self.oversight
        if not oversight.asks:
            return
        ends = time.time() + oversight.approval_seconds
        request = approvals.Request(oversight.by, what, ends, str(self.database))
        project = oversight.project
        in_status = waits.shown(project, oversight.by, request.id) if project else nullcontext()
        with in_status, approvals.asked(request):
            self.note(f"request {request.id} waits up to {oversight.approval_seconds:g} s for approval.")
            oversight.announce(
                f"{oversight.by} waits for your approval to act on the real screen."
                f" `delivery desktop approvals` shows request {request.id}."
            )
            while not (verdict := request.verdict()):
                self.require_going()
                if time.time() > ends + 1:  # an answer is taken only until `ends`
                    cause = f"Nobody answered within {oversight.approval_seconds:g} s, so it was not done."
                    raise DeliveryError(cause, "Tell the user what you need.")
                self.gone.wait(0.1)
        approved, reason = verdict
        if not approved:
            raise DeliveryError(
                f"The user denied it{f': {reason}' if reason else ''}.", "Don't try another way."
            )
        self.note(f"request {request.id} was approved.")
        self.require_going()


def _take_screen(stack: ExitStack) -> None:
    """While a request waits, no agent has the keyboard with which it could be approved."""
    try:
        stack.enter_context(locked(places.folder() / "screen", 0 if approvals.pending() else _TURN_SECONDS))
    except BlockingIOError:
        cause = "The real screen is in use by another action, which may be waiting for approval."
        raise DeliveryError(cause, "Try again later.") from None
