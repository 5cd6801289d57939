"""Outside text, made safe to print on a terminal."""

import re

# A string sequence (title, link, clipboard) ends at the line's end at the latest, so an
# unterminated one can neither swallow the text nor be scanned twice.
_ESCAPE = (
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]?"
    r"|[\]PX^_][^\x07\x1b\x9c\n]*+(?:\x1b\\)?"
    r"|[ -/]*+[0-~])"
)
# Direction overrides are not control codes, but they reorder what a reader sees.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+"


def plain(text: str) -> str:
    """Remove terminal escapes and control characters, keeping newline and tab."""
    if text.isprintable():
        return text
    return re.sub(_CONTROL, "", re.sub(_ESCAPE, "", text))
