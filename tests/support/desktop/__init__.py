"""Programs with windows, and an agent's way to work them."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.toolbox.host import OFFLINE, as_role
from tests.support.user import eventually

PYTHON = "/usr/bin/python3"  # the one that has GTK and Tk
ROLE = "computer-use-agent"
TEAM = OFFLINE + "servers.playwright.enabled = false\nservers.composio.enabled = false\n"
HARD = "<é 中文>"
_SESSION = """
import json, os, pathlib, subprocess, sys, tempfile
from delivery.toolbox.desktop import display
with tempfile.TemporaryDirectory() as folder, display.private(pathlib.Path(folder)):
    subprocess.run(["xhost", "+local:"], stdout=sys.stderr, check=True)
    print(json.dumps(dict(os.environ)), flush=True)
    sys.stdin.read()
"""


def program(user, name, *more):
    """The arguments of `PYTHON` for a program here. Its state goes to the notes, under `name`."""
    script = shutil.copy(Path(__file__).with_name(name.partition("-")[0] + ".py"), user.notes)
    return [script, str(user.notes / name), *more]


def form(user, name="form", /, **wanted):
    """The state of a form, once it has these values."""
    file = user.notes / name

    def probe():
        state = json.loads(file.read_text()) if file.exists() else {}
        return wanted.items() <= state.items() and state

    return eventually(probe, lambda: f"{wanted} in {file.exists() and file.read_text()}")


def centre(line):
    x, y, width, height = map(int, re.search(r"at (\d+),(\d+) size (\d+)x(\d+)", line).groups())
    return {"x": x + width // 2, "y": y + height // 2}


def ended(processes):
    def living():
        found = []
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                found += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        return found

    eventually(lambda: not living(), lambda: f"the end of {living()}")


class Agent:
    """`agent.click(x=1, y=2)` calls claw_desktop_click, and returns its text."""

    def __init__(self, host):
        self.host = host

    def __getattr__(self, name):
        return lambda **arguments: self.host.call(f"claw_desktop_{name}", **arguments)


@contextmanager
def agent_of(user, **options):
    with as_role(user, ROLE, TEAM, **options) as host:
        yield Agent(host)


@contextmanager
def own_screen(user):
    """An Xvfb in the place of the user's real screen. As most do, it trusts their processes with no cookie."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _SESSION], env=user.env, **pipes) as session:
        user.env |= json.loads(session.stdout.readline())
        yield


@contextmanager
def running(user, *arguments):
    """A program that the user has open."""
    with subprocess.Popen([PYTHON, *arguments], env=user.env) as process:
        try:
            yield process
        finally:
            process.kill()
