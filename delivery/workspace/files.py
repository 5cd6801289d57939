"""Files that survive a crash, and files that code in a sandbox had its hands on."""

import fcntl
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_private(path: Path, text: str) -> None:
    """Replace the file in one step, readable by the user alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_native_id()}")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text.encode(errors="surrogateescape"))
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def read_inside(folder: Path, name: str, limit: int) -> bytes | None:
    """A plain file of at most `limit` bytes, reached through no link."""
    path = folder.resolve() / name
    if path.resolve() != path or not path.is_file() or path.stat().st_size > limit:
        return None
    return path.read_bytes()


def remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    folder.chmod(0o700)
    for parent, names, _ in os.walk(folder):  # tools such as Go leave folders read-only
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                path.chmod(0o700)
    shutil.rmtree(folder)


@contextmanager
def locked(path: Path, timeout: float | None = None) -> Iterator[int]:
    """Hold a lock that dies with its process. Raises BlockingIOError once the timeout has passed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + (timeout or 0)
    with path.open("ab") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if timeout is None else fcntl.LOCK_NB))
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.01)
        yield file.fileno()


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False
