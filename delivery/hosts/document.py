"""A host's settings file, edited in place: comments, layout, links and modes stay."""

import codecs
import copy
import os
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from delivery.core import sizes
from delivery.core.errors import DeliveryError
from delivery.hosts import json_text, toml_text
from delivery.workspace import text_files

Keys = Sequence[str | int]


class Syntax(Protocol):
    """The parent of `keys` exists. An index one past the end appends."""

    def parse(self, text: str) -> Any: ...
    def put(self, text: str, keys: Keys, value: Any) -> str: ...
    def delete(self, text: str, keys: Keys) -> str: ...
    def keeps_parent(self, text: str, keys: Keys) -> bool: ...


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._syntax: Syntax = toml_text if path.suffix == ".toml" else json_text
        content = text_files.content_if_any(path, sizes.HOST_SETTINGS)
        self._start = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        self._text = self._saved = text_files.decode(content, str(path))
        try:
            self._data = self._syntax.parse(self._text)
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"can't be read ({error})") from None
        if not isinstance(self._data, dict):
            raise self._refusal("holds no table of settings")

    @property
    def changed(self) -> bool:
        return self._text != self._saved

    def get(self, keys: Keys) -> Any:
        """None where there is nothing."""
        found: Any = self._data
        for key in keys:
            if isinstance(found, list) and isinstance(key, int):
                found = found[key]
            else:
                found = found.get(key) if isinstance(found, dict) else None
        return found

    def set(self, keys: Keys, value: Any) -> None:
        """Only what differs is written."""
        found, parent = self.get(keys), self.get(keys[:-1])
        if parent is None:
            self.set(keys[:-1], {keys[-1]: value})
        elif not isinstance(parent, dict):
            raise self._refusal(f"has something else than a table at {'.'.join(map(str, keys[:-1]))}")
        elif isinstance(found, dict) and isinstance(value, dict):
            for key, inner in value.items():
                self.set((*keys, key), inner)
        elif isinstance(found, list) and isinstance(value, list) and value[: len(found)] == found:
            for index in range(len(found), len(value)):
                self._edit((*keys, index), value[index])
        elif repr(found) != repr(value):
            self._edit(keys, value)

    def delete(self, keys: Keys) -> None:
        """A table or list that held nothing else goes too."""
        while keys[:-1] and len(self.get(keys[:-1])) == 1 and not self._syntax.keeps_parent(self._text, keys):
            keys = keys[:-1]
        self._edit(keys, None)

    def save(self) -> None:
        if self.changed:
            write_through(self.path, self._start + self._text.encode(), new_mode=0o600)

    def _edit(self, keys: Keys, value: Any) -> None:
        """None deletes. The new text is read back, and must differ in nothing else."""
        expected = parent = copy.copy(self._data)
        for key in keys[:-1]:
            parent[key] = parent = copy.copy(parent[key])
        if value is None:
            del parent[keys[-1]]
        elif isinstance(parent, list):
            parent.append(value)
        else:
            parent[keys[-1]] = value
        try:
            syntax = self._syntax
            text = syntax.delete(self._text, keys) if value is None else syntax.put(self._text, keys, value)
            if self._text.count("\r\n") == self._text.count("\n") > 0:
                text = text.replace("\r\n", "\n").replace("\n", "\r\n")
            sound = syntax.parse(text) == expected
        except (ValueError, RecursionError):
            sound = False
        if not sound:
            place = ".".join(map(str, keys))
            raise self._refusal(f"can't be edited safely at {place}", "Look for a key that is there twice")
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise self._refusal("is read-only", "Make it writable")
        self._text, self._data = text, expected

    def _refusal(self, cause: str, fix: str = "Correct it") -> DeliveryError:
        return DeliveryError(f"{self.path} {cause}, and was left untouched.", f"{fix}, then run this again.")


def write_through(path: Path, content: bytes, *, new_mode: int) -> None:
    """Replace in one step the file that `path` leads to, keeping its mode."""
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=real.parent, prefix=".delivery-") as private:
        with (draft := Path(private, "draft")).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(stat.S_IMODE(real.stat().st_mode) if real.exists() else new_mode)
        draft.replace(real)
