"""A log that output without end can't grow without bound."""

from collections.abc import Callable
from typing import IO

from delivery.core import sizes


class CappedLog:
    """Lines are written until the head is full. After that only the latest are held, until `settle`.

    Nothing is ever rewritten, because readers follow a log by its offsets.
    """

    def __init__(
        self, file: IO[bytes], *, used: int = 0, remark: Callable[[str], str] = "[{}]".format
    ) -> None:
        """`remark` makes a line in the log's own format out of a sentence of ours."""
        self._file, self._remark = file, remark
        self._room = sizes.LOG_HEAD.most - used
        self._held, self._dropped = bytearray(), 0

    def add(self, line: str) -> bool:
        """False if it was held back."""
        data = line.encode(errors="replace") + b"\n"
        self._room -= len(data)
        if self._room >= 0:
            self._file.write(data)
            return True
        if not (self._held or self._dropped):
            self.insist(self._remark(f"This log is at {sizes.LOG_HEAD}. The end of this step will follow."))
        self._held += data
        if (excess := len(self._held) - sizes.LOG_TAIL.most) > 0:
            # Whole lines go, unless that would leave nothing of one huge line.
            cut = self._held.find(b"\n", excess - 1, -1) + 1 or excess
            del self._held[:cut]
            self._dropped += cut
        return False

    def insist(self, line: str) -> None:
        """Write a line of our own now, full or not."""
        self._file.write(line.encode(errors="replace") + b"\n")

    def settle(self) -> None:
        """A step has ended: write what is held."""
        if self._dropped:
            self.insist(self._remark(f"{self._dropped:,} bytes were left out here."))
        if self._held:
            self._file.write(self._held)
        self._held, self._dropped = bytearray(), 0
