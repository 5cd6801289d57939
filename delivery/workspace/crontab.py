"""The user's crontab, and writing a command so that cron reads it as it was meant."""

import os
import re
import shlex
import shutil
import subprocess
import sys

from delivery.core.errors import DeliveryError
from delivery.workspace.packages import install_advice

LONGEST_COMMAND = 998  # bytes, in Vixie cron and its heirs


def quote(word: str) -> str:
    """Cron ends a command at a bare % even inside quotes, and some crons halve a run of backslashes."""
    if "\n" in word or "\r" in word:
        raise DeliveryError(f"The path {word!r} has a line break, which a crontab can't hold.", "Rename it.")
    pieces = filter(None, re.split(r"([%\\])", word))
    return "".join(r"\%" if piece == "%" else shlex.quote(piece) for piece in pieces)


def read() -> list[str]:
    reply = _crontab("-l")
    if not reply.returncode:
        return os.fsdecode(reply.stdout).removesuffix("\n").split("\n") if reply.stdout else []
    if re.search(
        rb"no crontab for|can't open '[^'/]+': No such file", reply.stderr
    ):  # the second is BusyBox's
        return []
    # To take this for an empty crontab would wipe the user's entries.
    raise DeliveryError(f"Your crontab can't be read: {_complaint(reply)}", "It was left as it is.")


def write(lines: list[str]) -> None:
    reply = _crontab("-", os.fsencode("".join(f"{line}\n" for line in lines)))
    if reply.returncode:
        raise DeliveryError(f"crontab refused the change: {_complaint(reply)}", "It was left as it is.")


def daemon_is_missing() -> bool:
    import psutil

    names = (process.info["name"] or "" for process in psutil.process_iter(["name"]))
    return sys.platform == "linux" and not any("cron" in name for name in names)  # macOS starts it on demand


def _crontab(argument: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    if not (program := shutil.which("crontab")):
        advice = install_advice("cron" if shutil.which("apt-get", path=os.defpath) else "cronie")
        raise DeliveryError("crontab is not installed.", f"{advice}.")
    env = {**os.environ, "LC_ALL": "C"}
    return subprocess.run([program, argument], input=stdin, capture_output=True, env=env)


def _complaint(reply: "subprocess.CompletedProcess[bytes]") -> str:
    text = " ".join((reply.stderr or reply.stdout).decode(errors="replace").split())
    return f"{text.rstrip('.') or f'exit status {reply.returncode}'}."
