"""The lines of a log that explain its failure."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import BinaryIO

from delivery.evidence.masking import mask
from delivery.evidence.terminal import plain


@dataclass(frozen=True)
class Digest:
    text: str
    tests: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    signature: str = ""
    infrastructure: str = ""


def digest(
    log: BinaryIO, *, budget: int = 8192, green: BinaryIO | None = None, secrets: Collection[str] = ()
) -> Digest:
    whole = mask(plain(log.read().decode(errors="replace")), secrets)
    text = whole.encode()[-budget:].decode(errors="ignore")
    stable = re.sub(r"\S*/|\d+\.\d+", "", text).strip()
    return Digest(text, signature=hashlib.sha256(stable.encode()).hexdigest()[:12] if stable else "")


def clean_copy(log: BinaryIO, out: BinaryIO, secrets: Collection[str] = ()) -> None:
    out.write(mask(plain(log.read().decode(errors="replace")), secrets).encode())
