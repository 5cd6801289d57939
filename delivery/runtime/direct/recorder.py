"""Where each entry of a running turn goes: the record, the log, and the caller."""

import time
from collections.abc import Callable

from delivery.agents import encoding, events
from delivery.core.names import title
from delivery.runtime.direct.conversation import Conversation
from delivery.runtime.direct.entries import Asked, Ended, Entry, Note
from delivery.runtime.direct.pieces import Pieces
from delivery.runtime.transcript import Transcript


class Recorder:
    """Writes each entry down before anyone hears of it, with secrets masked."""

    def __init__(
        self, conversation: Conversation, transcript: Transcript, on_event: Callable[[Entry], None]
    ) -> None:
        self.conversation, self.transcript, self._on_event = conversation, transcript, on_event
        self._pieces = Pieces(transcript.secrets)

    def add(self, entry: Entry) -> None:
        if isinstance(entry, events.Text):
            self._pieces = Pieces(self.transcript.secrets)
        if isinstance(entry, events.Delta):
            entry = events.Delta(self._pieces.add(entry.text, time.monotonic()))
            if not entry.text:
                return
        elif not isinstance(entry, Asked | Ended | events.Started):
            entry = encoding.rewrite(entry, self.transcript.clean)
        self.conversation.append(entry)
        match entry:
            case Asked(task, mode, driver):
                self.transcript.heading(f"{mode} with {driver}: {title(task)}")
            case Note(text):
                self.transcript.line(f"note: {text}", "36")
            case events.Answer(allowed=allowed):
                self.transcript.line("    (allowed)" if allowed else "    (denied)", "2")
            case events.Started(session):
                with self.conversation.changing() as facts:
                    facts.session = session
            case Ended(status):
                with self.conversation.changing() as facts:
                    facts.status = status
            case events.Error(fault=events.Fault.RESUME):
                pass  # a note follows, and the turn goes on
            case events.Error(fault=events.Fault.MODEL):
                self.transcript.event(entry)
                with self.conversation.changing() as facts:
                    facts.model = None  # or the next turn would ask for it again
            case _:
                self.transcript.event(entry)
        self._on_event(entry)
