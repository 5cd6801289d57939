"""The lines of a diff that lead up to a commented one. GitLab's notes give only its position."""

import re

_HEADER = re.compile(r"@@ -(\d{1,18})(?:,\d+)? \+(\d{1,18})(?:,\d+)? @@")
_MOST_LINES = 12


def hunk_at(diff: str, *, old_line: int | None, new_line: int | None) -> str:
    header, old, new = "", 0, 0
    lines: list[str] = []
    for line in diff.split("\n"):
        if start := _HEADER.match(line):
            header, lines, old, new = line, [], int(start[1]) - 1, int(start[2]) - 1
            continue
        lines.append(line)
        in_old, in_new = line.startswith((" ", "-")), line.startswith((" ", "+"))
        old, new = old + in_old, new + in_new
        if (in_new and new == new_line) if new_line else (in_old and old == old_line):
            return "\n".join([header, *lines[-_MOST_LINES:]])
    return ""
