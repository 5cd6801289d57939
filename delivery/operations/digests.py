"""The evidence digest, for any log."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from delivery.core import sizes
from delivery.core.errors import DeliveryError
from delivery.evidence.digest import Digest, digest
from delivery.evidence.masking import secret_values


def evidence(log: Path, *, budget: int = 8192, green: Path | None = None) -> Digest:
    """The lines that explain a failure. `-` is standard input."""
    with ExitStack() as stack:

        def opened(path: Path) -> BinaryIO:
            try:
                file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            except OSError as error:
                raise DeliveryError(f"The log {path} can't be read: {error.strerror}.") from None
            sizes.LOG.require(
                os.fstat(file.fileno()).st_size, f"The log {path}"
            )  # a pipe's is found by reading
            return file

        passing = opened(green) if green else None
        return digest(opened(log), budget=budget, green=passing, secrets=secret_values(os.environ))
