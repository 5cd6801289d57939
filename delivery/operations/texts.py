"""Text that people hand us: prompts and messages."""

from pathlib import Path

from delivery.core import sizes
from delivery.core.errors import DeliveryError
from delivery.workspace import text_files


def read(path: Path, what: str, limit: sizes.Limit = sizes.TEXT) -> str:
    """`-` is standard input. Line endings stay as they are."""
    return text_files.read(path, limit, f"The {what} in {'standard input' if str(path) == '-' else path}")


def require(text: str, what: str) -> str:
    if not text.strip():
        raise DeliveryError(f"The {what} is empty.", "Say what the agent should do.")
    encoded = text.encode(errors="replace")
    sizes.TEXT.require(len(encoded), f"The {what}")
    if "\0" in text or encoded.decode() != text:
        raise DeliveryError(f"The {what} is not UTF-8 text.", "Remove the binary data, or save it as UTF-8.")
    return text
