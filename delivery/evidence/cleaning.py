"""Raw log bytes, turned into the text that a person saw in the terminal, without its secrets."""

import re
from collections.abc import Collection

from delivery.evidence.masking import mask
from delivery.evidence.terminal import plain

# Only a time that the CI put before nearly every line goes; one that a program printed is content.
_ISO_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)"
_STAMP = re.compile(
    rf"^\ufeff?(?:{_ISO_TIME}(?: \d\d[OE][ +]| |$)"  # GitHub, Gitea, GitLab
    rf"|\[{_ISO_TIME}\] ?"  # Jenkins
    rf"|[^\t\n]{{1,200}}+\t[^\t\n]{{1,200}}+\t\ufeff?{_ISO_TIME} ?)",  # gh run view --log
    re.MULTILINE,
)
_SPELLED_ESCAPE = re.compile(r"\^\[(?=\[[\d;?]{0,40}[A-Za-z])")
_FOLD_MARK = re.compile(r"(?:travis_(?:fold|time):(?:start|end):|section_(?:start|end):\d+:)\S*")


def decode(raw: bytes) -> str:
    return raw.decode("utf-8", "replace")


def uncoloured(text: str, secrets: Collection[str]) -> str:
    """Every line of `text`, in place, as it was last drawn. Masking comes last: colour can split a token."""
    text = _FOLD_MARK.sub("", text) if "travis_" in text or "section_" in text else text
    text = _SPELLED_ESCAPE.sub("\x1b", text).replace("\r\n", "\n")
    if "\r" in text:
        text = "\n".join(_last_drawn(line) if "\r" in line else line for line in text.split("\n"))
    return mask(plain(text), secrets)


def unstamped(text: str) -> str:
    stripped, count = _STAMP.subn("", text)
    return stripped if 2 * count >= text.count("\n") else text


def _last_drawn(line: str) -> str:
    return next((part for part in reversed(line.split("\r")) if plain(part).strip()), "")
