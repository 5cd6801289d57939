"""A bounded excerpt of a log of any size: its end, and what surrounds earlier signs of failure.

Only byte searches touch the whole log, which is what keeps 100 MB quick.
"""

from collections import deque
from collections.abc import Collection, Iterator
from typing import BinaryIO, NamedTuple

from delivery.core import sizes
from delivery.evidence.cleaning import decode, uncoloured
from delivery.evidence.masking import LONGEST_KEY, mask_private_keys

_BLOCK = 128 * 1024
_SEAM = 2048
# A short line costs as much to analyse as this many bytes, so the limits bound both lines and bytes.
_LINE_COST = 60
_END_LIMIT = 4_000_000
_WINDOWS_LIMIT = 500_000
_HITS_PER_BLOCK = 24
_SHAPES_LIMIT = 50_000

# What to keep before a sign, in bytes. The end of a failed step has its explanation above it.
_STEP_ENDS = {b"##[error]": 32_000, b" exited with ": 32_000}
_SIGNS = _STEP_ENDS | dict.fromkeys(
    (b"FAIL", b"Failure", b"rror:", b"error[", b": error ", b"ERROR", b"panic", b"fatal", b"not ok "), 1000
)
_AFTER = 3000


class Piece(NamedTuple):
    first_line: int
    data: bytes
    newlines: int

    @property
    def cost(self) -> int:
        return len(self.data) + _LINE_COST * self.newlines


class _Queue:
    """The newest pieces that fit a limit."""

    def __init__(self, limit: int) -> None:
        self.pieces: deque[Piece] = deque()
        self.room = limit

    def push(self, piece: Piece) -> list[Piece]:
        """Add a piece, and return those that had to go."""
        self.pieces.append(piece)
        self.room -= piece.cost
        dropped = []
        while self.room < 0 and len(self.pieces) > 1:
            dropped.append(self.pieces.popleft())
            self.room += dropped[-1].cost
        return dropped


def excerpt(log: BinaryIO, secrets: Collection[str]) -> list[Piece]:
    """Pieces of the log in order. A log of ordinary size comes whole."""
    first: list[Piece] = []
    room = _WINDOWS_LIMIT
    latest, end = _Queue(_WINDOWS_LIMIT), _Queue(_END_LIMIT)
    seen: set[bytes] = set()
    for block in _numbered(blocks(log, secrets)):
        for old in end.push(block):
            for window in _windows(old, seen):
                if room > 0:
                    first.append(window)
                    room -= window.cost
                else:
                    latest.push(window)
    return [*first, *latest.pieces, *end.pieces]


def blocks(log: BinaryIO, secrets: Collection[str]) -> Iterator[bytes]:
    """The whole log, cut only where no secret is split."""
    pending, size = bytearray(), 0
    while data := log.read(_BLOCK):
        sizes.LOG.require(size := size + len(data), "The log")
        pending += data
        if len(pending) >= _BLOCK:
            cut = _safe_cut(pending, secrets)
            yield bytes(pending[:cut])
            del pending[:cut]
    if pending:
        yield bytes(pending)


def _safe_cut(data: bytearray, secrets: Collection[str]) -> int:
    end = len(data)
    key = data.rfind(b"-----BEGIN ", end - 2 * LONGEST_KEY)
    if key >= 0:
        end = key
    return data.rfind(b"\n", end // 2, end) + 1 or (key if key >= 0 else _cut_inside_line(data, secrets))


def _cut_inside_line(data: bytearray, secrets: Collection[str]) -> int:
    """A place where cleaning the two sides apart gives the same as cleaning them together."""
    places = range(len(data) - _SEAM, len(data) - 4 * _SEAM, -(_SEAM // 2 + 1))
    for place in places:
        cut = max(data.rfind(b" ", place - 200, place), 0) or place
        left, right = bytes(data[cut - _SEAM : cut]), bytes(data[cut : cut + _SEAM])
        before, after, whole = (
            uncoloured(decode(side.replace(b"\r", b" ")), secrets) for side in (left, right, left + right)
        )
        if before + after == whole:
            return cut
    return places[0]


def _numbered(source: Iterator[bytes]) -> Iterator[Piece]:
    line = 1
    for data in source:
        if b"PRIVATE KEY" in data:
            data = mask_private_keys(decode(data)).encode()
        piece = Piece(line, data, data.count(b"\n"))
        line += piece.newlines
        yield piece


def _windows(block: Piece, seen: set[bytes]) -> Iterator[Piece]:
    spans: list[list[int]] = []
    for start, end in sorted(_around_signs(block.data, seen)) if block.newlines else ():
        if spans and start <= spans[-1][1]:
            spans[-1][1] = max(end, spans[-1][1])
        else:
            spans.append([start, end])
    line, done = block.first_line, 0
    for start, end in spans:
        line += block.data.count(b"\n", done, start)
        done = start
        yield Piece(line, block.data[start:end], block.data.count(b"\n", start, end))


def _around_signs(data: bytes, seen: set[bytes]) -> Iterator[tuple[int, int]]:
    """Whole lines around each sign, unless a line that differs only in its numbers was met before."""
    for sign, before in _SIGNS.items():
        end = 0
        for _ in range(_HITS_PER_BLOCK):
            hit = data.find(sign, end)
            if hit < 0 or not (end := data.find(b"\n", hit) + 1):
                break
            start = data.rfind(b"\n", 0, hit) + 1
            shape = data[max(start, hit - 100) : min(end, hit + 100)].translate(None, b"0123456789")
            if shape in seen:
                continue
            if len(seen) < _SHAPES_LIMIT:
                seen.add(shape)
            top = data.find(b"\n", start - before, start) + 1 if start > before else 0
            yield top, data.rfind(b"\n", hit, end + _AFTER) + 1
