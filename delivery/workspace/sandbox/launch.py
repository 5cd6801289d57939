"""The way into the sandbox."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from delivery.core.errors import DeliveryError
from delivery.workspace import disk
from delivery.workspace.sandbox import environment, loan
from delivery.workspace.sandbox.layout import arrange
from delivery.workspace.sandbox.policy import Command, Policy

if sys.platform == "darwin":
    from delivery.workspace.sandbox import seatbelt as system
else:
    from delivery.workspace.sandbox import bubblewrap as system


def require() -> None:
    """Start an empty sandbox, or raise a DeliveryError that says how to get one."""
    system.require()


@contextmanager
def confined(
    policy: Policy, argv: Sequence[str], *, enabled: bool = True, interactive: bool = False
) -> Iterator[Command]:
    """Start the command inside the block and wait for it there: leaving takes the agent's login back.

    On Linux the sandbox dies with the thread that started it. With `interactive`, the command must inherit
    our standard input.
    """
    if not enabled:
        yield Command(tuple(argv), environment.unconfined(policy))
        return
    with ExitStack() as stack:
        try:
            layout = arrange(policy, argv, system.SYSTEM)
            command = system.command(policy, layout, argv, terminal=interactive and os.isatty(0))
            stack.enter_context(loan.lent(layout.view.private, layout.copies))
        except OSError as error:
            if disk.is_cause_of(error):
                raise
            raise DeliveryError(f"The sandbox could not be prepared: {error}.") from error
        yield command
