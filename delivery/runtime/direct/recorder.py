"""Where each entry of a running turn goes: the record, the log, and the caller."""

import time
from collections.abc import Callable, Collection

from delivery.agents import encoding, events
from delivery.core.names import title
from delivery.runtime.direct.conversation import Conversation, line_of
from delivery.runtime.direct.entries import Asked, Ended, Entry, Note
from delivery.runtime.direct.pieces import Pieces
from delivery.runtime.transcript import Transcript
from delivery.workspace.capped_log import CappedLog


class Recorder:
    """Writes each entry down before anyone hears of it, with secrets masked."""

    def __init__(
        self,
        conversation: Conversation,
        secrets: Collection[str],
        on_event: Callable[[Entry], None],
        on_text: Callable[[str, str], None],
    ) -> None:
        self.conversation, self._on_event = conversation, on_event
        self.transcript = Transcript(conversation.log, secrets, on_text, new_turn=True)
        self._file = conversation.open_record()
        self._record = CappedLog(self._file, remark=lambda text: line_of(Note(text)))
        self._pieces = Pieces(secrets)

    def close(self) -> None:
        self._record.settle()
        self._file.close()
        self.transcript.close()

    def add(self, entry: Entry) -> None:
        if isinstance(entry, events.Text):
            self._pieces = Pieces(self.transcript.secrets)
        if isinstance(entry, events.Delta):
            entry = events.Delta(self._pieces.add(entry.text, time.monotonic()))
            if not entry.text:
                return
        elif not isinstance(entry, Asked | Ended | events.Started):
            entry = encoding.rewrite(entry, self.transcript.clean)
        self._record_entry(entry)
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

    def _record_entry(self, entry: Entry) -> None:
        if isinstance(entry, Ended):
            self._record.settle()
        if isinstance(entry, Asked | Ended | events.Permission | events.Answer):  # someone waits for these
            self._record.insist(line_of(entry))
        else:
            self._record.add(line_of(entry))
