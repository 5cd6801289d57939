"""Compressed and encrypted content. Its key goes the other way: by Temporal if it goes by git, and back."""

import base64
import json
import os
import zlib
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from delivery.core.errors import DeliveryError

_NONCE = 12


def new_key() -> str:
    return os.urandom(32).hex()


def seal(key: str, content: object) -> str:
    nonce, packed = os.urandom(_NONCE), zlib.compress(json.dumps(content).encode())
    return base64.b64encode(nonce + AESGCM(bytes.fromhex(key)).encrypt(nonce, packed, None)).decode()


def unseal(key: str, sealed: str) -> Any:
    try:
        raw = base64.b64decode(sealed)
        packed = AESGCM(bytes.fromhex(key)).decrypt(raw[:_NONCE], raw[_NONCE:], None)
    except (InvalidTag, ValueError):
        raise DeliveryError("A parcel was not sealed for this run.") from None
    return json.loads(zlib.decompress(packed))


def as_text(content: bytes) -> str:
    """Any bytes, in a form that JSON takes and that keeps their offsets."""
    return content.decode("latin-1")


def as_bytes(text: str) -> bytes:
    return text.encode("latin-1")
