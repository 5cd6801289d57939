"""Jobs run one after the other, but one that hangs is left to itself, and holds up no other."""

import threading
import time
from collections.abc import Callable

_SLOW_SECONDS = 5
_MOST_AT_ONCE = 8


class Lanes:
    def __init__(self) -> None:
        self._threads: dict[str, threading.Thread] = {}

    def run(self, name: str, job: Callable[[], None]) -> None:
        """Does nothing while the last job of this name is still under way."""
        self._threads = {key: thread for key, thread in self._threads.items() if thread.is_alive()}
        if name in self._threads:
            return
        # A daemon, so that Ctrl-C ends us at once. Every step may be cut short at any point.
        thread = self._threads[name] = threading.Thread(target=job, name=name, daemon=True)
        thread.start()
        thread.join(_SLOW_SECONDS)
        while sum(each.is_alive() for each in self._threads.values()) >= _MOST_AT_ONCE:
            time.sleep(0.1)

    def finish(self) -> None:
        for thread in self._threads.values():
            thread.join()
