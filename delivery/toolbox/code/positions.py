"""Places in a text. Agents count lines and characters from 1; the protocol counts UTF-16 units from 0."""

import re

from lsprotocol.types import Position

from delivery.core.errors import DeliveryError
from delivery.toolbox.code.files import Document


class Lines:
    def __init__(self, document: Document) -> None:
        self.document = document
        self._starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", document.text))]

    def text(self, line: int) -> str:
        start, end, *_ = [*self._starts[line : line + 2], *[len(self.document.text)] * 2]
        return self.document.text[start:end].rstrip("\r\n")

    def column(self, position: Position) -> int:
        """Characters before the position, in its line."""
        units = self.text(position.line).encode("utf-16-le")[: 2 * position.character]
        return len(units.decode("utf-16-le", "ignore"))

    def index(self, position: Position) -> int:
        if position.line >= len(self._starts):
            return len(self.document.text)
        return self._starts[position.line] + self.column(position)

    def find(self, line: int, symbol: str, column: int | None) -> Position:
        """Where a name stands in a line. The column is needed only where it stands there twice."""
        text, place = self.text(line - 1), f"{self.document.name}:{line}"
        spans = [found.span() for found in re.finditer(whole_word(symbol), text)]
        if not spans:
            raise DeliveryError(f"{place} does not have {symbol[:80]!r}. It is: {text.strip()[:200]!r}.")
        fitting = [start for start, end in spans if len(spans) == 1 or start < (column or 0) <= end]
        if not fitting:
            columns = ", ".join(str(start + 1) for start, _ in spans[:10])
            raise DeliveryError(
                f"{place} has {symbol[:80]!r} more than once.", f"Give the column: {columns}."
            )
        return Position(line - 1, len(text[: fitting[0]].encode("utf-16-le")) // 2)


def whole_word(symbol: str) -> str:
    return rf"(?<!\w){re.escape(symbol)}(?!\w)"
