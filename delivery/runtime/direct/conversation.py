"""A conversation's folder: its record, and the files through which any process steers its running turn.

Plain files, because the store belongs to one repository and importing it takes most of a run's start-up
allowance. Only the holder of the lock appends.
"""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, get_args

from delivery.agents import encoding
from delivery.agents.events import Delta, Text
from delivery.core.errors import DeliveryError
from delivery.runtime.direct.entries import Asked, Ended, Entry, Status
from delivery.runtime.direct.places import state_folder
from delivery.workspace.files import is_locked, locked, remove_tree, write_private

_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
_UNNAMED_SECONDS = 14 * 86400
_LOOKER_SECONDS = 0.2  # `is_locked` holds the lock for an instant


@dataclass
class Facts:
    """What a list shows and the next turn needs, without reading the record."""

    workdir: str
    title: str
    named: bool  # by a person; the others expire
    driver: str = ""
    model: str | None = None
    session: str | None = None  # the agent's own id for it
    turns: int = 0
    status: str = ""  # of the latest turn; empty until that ends
    updated_at: float = 0


@dataclass(frozen=True)
class Conversation:
    folder: Path

    @classmethod
    def at(cls, name: str, env: Mapping[str, str]) -> "Conversation":
        """It may not exist yet."""
        if not re.fullmatch(_NAME, name):
            fix = "Start with a letter or digit; use up to 64 of those, hyphens, underscores and dots."
            raise DeliveryError(f"{name[:80]!r} can't be the name of a conversation.", fix)
        return cls(state_folder(env) / "conversations" / name)

    @classmethod
    def all(cls, env: Mapping[str, str]) -> list["Conversation"]:
        return [cls(file.parent) for file in state_folder(env).glob("conversations/*/facts.json")]

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def log(self) -> Path:
        return self.folder / "transcript.log"

    @property
    def running(self) -> bool:
        return is_locked(self._lock)

    @property
    def _lock(self) -> Path:
        return self.folder / "turn.lock"

    @property
    def _inbox(self) -> Path:
        return self.folder / "inbox"

    def facts(self) -> Facts | None:
        try:
            return Facts(**json.loads((self.folder / "facts.json").read_bytes()))
        except (FileNotFoundError, ValueError):  # a power cut can leave it empty
            return None

    @contextmanager
    def changing(self, first: Facts | None = None) -> Iterator[Facts]:
        """`first` is for a conversation that is new."""
        with locked(self.folder / "facts.lock"):
            if not (facts := self.facts() or first):
                raise missing(self.name)
            yield facts
            facts.updated_at = time.time()
            write_private(self.folder / "facts.json", json.dumps(asdict(facts)))

    @contextmanager
    def held(self) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self._lock, timeout=_LOOKER_SECONDS))
            except BlockingIOError:
                fix = f"Wait for it, or run `delivery conversations stop {self.name}`."
                raise DeliveryError(
                    f"The conversation {self.name} is in the middle of a turn.", fix
                ) from None
            remove_tree(self._inbox)
            try:
                yield
            except DeliveryError:
                if not (self.folder / "facts.json").exists():  # its first turn was refused
                    remove_tree(self.folder)
                raise

    def open_record(self) -> IO[bytes]:
        return (self.folder / "events.jsonl").open("ab", buffering=0)

    def entries(self, after: int = 0) -> Iterator[tuple[int, Entry]]:
        """Each with the cursor from which to go on reading. A message that is whole comes without its pieces."""
        pieces: list[tuple[int, Entry]] = []
        for cursor, entry in self._read(after):
            if isinstance(entry, Delta):
                pieces.append((cursor, entry))
                continue
            yield from () if isinstance(entry, Text) else pieces
            pieces = []
            yield cursor, entry
        yield from pieces

    def _read(self, after: int) -> Iterator[tuple[int, Entry]]:
        with suppress(FileNotFoundError), (self.folder / "events.jsonl").open("rb") as file:
            file.seek(after)
            for line in file:
                if not line.endswith(b"\n"):
                    return  # it is being written
                after += len(line)
                try:
                    entry: Entry = encoding.decode(json.loads(line), get_args(Entry))
                except (KeyError, TypeError, ValueError):
                    continue
                yield after, entry

    def exchanges(self) -> list[tuple[Asked, Ended]]:
        found, asked = [], None
        for _, entry in self.entries():
            if isinstance(entry, Asked):
                asked = entry
            elif isinstance(entry, Ended) and asked:
                found.append((asked, entry))
        return found

    def state(self, facts: Facts) -> str:
        """A turn whose process died counts as stopped."""
        return "running" if self.running else facts.status or Status.STOPPED.value

    def post(self, name: str, text: str = "") -> None:
        """Leave a word for the running turn."""
        write_private(self._inbox / name, text)

    def collect(self) -> dict[str, str]:
        words = {file.name: file.read_text() for file in self._inbox.glob("[!.]*")}
        for name in words:
            (self._inbox / name).unlink()
        return words

    def delete(self) -> None:
        with self.held():
            gone = self.folder.rename(self.folder.parent.parent / f"deleted-{os.urandom(6).hex()}")
        remove_tree(gone)


def line_of(entry: Entry) -> str:
    """For the record. A new turn starts on a new line, even if the last was killed in the middle of one."""
    return "\n" * isinstance(entry, Asked) + json.dumps(encoding.encode(entry))


def missing(name: str) -> DeliveryError:
    return DeliveryError(f"There is no conversation {name!r}.", "`delivery conversations` lists them.")


def expire(env: Mapping[str, str]) -> None:
    for conversation in Conversation.all(env):
        facts = conversation.facts()
        if facts and not facts.named and facts.updated_at < time.time() - _UNNAMED_SECONDS:
            with suppress(DeliveryError, OSError):
                conversation.delete()
