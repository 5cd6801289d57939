"""Key chords: one spelling for each, and which of them may be pressed on the real screen unasked."""

import re
import string
import sys

from delivery.core.errors import UsageError

Chord = list[str]  # the modifiers, then at most one other key

_MODIFIERS = ("ctrl", "alt", "shift", "super")
_MOVING = ("left", "right", "up", "down", "home", "end", "pageup", "pagedown")
_NAMED = (*_MOVING, "enter", "tab", "space", "esc", "backspace", "delete", "insert")
_SIGNS = "-=[]\\;',./`"
_KEYS = {*_NAMED, *(f"f{n}" for n in range(1, 13)), *string.ascii_lowercase, *string.digits, *_SIGNS}
_ALIASES = {
    **dict.fromkeys(("cmd", "command", "win", "windows", "meta"), "super"),
    "control": "ctrl",
    "option": "alt",
    "return": "enter",
    "escape": "esc",
    "del": "delete",
    "pgup": "pageup",
    "pgdn": "pagedown",
    "minus": "-",
    "equal": "=",
    "comma": ",",
    "period": ".",
    **{f"arrow{way}": way for way in _MOVING[:4]},
}
_MOST = 50
_PRIMARY = "super" if sys.platform == "darwin" else "ctrl"
# Listed, and not their opposite: every desktop and program has its own ways to quit, delete and launch.
_HARMLESS = {
    *_KEYS - {"delete", *(f"f{n}" for n in range(1, 13))},
    *(f"shift+{key}" for key in (*_MOVING, "tab", "enter", *string.ascii_lowercase)),
    *(f"{_PRIMARY}+{key}" for key in (*_MOVING, *"acfvyz")),
    *(f"{_PRIMARY}+shift+{key}" for key in (*_MOVING, "z")),
    *("ctrl+tab", "ctrl+shift+tab", "alt+left", "alt+right"),
}


def parse(keys: str) -> list[Chord]:
    words = re.sub(r"\s*\+\s*", "+", keys.lower()).split()
    if not 0 < len(words) <= _MOST:
        raise UsageError(f"Give 1 to {_MOST} chords.", 'For example: "ctrl+a backspace".')
    return [_chord(word) for word in words]


def spelt(chord: Chord) -> str:
    return "+".join(chord)


def is_harmless(chord: Chord) -> bool:
    return spelt(chord) in _HARMLESS


def _chord(word: str) -> Chord:
    parts = [_ALIASES.get(bare := part.replace("_", ""), bare) for part in word.split("+")]
    others = [part for part in parts if part not in _MODIFIERS]
    if len(others) > 1 or not _KEYS.issuperset(others):
        keys = f"one letter or digit, one of {_SIGNS}, f1 to f12, or {', '.join(_NAMED)}"
        fix = f"Join {', '.join(_MODIFIERS)} with + to {keys}."
        raise UsageError(f"{word[:40]!r} is not a key chord.", f"{fix} Text is for `type`.")
    return [modifier for modifier in _MODIFIERS if modifier in parts] + others
