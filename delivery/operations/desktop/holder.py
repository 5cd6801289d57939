"""The process that keeps a person's private display from one command to the next."""

import os
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.evidence.masking import secret_values
from delivery.operations import roles, toolbox
from delivery.operations.desktop.sharing import Shared
from delivery.runtime.desktop import places
from delivery.runtime.desktop.oversight import PERSON, Oversight
from delivery.toolbox.desktop.screen import Screen
from delivery.toolbox.programs import without_secrets

_IDLE_SECONDS = 30 * 60


def main(argv: list[str]) -> None:
    """It closes its standard output once it listens, having printed why if it can't."""
    folder, env = Path(argv[0]), dict(os.environ)
    project = roles.project_at(folder)
    with ExitStack() as stack:
        try:
            place = stack.enter_context(
                toolbox.workplace_at(project.here if project else folder, project, env)
            )
            screen = Screen(without_secrets(place, frozenset()), place, real=False)
            stack.callback(screen.close)
            oversight = Oversight(project, PERSON, secret_values(env), real=False)
            shared = stack.enter_context(Shared(places.name_for(project), screen, oversight))
        except (DeliveryError, OSError) as error:
            print(error)
            return
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        while not shared.unwanted.wait(10) and time.monotonic() - shared.last_used < _IDLE_SECONDS:
            pass
