"""Does for a command outside the sandbox what a process namespace does inside: nothing outlives it."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from delivery.workspace import processes


def main(argv: list[str]) -> None:
    parent, over = os.getppid(), threading.Event()
    processes.adopt_orphans()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    try:
        child = subprocess.Popen(argv)
    except OSError as error:
        sys.exit(f"{argv[0]}: {error.strerror}")
    while child.returncode is None and not over.is_set() and os.getppid() == parent:
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.1)
    processes.end_descendants()
    code = child.wait()
    sys.exit(code if code >= 0 else 128 - code)
