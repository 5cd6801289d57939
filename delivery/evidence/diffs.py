"""The output of `git diff`, as files and hunks."""

import re
from dataclasses import dataclass, field
from functools import cached_property

_HUNK = re.compile(r"@@ -\S+ \+\S+ @@ ?(.*)")


@dataclass
class Hunk:
    heading: str
    """The last unindented line above the hunk, as git gives it."""
    lines: list[tuple[str, str]] = field(default_factory=list)
    """Each line's sign (`+`, `-` or a space) and its text."""


@dataclass
class Change:
    old_path: str
    path: str
    added: bool = False
    deleted: bool = False
    hunks: list[Hunk] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @cached_property
    def moved(self) -> set[str]:
        """The lines that were both removed and added, without their indents and commas."""
        added, removed = ({line.strip(" \t,") for line in self.lines(sign)} for sign in "+-")
        return added & removed

    def lines(self, sign: str) -> list[str]:
        return [text for hunk in self.hunks for mark, text in hunk.lines if mark == sign]


def changes(diff: str) -> list[Change]:
    found: list[Change] = []
    for line in diff.split("\n"):
        if line.startswith("diff --git "):
            # Both names are the same unless a rename follows, so halving is safe with spaces in them.
            names = line.removeprefix("diff --git ")
            path = names[: len(names) // 2].strip('"').removeprefix("a/")
            found.append(Change(path, path))
        elif found:
            _read(found[-1], line.removesuffix("\r"))
    return found


def _read(change: Change, line: str) -> None:
    if hunk := _HUNK.match(line):
        change.hunks.append(Hunk(hunk[1]))
    elif change.hunks:
        if line.startswith(("+", "-", " ")):
            change.hunks[-1].lines.append((line[0], line[1:]))
    elif line.startswith("rename from "):
        change.old_path = line.removeprefix("rename from ").strip('"')
    elif line.startswith("rename to "):
        change.path = line.removeprefix("rename to ").strip('"')
    elif line.startswith("new file mode"):
        change.added = True
    elif line.startswith("deleted file mode"):
        change.deleted = True
