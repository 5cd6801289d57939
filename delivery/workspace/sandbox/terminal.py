"""Runs a command on a terminal of its own, so that it can't type into the person's.

Run outside the sandbox as `python -I -S terminal.py give|leave COMMAND...`. With `give`, the new terminal
becomes the command's controlling one; with `leave`, a program further in takes it.
"""

import ctypes
import fcntl
import os
import select
import signal
import subprocess
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SET_PARENT_DEATH_SIGNAL = 1


def _copy_size(inner: int) -> None:
    fcntl.ioctl(inner, termios.TIOCSWINSZ, fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8)))


@contextmanager
def _raw() -> Iterator[None]:
    """The inner terminal does the echoing, and turns Ctrl-C into a signal."""
    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        # Flushed, so that the terminal's answers to the command's queries don't reach the person's shell.
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSAFLUSH, before)


def _relay(inner: int) -> None:
    """Until either terminal closes. Keys wait their turn, or a long paste could block both directions."""
    os.set_blocking(inner, False)
    keys = b""
    with suppress(OSError):  # Linux reports a closed terminal as EIO
        while True:
            readable, writable, _ = select.select(
                [inner] if keys else [inner, 0], [inner] if keys else [], []
            )
            if inner in readable:
                if not (output := os.read(inner, 65536)):
                    return
                sys.stdout.buffer.write(output)
                sys.stdout.buffer.flush()
            if writable:
                keys = keys[os.write(inner, keys) :]
            elif 0 in readable and not (keys := os.read(0, 1024)):
                return


def _start(mode: str, argv: list[str], terminal: int) -> subprocess.Popen[bytes]:
    take = (lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if mode == "give" else None
    return subprocess.Popen(
        argv, stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True, preexec_fn=take
    )


def main(mode: str, argv: list[str]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)
    inner, terminal = os.openpty()
    termios.tcsetattr(terminal, termios.TCSANOW, termios.tcgetattr(0))
    _copy_size(inner)
    signal.signal(signal.SIGWINCH, lambda *_: _copy_size(inner))
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    command = _start(mode, argv, terminal)
    os.close(terminal)
    try:
        with _raw():
            _relay(inner)
        with suppress(subprocess.TimeoutExpired):
            command.wait(2)
    finally:
        command.kill()
    code = command.wait()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
