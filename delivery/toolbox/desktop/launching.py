"""Starting programs, as children of the worker and so in its sandbox."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO, Any

from delivery.core.errors import DeliveryError
from delivery.toolbox.catalogue import BROWSERS

_URL = re.compile(r"[a-z][a-z\d+.-]+:(?!\d+(?:/|$))", re.IGNORECASE)  # localhost:3000 has no scheme
_FOR_A_BROWSER = re.compile(r"^https?:|\.(?:html?|svg|pdf|png|jpe?g|gif|webp)$", re.IGNORECASE)
# Chromium's own sandbox starts neither inside ours nor as root.
_BROWSER_OPTIONS = ("--no-sandbox", "--test-type", "--no-first-run", "--force-renderer-accessibility")
_OPENERS = {"darwin": "open", "win32": "explorer"}
_NO_OPENER = 3  # xdg-open's, after a line for each browser that it knows of


class Launcher:
    def __init__(self, folder: Path, *, apart: bool) -> None:
        """With `apart`, a page must not go to a browser that the user has running."""
        self._folder, self._apart = folder, apart
        self._started: list[tuple[str, subprocess.Popen[bytes], IO[bytes]]] = []

    def launch(self, argv: list[str]) -> int:
        """A number for `fate`."""
        if sys.platform == "darwin" and not shutil.which(argv[0]):
            argv = ["open", "-a", argv[0], "--args", *argv[1:]]
        log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        except (OSError, ValueError) as error:
            fix = "Name one program that is installed, and give its arguments apart."
            raise DeliveryError(
                f"{argv[0]!r} can't be started: {getattr(error, 'strerror', error)}.", fix
            ) from None
        self._started.append((argv[0], process, log))
        return len(self._started) - 1

    def open(self, target: str) -> int:
        if os.path.exists(path := Path(target).expanduser().absolute()):  # noqa: PTH110 - any text may come
            target = str(path)
        elif not _URL.match(target):
            raise DeliveryError(
                f"There is no file {target!r} here.", "A URL begins with its scheme, as in https://."
            )
        browser = next(filter(shutil.which, BROWSERS), None)
        if self._apart and browser and _FOR_A_BROWSER.search(target):
            profile = f"--user-data-dir={self._folder / 'browser'}"
            return self.launch([browser, *_BROWSER_OPTIONS, profile, "--new-window", target])
        return self.launch([_OPENERS.get(sys.platform, "xdg-open"), target])

    def fate(self, number: int) -> dict[str, Any]:
        program, process, log = self._started[number]
        if (code := process.poll()) is None:
            return {"code": None}
        log.seek(max(0, os.fstat(log.fileno()).st_size - 1000))
        unopened = code == _NO_OPENER and program == "xdg-open"
        return {"code": code, "output": log.read().decode(errors="replace"), "unopened": unopened}
