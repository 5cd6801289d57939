"""One call of one tool, as `delivery mcp --call`: for the server, and for the OpenClaw plugin.

In: the arguments, as a JSON object. Out: lines of `{"progress": text}`, then `{"answer": text}` or
`{"error": text}`. A signal or the caller's death ends a run or a wait; a short step is finished.
"""

import json
import os
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from delivery.core import sizes
from delivery.core.errors import UsageError, complaint
from delivery.operations import texts
from delivery.operations.tools import answers
from delivery.operations.tools.tool import Caller, Tool


def answer(tools: Sequence[Tool], name: str) -> int:
    """Returns the exit status."""
    wire = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever an operation or its children print stays off the wire

    def send(kind: str, text: str) -> None:
        with suppress(BrokenPipeError):
            print(json.dumps({kind: text}), file=wire, flush=True)

    caller = Caller(lambda line: send("progress", answers.clip(line, 400)))
    threading.Thread(target=_follow, args=(os.getppid(), caller), daemon=True).start()
    try:
        tool, arguments = find(tools, name), _arguments()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: caller.gone.set())
        send("answer", tool.call(arguments, caller))
    except Exception as error:
        send("error", answers.render(complaint(error)))
        return 1
    return 0


def find(tools: Sequence[Tool], name: str) -> Tool:
    for tool in tools:
        if tool.name == name:
            return tool
    raise UsageError(
        f"There is no tool named {name[:80]!r}.", f"There are {', '.join(t.name for t in tools)}."
    )


def _arguments() -> object:
    try:
        return json.loads(texts.read(Path("-"), "request", sizes.REQUEST))
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"The arguments are not JSON: {error}.", "Give one object on standard input."
        ) from None


def _follow(parent: int, caller: Caller) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    caller.gone.set()
