"""The working directory's source files, as text that can be written back as it was."""

import codecs
import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from delivery.core.errors import DeliveryError

_LARGEST_FILE = 2 << 20
_CONTROLS = {".git", ".openclaw"}
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_PACKAGES = ("node_modules", ".venv", "venv", "__pycache__")

Edit = tuple[int, int, str]  # start and end, in characters of the text, and what goes there


@dataclass(frozen=True)
class Document:
    name: str  # relative to the working directory
    text: str  # with its own line endings
    mark: bytes
    encoding: str
    digest: str

    def encoded(self, text: str) -> bytes:
        try:
            return self.mark + text.encode(self.encoding)
        except UnicodeEncodeError:
            cause = f"{self.name} is not UTF-8, and can't be given this text."
            raise DeliveryError(cause, "Nothing was changed. Edit that file by hand.") from None

    def edited(self, edits: Iterable[Edit]) -> str:
        ending = found[0] if (found := re.search(r"\r\n?|\n", self.text)) else "\n"
        pieces: list[str] = []
        done = 0
        for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
            if start < done or end < start:
                raise DeliveryError(f"The edits to {self.name} overlap.", "Nothing was changed.")
            pieces += (self.text[done:start], re.sub(r"\r\n|\n", ending, new))
            done = end
        return "".join(pieces) + self.text[done:]


def inside(root: Path, name: str) -> Path:
    """The real path, which must be one of the project's."""
    try:
        path = (root / name).resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise DeliveryError(f"The path {name[:200]!r} leads nowhere: {error}.") from None
    if not path.is_relative_to(root) or _CONTROLS & {part.lower() for part in path.relative_to(root).parts}:
        raise DeliveryError(f"{name[:200]} is outside the project's files in {root}.")
    return path


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read(root: Path, name: str) -> Document:
    path = inside(root, name)
    if not path.is_file():
        raise DeliveryError(f"There is no file {name[:200]}.", f"Paths are relative to {root}.")
    if path.stat().st_size > _LARGEST_FILE:
        raise DeliveryError(f"{name} is over 2 MB.")
    content = path.read_bytes()
    mark = next((each for each in _MARKS if content.startswith(each)), b"")
    encoding = _MARKS.get(mark, "utf-8")
    try:
        text = content[len(mark) :].decode(encoding)
    except UnicodeDecodeError:  # Latin-1 gives every byte back as it was, whatever the real encoding is
        text, encoding = content[len(mark) :].decode("latin-1"), "latin-1"
    if "\0" in text:
        raise DeliveryError(f"{name} is binary.")
    return Document(str(path.relative_to(root)), text, mark, encoding, digest(content))


def listed(root: Path, top: Path) -> list[str]:
    """The files that git does not ignore, without links. `top` is where the .gitignore files begin."""
    others = ("ls-files", "-z", "--others", "--exclude-standard")
    reply = _git(root, *others, "--cached")
    if reply.returncode:  # no repository in sight, so an empty one reads the .gitignore files
        with tempfile.TemporaryDirectory() as empty:
            _git(root, "init", "--quiet", "--bare", empty)
            skipped = (f"--exclude={name}/" for name in _PACKAGES)
            reply = _git(root, f"--git-dir={empty}", f"--work-tree={top}", *others, *skipped)
    if reply.returncode:
        raise DeliveryError(f"git could not list the files: {os.fsdecode(reply.stderr)[-300:]}")
    names = sorted(set(os.fsdecode(reply.stdout).split("\0")) - {""})
    return [name for name in names if (root / name).is_file() and not (root / name).is_symlink()]


def _git(root: Path, *words: str) -> subprocess.CompletedProcess[bytes]:
    argv = ["git", "-c", "core.fsmonitor=false", *words]
    return subprocess.run(argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
