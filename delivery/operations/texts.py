"""Text that people hand us: prompts and messages."""

import sys
from pathlib import Path

from delivery.core.errors import DeliveryError

LARGEST = 2 << 20


def read(path: Path, what: str) -> str:
    """`-` is standard input. Line endings stay as they are."""
    try:
        with sys.stdin.buffer if str(path) == "-" else path.expanduser().open("rb") as file:
            content = file.read(LARGEST + 1)
        _require_size(len(content), what)
        return content.decode("utf-8-sig")
    except OSError as error:
        raise DeliveryError(f"The {what} file {path} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise DeliveryError(f"The {what} file {path} is not UTF-8 text.", "Save it as UTF-8.") from None


def require(text: str, what: str) -> str:
    if not text.strip():
        raise DeliveryError(f"The {what} is empty.", "Say what the agent should do.")
    encoded = text.encode(errors="replace")
    _require_size(len(encoded), what)
    if "\0" in text or encoded.decode() != text:
        raise DeliveryError(f"The {what} is not UTF-8 text.", "Remove the binary data, or save it as UTF-8.")
    return text


def _require_size(size: int, what: str) -> None:
    if size > LARGEST:
        raise DeliveryError(
            f"The {what} is over 2 MB.", "Put the bulk in a file in the repository, and name it."
        )
