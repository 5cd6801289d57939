"""The files that people write, as text. Whatever reads one comes here."""

import re
import sys
import unicodedata
from pathlib import Path
from typing import Any

from delivery.core import sizes
from delivery.core.errors import DeliveryError
from delivery.core.sizes import Limit


def read(path: Path, limit: Limit, what: str) -> str:
    """Any file, pipe or device, never past the limit. `-` is standard input. Line endings stay."""
    return decode(content_of(path, limit, what), what)


def read_settings(path: Path) -> str:
    """A file that may be missing, with plain line endings."""
    return _plain_endings(decode(content_if_any(path, sizes.SETTINGS), str(path)))


def _plain_endings(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def content_if_any(path: Path, limit: Limit) -> bytes:
    if not path.exists():
        return b""
    if not path.is_file():  # a pipe would hold up the watcher for ever
        raise DeliveryError(f"{path} is not a plain file.", "Replace it with one, or remove it.")
    return content_of(path, limit, str(path))


def content_of(path: Path, limit: Limit, what: str) -> bytes:
    try:
        with sys.stdin.buffer if str(path) == "-" else path.expanduser().open("rb") as file:
            content = file.read(limit.most + 1)
    except OSError as error:
        raise DeliveryError(f"{what} can't be read: {error.strerror}.") from None
    except (RuntimeError, ValueError):  # an unknown ~user, or a NUL
        raise DeliveryError(f"{what} can't be read: no file can have that name.") from None
    limit.require(len(content), what)
    return content


def decode(content: bytes, what: str) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
    else:
        if "\0" not in text:
            return text
        line = text.count("\n", 0, text.index("\0")) + 1
    fix = "Save it as UTF-8, and not as UTF-16 or in a Windows code page."
    raise DeliveryError(f"{what} is not UTF-8 text (line {line}).", fix)


def toml(text: str, what: str) -> dict[str, Any]:
    import tomllib

    text = _plain_endings(text)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise DeliveryError(f"{what} is nested too deeply.", "Correct it.") from None
    except ValueError as error:
        cause = f"{what} is not valid TOML: {str(error)[:300]}."
        raise DeliveryError(cause, _toml_advice(text, str(error))) from None


def lookalike(text: str) -> str:
    """Advice on a character that a word processor or a web page put in place of a plain one, if there is any."""
    found = re.search("[\u00a0\u200b\u202f\u3000\ufeff\u2018\u2019\u201c\u201d]", text)
    return f"Replace its {unicodedata.name(found[0]).lower()} with a plain space or quote." if found else ""


def _toml_advice(text: str, complaint: str) -> str:
    """The line itself is not shown, since it may hold a key."""
    place = re.search(r"at line (\d+), column (\d+)\)$", complaint)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    if line.startswith("```"):
        return "Remove the ``` lines around it."
    if place and (advice := lookalike(line[int(place[2]) - 1 :][:1])):
        return advice
    return (
        "Put text in quotes, and write true and false in lower case."
        if "Invalid value" in complaint
        else "Correct it."
    )
