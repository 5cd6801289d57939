"""A block of loopback ports that no other attempt, in any repository, is using."""

import socket
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.workspace.files import locked

BLOCK = 10
_FIRSTS = range(20_000, 30_000, BLOCK)  # below the ports that systems hand out by themselves


@contextmanager
def reserved(locks: Path, owner: str) -> Iterator[range]:
    """The same owner gets the same block again if it is free, so what set-up wrote down stays true."""
    start = zlib.crc32(owner.encode())
    for step in range(len(_FIRSTS)):
        first = _FIRSTS[(start + step) % len(_FIRSTS)]
        ports = range(first, first + BLOCK)
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(locks / str(first), timeout=0))
                for port in ports:
                    with socket.socket() as probe:
                        probe.bind(("", port))
            except OSError:
                continue
            yield ports
            return
    raise DeliveryError(f"No block of {BLOCK} free ports could be reserved under {locks}.")
