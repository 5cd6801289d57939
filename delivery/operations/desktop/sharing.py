"""A private display, open to its user's commands on a socket that no sandbox sees."""

import json
import os
import select
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from delivery.core.errors import DeliveryError, UsageError
from delivery.operations.desktop.results import Result
from delivery.runtime.desktop import places
from delivery.runtime.desktop.oversight import PERSON, Oversight

if TYPE_CHECKING:
    from delivery.toolbox.desktop.screen import Screen

CLOSE = "close"


class Shared(ExitStack):
    def __init__(self, name: str, screen: "Screen", oversight: Oversight) -> None:
        super().__init__()
        self._screen, self._oversight = screen, replace(oversight, by=PERSON, keep=None)
        self.last_used, self.unwanted = time.monotonic(), threading.Event()
        self._listener = self.enter_context(socket.socket(socket.AF_UNIX))
        (file := places.folder() / name).unlink(missing_ok=True)
        with _address(name) as address:
            self._listener.bind(address)
        self._listener.listen()
        self.callback(self._listener.shutdown, socket.SHUT_RDWR)
        self.callback(file.unlink, missing_ok=True)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._answer, args=[self._listener.accept()[0]], daemon=True).start()

    def _answer(self, client: socket.socket) -> None:
        from delivery.operations.desktop import calls

        self.last_used = time.monotonic()
        with suppress(OSError, ValueError), client, client.makefile("rb") as requests:
            name, given = json.loads(requests.readline())
            try:
                if name == CLOSE:
                    self._screen.close()
                    result = Result("The private display is closed, with its programs.")
                else:
                    result = calls.call(self._screen, self._oversight, name, given, _Hangup(client))
                reply = vars(result)
            except DeliveryError as error:
                reply = {"error": str(error), "usage": isinstance(error, UsageError)}
            try:
                client.sendall(json.dumps(reply).encode())
            finally:
                if name == CLOSE:
                    self.unwanted.set()


class _Hangup(threading.Event):
    """Set once the command at the other end was interrupted."""

    def __init__(self, client: socket.socket) -> None:
        super().__init__()
        self._client = client

    def is_set(self) -> bool:
        return bool(select.select([self._client], [], [], 0)[0])


def ask(name: str, operation: str, given: Mapping[str, object]) -> Result | None:
    """None if no such display is open."""
    with socket.socket(socket.AF_UNIX) as server:
        try:
            with _address(name) as address:
                server.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            return None
        server.sendall(json.dumps([operation, given]).encode() + b"\n")
        with server.makefile("rb") as replies:
            reply: dict[str, Any] = json.loads(replies.read() or '{"error": "The display closed meanwhile."}')
    if "error" in reply:
        raise (UsageError if reply.get("usage") else DeliveryError)(reply["error"])
    return Result(**reply)


@contextmanager
def _address(name: str) -> Iterator[str]:
    """A socket's path must be short, and a home's need not be."""
    folder = os.open(places.folder(), os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{name}"
    finally:
        os.close(folder)
