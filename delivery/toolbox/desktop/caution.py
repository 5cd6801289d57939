"""The windows of the real screen where input is as good as launching a program."""

import re
from typing import Any

_TERMINAL = re.compile(
    r"term(?:inal|inator|inology|ius|ite|it)?(?:\d|\b)|konsole|console|kitty|alacritty|rxvt|tilix|ghostty|ptyxis"
    r"|guake|yakuake|tilda|tabby|sakura|powershell|pwsh|conhost|krunner|rofi|dmenu|ulauncher|albert|appfinder"
    r"|spotlight|raycast|alfred|\b(?:st|foot|kgx|cmd|warp|hyper|rio)\b",
    re.IGNORECASE,
)
NO_WINDOW = {"id": "", "title": "", "app": "the desktop"}


class CautionError(Exception):
    def __init__(self, window: dict[str, Any]) -> None:
        self.window = window


def is_terminal(app: str) -> bool:
    return bool(_TERMINAL.search(app))
