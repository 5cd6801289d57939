"""A task's changes, file by file and line by line."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from unidiff.patch import PatchSet

from delivery.core.cutting import counted
from delivery.operations import changes

_MOST_IN_A_FILE, _MOST_IN_ALL, _LONGEST_LINE = 3000, 20_000, 2000

Line = tuple[str, int | None, int | None, str]  # +, -, a space or @; its old and new number; its text


@dataclass(frozen=True)
class File:
    path: str
    was: str  # its earlier path, if it was renamed
    change: str  # added, deleted, renamed or modified
    binary: bool
    added: int
    removed: int
    lines: list[Line]
    left_out: int  # lines beyond the limits


def files(repo: Path, task_id: str) -> list[File]:
    found, room = [], _MOST_IN_ALL
    for text in re.split(r"(?m)^(?=diff --git )", changes.diff(repo, task_id))[1:]:
        found.append(file := _file(text, min(room, _MOST_IN_A_FILE)))
        room -= len(file.lines)
    return found


def _file(text: str, room: int) -> File:
    text, binary, _ = text.partition("\nGIT binary patch\n")
    # The blank line stands for one of context that git's output lost with its trailing space.
    patch = PatchSet(f"{text}\n\n")[-1]
    lines: list[Line] = []
    for hunk in patch:
        lines.append(
            ("@", None, None, f"Line {hunk.target_start or hunk.source_start}  {hunk.section_header}")
        )
        lines += [
            (
                each.line_type,
                each.source_line_no,
                each.target_line_no,
                counted(each.value.rstrip("\r\n"), _LONGEST_LINE, " "),
            )
            for each in hunk
            if each.line_type
        ]
    old, new = _name(patch.source_file), _name(patch.target_file)
    change = "added" if not old else "deleted" if not new else "renamed" if old != new else "modified"
    return File(
        *(new or old, old if change == "renamed" else "", change, bool(binary), patch.added, patch.removed),
        lines=lines[:room],
        left_out=len(lines[room:]),
    )


def _name(written: str) -> str:
    """Git writes an unusual name as a C string."""
    if written.startswith('"'):
        unescaped = codecs.decode(written[1:-1].encode(errors="replace"), "unicode_escape")
        written = unescaped.encode("latin-1").decode(errors="replace")
    return "" if written == "/dev/null" else written[2:]
