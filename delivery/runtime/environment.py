"""The environment of a `spawn`, kept for its retries; and the bare one that our own processes get."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from delivery.workspace.files import write_private

_FILE = "environment.json"
_FOR_OURSELVES = ("PATH", "HOME", "USER", "LANG", "TMPDIR", "TMUX_TMPDIR", "PYTHONPATH", "PYTHONUSERBASE")
_FOR_NO_ONE_TASK = ("DELIVERY_KEEP_WORKTREES_DAYS", "DELIVERY_KEEP_LOGS_DAYS")


def keep(task_folder: Path, env: Mapping[str, str]) -> None:
    write_private(task_folder / _FILE, json.dumps(dict(env)))


def kept(task_folder: Path) -> dict[str, str] | None:
    try:
        env: dict[str, str] = json.loads((task_folder / _FILE).read_bytes())
    except FileNotFoundError:
        return None
    return env


def forget(task_folder: Path) -> None:
    for path in task_folder.glob(f"*{_FILE}*"):  # also the draft of a command that was killed
        path.unlink(missing_ok=True)


def lasting_bin() -> Path:
    """Where the newest version's programs are: install.sh makes a new environment, and moves a link to it."""
    prefix = Path(sys.prefix)
    current = prefix.with_name("current") / "bin"
    return current if prefix.name.startswith("env.") and current.is_dir() else Path(sys.executable).parent


def lasting_command() -> list[str]:
    """How a crontab or a host's settings start `delivery`."""
    script = lasting_bin() / "delivery"  # `pip install --user` puts it elsewhere
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "delivery"]


def background_command(module: str, argument: Path, env: Mapping[str, str]) -> list[str]:
    """One process serves many tasks, so it carries no task's tokens or settings, nor an old tmux server's."""
    variables = [f"{name}={env[name]}" for name in (*_FOR_OURSELVES, *_FOR_NO_ONE_TASK) if name in env]
    python = [os.path.abspath(sys.executable), "-P", "-X", "utf8"]  # noqa: PTH100 - a venv's link must stay
    return ["/usr/bin/env", "-i", *variables, *python, "-m", module, f"{argument}/"]
