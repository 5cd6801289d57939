"""Our entries in a host's settings file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from delivery.core.errors import DeliveryError
from delivery.hosts.document import Document
from delivery.hosts.host import NAME, Condition


class Entry:
    """A subclass says what the value at `keys` should become, or makes the whole edit itself."""

    path: Path
    keys: tuple[str, ...]

    def wanted(self, found: Any) -> Any:
        raise NotImplementedError

    def condition(self) -> Condition:
        if not self._edited().changed:
            return Condition.OK
        return Condition.DIFFERS if self.is_ours() else Condition.MISSING

    def install(self) -> None:
        self._edited().save()

    def is_ours(self) -> bool:
        return self._found() is not None

    def remove(self) -> None:
        document = Document(self.path)
        document.delete(self.keys)
        document.save()

    def _found(self) -> Any:
        return Document(self.path).get(self.keys)

    def _edited(self) -> Document:
        document = Document(self.path)
        document.set(self.keys, self.wanted(document.get(self.keys)))
        return document


@dataclass(frozen=True)
class Setting(Entry):
    what: str
    path: Path
    keys: tuple[str, ...]
    value: object
    repair: bool = True  # otherwise a value that the user chose stays

    def wanted(self, found: Any) -> Any:
        return self.value if self.repair or found is None else found


@dataclass(frozen=True)
class ListItem(Entry):
    what: str
    path: Path
    keys: tuple[str, ...]
    item: object

    def wanted(self, found: Any) -> Any:
        if not isinstance(found, list | None):
            raise DeliveryError(f"{self.path}: {'.'.join(self.keys)} is not a list.", "Correct it.")
        return _raised(found, [self.item])

    def is_ours(self) -> bool:
        return isinstance(found := self._found(), list) and self.item in found

    def remove(self) -> None:
        document = Document(self.path)
        while self.item in (found := document.get(self.keys) or []):
            document.delete((*self.keys, found.index(self.item)))
        document.save()


@dataclass(frozen=True)
class ServerEntry(Entry):
    """The MCP server. What the user added to the entry, or raised in it, stays."""

    path: Path
    keys: tuple[str, ...]
    exactly: Mapping[str, object]
    at_least: Mapping[str, object]
    what: str = "MCP server"

    def wanted(self, found: Any) -> Any:
        if found is not None and not _starts_us(found):
            cause = f"{self.path}: {'.'.join(self.keys)} is another server, so nothing was changed."
            raise DeliveryError(cause, "Rename that entry or remove it, then run this again.")
        return _raised({**(found or {}), **self.exactly}, self.at_least)

    def is_ours(self) -> bool:
        return _starts_us(self._found())


def _starts_us(entry: Any) -> bool:
    """Also where the command has moved, or was deleted from the entry."""
    if not isinstance(entry, dict) or entry.keys() & {"url", "httpUrl"}:
        return False
    given = (entry.get("command", NAME), entry.get("args", []))
    words = [word for each in given for word in (each if isinstance(each, list) else [each])]
    return any(PurePath(str(word)).name == NAME for word in words)


def _raised(found: Any, least: Any) -> Any:
    """The larger number, the two lists together, or the text that is there."""
    match found, least:
        case dict(), dict():
            return found | {key: _raised(found.get(key), value) for key, value in least.items()}
        case list(), list():
            return found + [item for item in least if item not in found]
        case int() | float(), int():
            return max(found, least)
        case str(), str():
            return found
    return least
