"""A direct run's log and changed files as a person sees them."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from delivery.cli import output

if TYPE_CHECKING:
    from delivery.operations.direct import FileChange

_MOST_FILES_SHOWN = 100


def show(text: str, style: str) -> None:
    coloured = style and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    with suppress(OSError):  # a reader that has left must not cut the agent off in the middle of an edit
        print(f"\x1b[{style}m{text}\x1b[0m" if coloured else text, flush=True)


def show_files(files: Sequence["FileChange"]) -> None:
    output.say(f"Files changed: {len(files) or 'none'}")
    for file in files[:_MOST_FILES_SHOWN]:
        output.say(
            f"  {file.change:<9}{output.one_line(file.path)}{'' if file.restorable else '  (no copy for undo)'}"
        )
    if files[_MOST_FILES_SHOWN:]:
        output.say(f"  ... and {len(files) - _MOST_FILES_SHOWN} more")


def undo_command(point: str, workdir: str) -> str:
    elsewhere = () if os.path.realpath(".") == workdir else ("--workdir", workdir)
    return shlex.join(("delivery", "undo", point, *elsewhere))
