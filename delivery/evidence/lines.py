"""A log as a list of cleaned, classified lines."""

import functools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from delivery.evidence.cleaning import decode, uncoloured, unstamped
from delivery.evidence.excerpt import Piece, excerpt
from delivery.evidence.signals import Kind, bare, kind_of

_RED = re.compile(r"(?:\x1b|\^\[)\[(?:\d{1,2};)?(?:31|41|38;5;(?:1|9|196))(?:;\d{1,2})?m")
_EMPTY = frozenset({"", "##[endgroup]", "::endgroup::"})
_DIGITS = b"0123456789"
_NAME = re.compile(r"(?<!\S)[^\s/\\]*+[/\\]\S*|\d+")


@dataclass(slots=True)
class Line:
    number: int  # in the whole log, counting from 1
    text: str
    kind: Kind
    red: bool
    after_cut: bool  # the excerpt left out what came just before
    script: bool = False  # the CI echoing a step's script and environment, not its output

    @property
    def shape(self) -> bytes:
        """Equal for lines that differ only in numbers and spacing."""
        return self.text[:200].encode().translate(None, _DIGITS + b" \t")

    @property
    def family(self) -> str:
        """Equal for lines that say the same of different paths."""
        return _NAME.sub("", self.text[:120])


def read_lines(log: BinaryIO, secrets: Collection[str]) -> list[Line]:
    """The log's lines, without the blank ones."""
    classify = functools.cache(kind_of)
    lines: list[Line] = []
    for first, data in _joined(excerpt(log, secrets)):
        raw = decode(data)
        texts = uncoloured(unstamped(raw), secrets).split("\n")
        after_cut, in_script = first > 1, False
        for number, (text, coloured) in enumerate(zip(texts, raw.split("\n"), strict=True), first):
            text = text.rstrip()
            in_script = text.startswith("##[group]Run ") or (in_script and text != "##[endgroup]")
            if text not in _EMPTY:
                kind = Kind.PLAIN if in_script else classify(text)
                lines.append(Line(number, text, kind, bool(_RED.search(coloured)), after_cut, in_script))
                after_cut = False
    return lines


def errors_above(lines: Sequence[Line], index: int) -> Iterator[str]:
    """`go test -v` and build tools print the message first and the verdict after it."""
    for line in reversed(lines[max(0, index - 10) : index]):
        if line.kind in (Kind.ROUTINE, Kind.VERDICT):
            return
        if line.kind is Kind.ERROR or "_test.go:" in line.text:
            yield bare(line.text)


def _joined(pieces: list[Piece]) -> Iterator[tuple[int, bytes]]:
    """Pieces that follow one another, as one."""
    run: list[Piece] = []
    for piece in pieces:
        if run and piece.first_line != run[-1].first_line + run[-1].newlines:
            yield run[0].first_line, b"".join(part.data for part in run)
            run = []
        run.append(piece)
    if run:
        yield run[0].first_line, b"".join(part.data for part in run)
