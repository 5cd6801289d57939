"""What the benchmarks share. Each prints medians, as ratios to something timed in the same run."""

import compileall
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import delivery
from tests.support.user import COMMAND, User, eventually


@contextmanager
def someone():
    compileall.compile_dir(Path(delivery.__file__).parent, quiet=1)  # as an installed copy is
    with tempfile.TemporaryDirectory() as folder, User(Path(folder)) as user:
        yield user


def seconds(user, *argv):
    started = time.perf_counter()
    subprocess.run(
        list(map(str, argv)),
        cwd=user.repo,
        env=user.env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=True,
    )
    return time.perf_counter() - started


def command_seconds(user, *args):
    return seconds(user, COMMAND, *args)


def import_seconds(user, module):
    return seconds(user, sys.executable, "-c", f"import {module}")


def mark(name):
    """A shell command that notes the time, for `marked` to read."""
    return f'date +%s.%N >> "$NOTES/{name}"'


def marked(user, name, index=0):
    file = user.notes / name
    eventually(lambda: file.exists() and len(file.read_text().split()) > index)
    return float(file.read_text().split()[index])


def report(name, times, unit=None, target=""):
    """`unit` is the name and the times of the yardstick."""
    middle = statistics.median(times)
    ratio = f"{middle / statistics.median(unit[1]):5.2f}x {unit[0]}" if unit else ""
    print(
        f"{name:<48}{middle * 1000:7.0f} ms  {ratio:<28}{target and f'target: {target}'}".rstrip(), flush=True
    )
