"""One call in a process of its own: a JSON object in, one line out. It goes on if the server ends."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from delivery.console import calls
from delivery.core.errors import DeliveryError, complaint


def call(name: str, project: str, arguments: Mapping[str, Any]) -> Any:
    """Returns with the worker's answer. That of a chat turn comes when the turn has begun."""
    child = subprocess.Popen(
        [sys.executable, "-P", "-X", "utf8", "-m", __name__, name, project],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    threading.Thread(target=child.wait, daemon=True).start()
    assert child.stdin
    assert child.stdout
    with suppress(BrokenPipeError), child.stdin:
        child.stdin.write(json.dumps(arguments).encode())
    with child.stdout:
        line = child.stdout.readline()
    if not line.endswith(b"\n"):
        raise DeliveryError(
            "The process for this ended without an answer.", "See how far it got, and try again."
        )
    reply = json.loads(line)
    if "error" in reply:
        raise DeliveryError(reply["error"])
    return reply["answer"]


def _main(name: str, project: str) -> None:
    wire = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever an operation or its children print stays off the wire

    def send(kind: str, value: object) -> None:
        if not wire.closed:
            line = to_json({kind: value}) + b"\n"
            with suppress(BrokenPipeError), wire:
                wire.write(line)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a turn's agent is ended with us
    try:
        send("answer", calls.call(name, project, json.load(sys.stdin), lambda value: send("answer", value)))
    except Exception as error:
        send("error", complaint(error))


if __name__ == "__main__":
    _main(*sys.argv[1:])
