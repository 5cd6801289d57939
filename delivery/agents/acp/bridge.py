"""The process between us and an ACP agent: the lines of wire.py in, events out, for one turn."""

import gc
import os
import subprocess
import sys
from contextlib import suppress

_SECONDS_TO_SAVE = 2


def main(argv: list[str]) -> None:
    try:
        agent = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    except OSError as error:
        sys.exit(f"{argv[0]}: {error.strerror}")
    # Only now, so that the agent starts while the protocol's models are being built.
    gc.disable()
    import asyncio

    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True  # a turn uses a few of the protocol's hundreds of models
    from delivery.agents.acp.session import converse

    gc.freeze()
    gc.enable()
    ended_well = asyncio.run(converse(agent))
    with suppress(subprocess.TimeoutExpired):
        agent.wait(_SECONDS_TO_SAVE)  # its input is closed, which asks it to leave
    sys.stdout.flush()
    # Not sys.exit: a thread is still reading our input.
    os._exit(0 if ended_well else abs(agent.returncode or 1))
