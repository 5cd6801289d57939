"""A program's answer to a ping, overheard by the relay: the server passes on none from an untrusted client."""

import struct
from threading import Event

_WORDS = struct.Struct("=3I")
_awaited: dict[bytes, Event] = {}  # the latest alone, as a worker does one job at a time


def expect(words: list[int]) -> Event:
    """It is set once a program has sent these words back."""
    _awaited.clear()
    return _awaited.setdefault(_WORDS.pack(*words), Event())


def overhear(before: bytes, chunk: bytes) -> None:
    """An answer may have begun in the chunk before."""
    for words, answered in _awaited.copy().items():
        if words in before[-_WORDS.size :] + chunk:
            answered.set()
