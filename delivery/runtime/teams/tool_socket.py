"""A member's way to its tools. The server runs outside the sandbox, and the socket is the member's identity."""

import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from delivery.core.errors import DeliveryError
from delivery.runtime.steps import Steps
from delivery.workspace.sandbox.scripts import script


@contextmanager
def serving(steps: Steps) -> Iterator[tuple[str, ...]]:
    """The command by which the agent reaches an MCP server on standard input and output."""
    order, access = steps.order, steps.worktree.access
    with (
        tempfile.TemporaryDirectory(
            prefix="delivery-", dir="/tmp"
        ) as folder,  # a socket's path must be short
        socket.socket(socket.AF_UNIX) as listener,
        (log := steps.files.folder / "tools.log").open("ab") as errors,
    ):
        listener.bind(path := f"{folder}/tools")
        listener.listen()
        program = (sys.executable, "-P", "-X", "utf8", "-m", "delivery.mcp.member")
        argv = (*program, order.root, order.task_id, str(listener.fileno()))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        # It ends when its standard input does, so it can't outlive us.
        with subprocess.Popen(argv, cwd="/", env=steps.env, pass_fds=[listener.fileno()], **pipes) as server:  # type: ignore[call-overload]
            if not server.stdout.readline():  # some agents list tools once, and wait for no slow server
                raise DeliveryError(f"The team's tools could not be started; see {log}.")
            steps.worktree.access = replace(access, sockets=[*access.sockets, path])
            try:
                yield (*script("bridge.py"), path)
            finally:
                steps.worktree.access = access
