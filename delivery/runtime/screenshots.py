"""The images that an agent leaves for a pull request. They never go on its branch."""

import shutil
from pathlib import Path

from delivery.workspace.files import read_inside

_FOLDER = "screenshots"
_LARGEST, _MOST = 10 << 20, 10
_SIGNATURES = {b"\x89PNG\r\n\x1a\n": ".png", b"\xff\xd8\xff": ".jpg", b"GIF8": ".gif"}


def made(scratch: Path) -> list[tuple[str, bytes]]:
    """Real images only: the word "screenshot" in a file is not one."""
    images = []
    for path in sorted((scratch / _FOLDER).glob("*")):
        content = read_inside(scratch, f"{_FOLDER}/{path.name}", _LARGEST) or b""
        for signature, suffix in _SIGNATURES.items():
            if content.startswith(signature):
                stem = "".join(c if c.isascii() and c.isalnum() else "-" for c in path.stem[:60])
                images.append((stem + suffix, content))
    return images[:_MOST]


def collect(scratch: Path, task_folder: Path, commit: str) -> None:
    """They replace the task's earlier images, and are filed under the commit that they show."""
    if images := made(scratch):
        shutil.rmtree(task_folder / _FOLDER, ignore_errors=True)
        (folder := task_folder / _FOLDER / commit).mkdir(parents=True)
        for name, content in images:
            (folder / name).write_bytes(content)


def latest(task_folder: Path) -> Path | None:
    """The folder of the task's images. Its name is their commit."""
    return next((task_folder / _FOLDER).glob("*"), None)
