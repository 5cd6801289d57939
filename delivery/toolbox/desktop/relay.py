"""How a sandboxed program shows a window on the real X display without getting hold of the rest of it.

It comes in as an untrusted client of the SECURITY extension, which can neither see other windows nor fake input.
The program can't be given the display's own socket: most desktops trust the user's processes with no cookie.
"""

import os
import secrets
import socket
import struct
import subprocess
from contextlib import suppress
from pathlib import Path
from threading import Thread

from delivery.core.errors import DeliveryError
from delivery.toolbox.desktop import pings
from delivery.toolbox.desktop.display import COOKIE_KIND

_FIRST_PORT = 6000  # of display 0
_HEAD = 12


class Relay:
    def __init__(self, folder: Path) -> None:
        self._untrusted, self.cookie = _untrusted_cookie(folder / "untrusted"), secrets.token_bytes(16)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.number = self._listener.getsockname()[1] - _FIRST_PORT
        Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, guest: socket.socket) -> None:
        kind = COOKIE_KIND.ljust(20, b"\0")
        with guest, suppress(OSError, struct.error):
            guest.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            head = guest.recv(_HEAD, socket.MSG_WAITALL)
            if struct.unpack(">6xHH2x" if head[:1] == b"B" else "<6xHH2x", head) != (len(COOKIE_KIND), 16):
                return
            if secrets.compare_digest(
                guest.recv(len(kind) + 16, socket.MSG_WAITALL)[len(kind) :], self.cookie
            ):
                with _display() as server:
                    server.sendall(head + kind + self._untrusted)
                    (back := Thread(target=_copy, args=[server, guest], daemon=True)).start()
                    _copy(guest, server, from_guest=True)
                    back.join()


def _untrusted_cookie(file: Path) -> bytes:
    """It must never expire: a server takes an unknown cookie for none, and may then trust the client."""
    file.touch(0o600)
    generate = ("generate", os.environ["DISPLAY"], ".", "untrusted", "timeout", "0")
    try:
        subprocess.run(("xauth", "-f", str(file), *generate), capture_output=True, timeout=20)
    except FileNotFoundError:
        raise DeliveryError(
            "xauth is not installed.", "`delivery desktop status` says how to get it."
        ) from None
    if COOKIE_KIND not in (entry := file.read_bytes()):
        cause = "The display gives no untrusted access (the SECURITY extension), so a sandbox can't use it."
        raise DeliveryError(cause, "Ask the user to start the program.")
    return entry[-16:]


def _display() -> socket.socket:
    host, _, rest = os.environ["DISPLAY"].rpartition(":")
    number = int(rest.partition(".")[0])
    if host not in ("", "unix"):
        return socket.create_connection((host, _FIRST_PORT + number))
    (server := socket.socket(socket.AF_UNIX)).connect(f"/tmp/.X11-unix/X{number}")
    return server


def _copy(source: socket.socket, target: socket.socket, *, from_guest: bool = False) -> None:
    before = b""
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            target.sendall(chunk)
            if from_guest:
                pings.overhear(before, chunk)
                before = chunk
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
