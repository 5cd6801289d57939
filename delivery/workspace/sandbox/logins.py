"""Keeps a login and its copy in a sandbox in step. Refresh tokens work once, so neither may lag."""

import errno
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from delivery.workspace.sandbox.spots import Spot

_AGE_KEYS = ("expir", "last_refresh")
_TOKEN_KEYS = ("refresh", "access", "key")

Leaves = dict[tuple[str, ...], object]


def digest(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()


def read(original: Path) -> bytes | None:
    try:
        return original.read_bytes()
    except FileNotFoundError:
        return None


def exchange(original: Path, copy: Spot, agreed: str, inside: bytes | None) -> str:
    """Carry a change either way. `agreed` is the digest of what both last held; returns the new one."""
    try:
        folder = os.open(original.parent, os.O_RDONLY)
    except FileNotFoundError:
        return agreed
    try:
        with suppress(OSError):  # NFS can't lock a folder
            fcntl.flock(folder, fcntl.LOCK_EX)  # other attempts share this login
        outside = read(original)
        if digest(outside) != agreed:
            _bring_in(copy, outside, inside)
            return digest(outside)
        # A login that doesn't exist outside is never created: it could be anyone's account.
        if outside is not None and inside is not None and inside != outside and is_refresh(outside, inside):
            _save(original, inside)
            return digest(inside)
        return agreed
    finally:
        os.close(folder)


def is_refresh(old: bytes, new: bytes) -> bool:
    """False for a half-written, emptied or older login."""
    before, after = _leaves(old), _leaves(new)
    if before is None:
        return bool(new.strip())
    if after is None or not any(isinstance(value, str) and value for value in after.values()):
        return False
    # OpenCode loads settings, and so commands, from a URL that its login file names.
    if any("://" in path[0] for path in after.keys() - before.keys()):
        return False
    return not any(_worse(path[-1].lower(), value, after.get(path)) for path, value in before.items())


def _worse(key: str, old: object, new: object) -> bool:
    if any(word in key for word in _AGE_KEYS) and not key.endswith(("_in", "esin")):
        if isinstance(old, int | float) and isinstance(new, int | float):
            return new < old
        return isinstance(old, str) and isinstance(new, str) and new[:19] < old[:19]  # to the second
    return any(word in key for word in _TOKEN_KEYS) and isinstance(old, str) and bool(old) and not new


def _leaves(content: bytes) -> Leaves | None:
    try:
        document = json.loads(content)
        return dict(_walk(document, ())) if isinstance(document, dict) else None
    except (ValueError, RecursionError):
        return None


def _walk(value: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _walk(inner, (*path, key))
    else:
        yield path, value


def _bring_in(copy: Spot, outside: bytes | None, inside: bytes | None) -> None:
    if outside is None:
        copy.remove()
    elif outside != inside:
        copy.write(outside)


def _save(original: Path, content: bytes) -> None:
    draft = original.with_name(f".{original.name}.delivery")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    try:
        draft.replace(original)
    except OSError as error:
        draft.unlink()
        if error.errno != errno.EBUSY:
            raise
        original.write_bytes(content)  # it is mounted into the container that we run in
