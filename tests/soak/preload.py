"""Gets preload.c into the product's processes, and no others, and records their tracebacks."""

import mmap
import subprocess
import threading
import time
from pathlib import Path

# The runner and the watcher are started with a bare environment, of which PYTHONPATH is a part.
_START_UP = """\
import os, sys

if "LD_PRELOAD" not in os.environ:
    os.execve(sys.executable, sys.orig_argv, {{**os.environ, "LD_PRELOAD": {library!r}}})
del os.environ["LD_PRELOAD"]


def record(kind, error, trace):
    import traceback

    with open({tracebacks!r}, "a") as file:
        traceback.print_exception(error, file=file)


sys.excepthook = record
"""


class Preload:
    def __init__(self, folder):
        folder.mkdir()
        table, library, self.tracebacks = folder / "table", folder / "preload.so", folder / "tracebacks"
        table.write_bytes(bytes(1 << 20))
        with table.open("r+b") as file:
            self._table = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self._table[0], self._lock, self.offset = 1, threading.Lock(), 0
        source = Path(__file__).with_name("preload.c")
        subprocess.run(["cc", "-shared", "-fPIC", f'-DTABLE="{table}"', "-o", library, source], check=True)
        self.tracebacks.touch()
        start_up = _START_UP.format(library=str(library), tracebacks=str(self.tracebacks))
        (folder / "sitecustomize.py").write_text(start_up)
        self.environment = {"PYTHONPATH": str(folder)}

    @property
    def failed_writes(self):
        return self._table[1]

    @property
    def database_waits(self):
        return self._table[2]

    def jump(self, seconds):
        """Returns a function that says whether any process has read the new time."""
        with self._lock:
            self.offset += seconds
            entry = 3 + 3 * self._table[0]
            self._table[entry], self._table[entry + 1] = time.time_ns(), self.offset
            self._table[0] += 1
        return lambda: self._table[entry + 2] > 0
