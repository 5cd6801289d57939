"""A private X display with its own cookie, window manager and bus. They listen on files in a private folder."""

import os
import secrets
import shutil
import socket
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import escape

from delivery.core.errors import DeliveryError
from delivery.toolbox.desktop.needs import accessibility_services

COOKIE_KIND = b"MIT-MAGIC-COOKIE-1"
_SIZE = "1280x800x24"
_SOCKETS = Path("/tmp/.X11-unix")
_THIS_HOST = 256  # Xauthority's FamilyLocal
_START_SECONDS = 60
_OF_THE_USER = ("WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "AT_SPI_BUS_ADDRESS", "SESSION_MANAGER")
_OF_THEIR_DESKTOP = ("XDG_CURRENT_DESKTOP", "NO_AT_BRIDGE", "GTK_IM_MODULE", "QT_IM_MODULE", "XMODIFIERS")
_FOR_TOOLKITS = {
    "XDG_SESSION_TYPE": "x11",
    "GDK_BACKEND": "x11",
    "QT_QPA_PLATFORM": "xcb",
    "GDK_SCALE": "1",
    **dict.fromkeys(
        ("ACCESSIBILITY_ENABLED", "GNOME_ACCESSIBILITY", "QT_LINUX_ACCESSIBILITY_ALWAYS_ON"), "1"
    ),
}
# One bus is both the session's and AT-SPI's, whose own launcher may choose an abstract socket.
_BUS = """<busconfig><type>session</type><auth>EXTERNAL</auth><listen>{address}</listen>{services}
<policy context="default"><allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/>
<allow own="*"/></policy></busconfig>"""


@contextmanager
def private(folder: Path) -> Iterator[None]:
    """For the length of the block, this process and its children have that display and no other."""
    with ExitStack() as life:
        number = _reserve(life.enter_context(socket.socket(socket.AF_UNIX)))
        visit(folder, number, secrets.token_hex(16), host="")
        if not _SOCKETS.exists():
            _SOCKETS.mkdir(exist_ok=True)
            _SOCKETS.chmod(0o1777)
        # "local" is the abstract socket, which belongs to the network that all sandboxes share.
        closed = ("-nolisten", "tcp", "-nolisten", "local", "-auth", os.environ["XAUTHORITY"])
        server = ("Xvfb", f":{number}", "-screen", "0", _SIZE, "-noreset", "-displayfd", "1", *closed)
        life.enter_context(_running(folder, *server))
        if shutil.which("dbus-daemon"):
            life.enter_context(_running(folder, "dbus-daemon", "--print-address", _configure_bus(folder)))
        life.enter_context(_running(folder, "openbox", "--sm-disable", "--startup", "echo ready"))
        yield


def visit(folder: Path, number: int, cookie: str, host: str = "127.0.0.1") -> None:
    """Point this process and its children at a display."""
    fields = (socket.gethostname().encode(), b"%d" % number, COOKIE_KIND, bytes.fromhex(cookie))
    entry = struct.pack(">H", _THIS_HOST) + b"".join(struct.pack(">H", len(each)) + each for each in fields)
    (authority := folder / "authority").touch(0o600)
    authority.write_bytes(entry)
    for name in (*_OF_THE_USER, *_OF_THEIR_DESKTOP):
        os.environ.pop(name, None)
    os.environ.update(
        _FOR_TOOLKITS,
        DISPLAY=f"{host}:{number}",
        XAUTHORITY=str(authority),
        XDG_RUNTIME_DIR=str(folder),
        DBUS_SESSION_BUS_ADDRESS=f"unix:path={quote(str(folder / 'bus'))}",
    )


def _reserve(placeholder: socket.socket) -> int:
    """X clients try the abstract socket first. We hold its name and never listen, so nobody can pose as it."""
    for _ in range(50):
        number = 1000 + secrets.randbelow(50_000)
        with suppress(OSError):
            placeholder.bind(f"\0{_SOCKETS}/X{number}")
            return number
    raise DeliveryError("No display number is free.")


def _configure_bus(folder: Path) -> str:
    address = os.environ["AT_SPI_BUS_ADDRESS"] = os.environ["DBUS_SESSION_BUS_ADDRESS"]
    services = "".join(f"<servicedir>{escape(str(each))}</servicedir>" for each in accessibility_services())
    (folder / "bus.conf").write_text(_BUS.format(address=address, services=services))
    return f"--config-file={folder / 'bus.conf'}"


@contextmanager
def _running(folder: Path, *argv: str) -> Iterator[None]:
    """A program that prints a line when it is ready."""
    said, complaints = folder / f"{argv[0]}.out", folder / f"{argv[0]}.log"
    with said.open("ab") as out, complaints.open("ab") as log:
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=log)
    try:
        deadline = time.monotonic() + _START_SECONDS
        while b"\n" not in said.read_bytes():
            if process.poll() is not None or time.monotonic() > deadline:
                words = " ".join(complaints.read_text(errors="replace").split())[-300:]
                raise DeliveryError(f"{argv[0]} did not start: {words or 'it gave no cause'}.")
            time.sleep(0.01)
        yield
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
