"""GitLab runs a line such as `/merge` in a description or comment as a command. An agent writes ours."""

import re

_COMMAND = re.compile(r"^([ \t]*)(/\w+)(?=\s|$)", re.MULTILINE)
_ESCAPED = re.compile(r"^([ \t]*)\\(/\w+)(?=\s|$)", re.MULTILINE)


def without_commands(text: str) -> str:
    """Markdown shows an escaped slash as a slash. GitLab drops carriage returns before it looks."""
    return _COMMAND.sub(r"\1\\\2", text.replace("\r", ""))


def as_written(text: str) -> str:
    return _ESCAPED.sub(r"\1\2", text)
