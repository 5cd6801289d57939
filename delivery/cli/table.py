"""Rows in columns. Rich's tables take a millisecond a row, and a repository may have 10,000 tasks."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence

import typer

from delivery.cli import output

COLOURS = {
    "running": "cyan",
    **dict.fromkeys(("pr_created", "ci_passed", "review", "wait"), "blue"),
    "ready_to_merge": "bright_green",
    **dict.fromkeys(("merged", "verified_complete", "pass", "ok"), "green"),
    **dict.fromkeys(("ci_failed", "failed", "abandoned", "fail", "problem"), "red"),
    **dict.fromkeys(("review_changes_requested", "blocked", "person", "note"), "yellow"),
    "queued": "bright_black",
}
_NARROWEST = 24  # with less room than this, the last column goes below the others


def lines(rows: Sequence[Sequence[str]], headings: Sequence[str] = (), indent: int = 0) -> Iterator[str]:
    """At a terminal the last column is wrapped, and cells that name a state are coloured."""
    cells = [[output.one_line(cell) for cell in row] for row in ([headings, *rows] if headings else rows)]
    widths = [max(map(_width, column)) + 2 for column in zip(*cells, strict=True)][:-1]
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else 0
    coloured = bool(columns) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def painted(cell: str) -> str:
        return typer.style(cell, fg=COLOURS[cell]) if coloured and cell in COLOURS else cell

    margin = indent + sum(widths)
    for *first, last in cells:
        start = " " * indent + "".join(
            painted(cell) + " " * (width - _width(cell)) for cell, width in zip(first, widths, strict=True)
        )
        if not columns or margin + _width(last) <= columns:
            yield (start + painted(last)).rstrip()
        elif columns - margin >= _NARROWEST:
            yield start + f"\n{' ' * margin}".join(_wrapped(last, columns - margin))
        else:
            yield f"\n{' ' * (indent + 4)}".join([start.rstrip(), *_wrapped(last, columns - indent - 4)])


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _wrapped(text: str, width: int) -> list[str]:
    import textwrap

    whole = re.sub(
        r"`[^`]*`", lambda command: command[0].replace(" ", "\0"), text
    )  # so that it can be copied
    room = max(1, width * len(text) // (_width(text) or 1))
    return [line.replace("\0", " ") for line in textwrap.wrap(whole, room, break_on_hyphens=False)]
