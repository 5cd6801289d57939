"""Reading and writing in folders that sandboxed code can change. No symlink there is ever followed."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_LARGEST_READ = 1 << 20


class Spot(NamedTuple):
    """A path below a folder. The folder itself is out of the sandbox's power; all below it is not."""

    root: Path
    parts: tuple[str, ...]

    @property
    def path(self) -> Path:
        return self.root.joinpath(*self.parts)

    def read(self) -> bytes | None:
        """None for anything but a small regular file."""
        with suppress(OSError), _opened(self.root, self.parts[:-1], make=False) as folder:
            # Without O_NONBLOCK, a named pipe would hold us for ever.
            file = os.open(self.parts[-1], os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
            try:
                status = os.fstat(file)
                if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_READ:
                    return os.read(file, _LARGEST_READ)
            finally:
                os.close(file)
        return None

    def write(self, content: bytes, mode: int = 0o600) -> None:
        with _opened(self.root, self.parts[:-1], make=True) as folder:
            draft = _spare_name()
            with os.fdopen(
                os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder), "wb"
            ) as file:
                file.write(content)
            if _kind(folder, self.parts[-1]) == stat.S_IFDIR:
                _clear(folder, self.parts[-1])
            os.rename(draft, self.parts[-1], src_dir_fd=folder, dst_dir_fd=folder)

    def make_folder(self) -> None:
        with _opened(self.root, self.parts, make=True):
            pass

    def make_file(self) -> None:
        with _opened(self.root, self.parts[:-1], make=True) as folder:
            present = _kind(folder, self.parts[-1]) == stat.S_IFREG
        if not present:
            self.write(b"")

    def make_link(self, text: str) -> None:
        name = self.parts[-1]
        with _opened(self.root, self.parts[:-1], make=True) as folder:
            if _kind(folder, name) != stat.S_IFLNK or os.readlink(name, dir_fd=folder) != text:
                _clear(folder, name)
                os.symlink(text, name, dir_fd=folder)

    def remove(self) -> None:
        with suppress(OSError), _opened(self.root, self.parts[:-1], make=False) as folder:
            _clear(folder, self.parts[-1])


@contextmanager
def _opened(root: Path, parts: tuple[str, ...], *, make: bool) -> Iterator[int]:
    if not _usable(root.stat()):
        root.chmod(0o700)
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in parts:
            folder, outer = _enter(folder, name, make=make), folder
            os.close(outer)
        yield folder
    finally:
        os.close(folder)


def _enter(folder: int, name: str, *, make: bool) -> int:
    """With `make`, whatever an earlier sandbox left in the way of a usable folder is moved aside."""
    if make:
        with suppress(FileNotFoundError):
            if not _usable(os.lstat(name, dir_fd=folder)):
                _clear(folder, name)
        with suppress(FileExistsError):
            os.mkdir(name, 0o700, dir_fd=folder)
    return os.open(name, _FOLDER, dir_fd=folder)


def _usable(status: os.stat_result) -> bool:
    # By the mode, not os.access: we may be root, and inside root has no such privilege.
    return stat.S_ISDIR(status.st_mode) and status.st_mode & 0o700 == 0o700


def _kind(folder: int, name: str) -> int | None:
    try:
        return stat.S_IFMT(os.lstat(name, dir_fd=folder).st_mode)
    except FileNotFoundError:
        return None


def _clear(folder: int, name: str) -> None:
    kind = _kind(folder, name)
    with suppress(FileNotFoundError):
        if kind == stat.S_IFDIR:
            os.rename(name, _spare_name(), src_dir_fd=folder, dst_dir_fd=folder)
        elif kind is not None:
            os.unlink(name, dir_fd=folder)


def _spare_name() -> str:
    return f".delivery-{os.urandom(6).hex()}"
