"""The images that an agent leaves for a pull request. They never go on its branch."""

import shutil
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.workspace.files import read_inside

UPLOADED = "urls.json"  # beside the images, once the forge has them
_FOLDER = "screenshots"
_LARGEST, _MOST = 10 << 20, 10
_SIGNATURES = {b"\x89PNG\r\n\x1a\n": ".png", b"\xff\xd8\xff": ".jpg", b"GIF8": ".gif"}


def made(scratch: Path) -> list[tuple[str, bytes]]:
    """Real images only: the word "screenshot" in a file is not one."""
    files = sorted((scratch / _FOLDER).glob("*"))
    found = (
        _image(path.stem, read_inside(scratch, f"{_FOLDER}/{path.name}", _LARGEST) or b"") for path in files
    )
    return list(filter(None, found))[:_MOST]


def collect(scratch: Path, task_folder: Path, commit: str) -> None:
    """They replace the task's earlier images, and are filed under the commit that they show."""
    if images := made(scratch):
        shutil.rmtree(task_folder / _FOLDER, ignore_errors=True)
        (folder := task_folder / _FOLDER / commit).mkdir(parents=True)
        for name, content in images:
            (folder / name).write_bytes(content)


def keep(task_folder: Path, commit: str, name: str, content: bytes) -> None:
    """Add one image of a commit. Those of another commit go."""
    folder, image = task_folder / _FOLDER / commit, _image(name, content)
    if not image or len(content) > _LARGEST:
        raise DeliveryError("That is not an image of up to 10 MB.")
    if latest(task_folder) != folder:
        shutil.rmtree(folder.parent, ignore_errors=True)
        folder.mkdir(parents=True)
    if len({file.name for file in folder.iterdir()} - {image[0], UPLOADED}) >= _MOST:
        raise DeliveryError(f"{_MOST} images are kept already.", "Use one's name again to replace it.")
    (folder / image[0]).write_bytes(content)
    (folder / UPLOADED).unlink(missing_ok=True)


def latest(task_folder: Path) -> Path | None:
    """The folder of the task's images. Its name is their commit."""
    return next((task_folder / _FOLDER).glob("*"), None)


def _image(name: str, content: bytes) -> tuple[str, bytes] | None:
    stem = "".join(c if c.isascii() and c.isalnum() else "-" for c in name[:60])
    suffixes = (suffix for signature, suffix in _SIGNATURES.items() if content.startswith(signature))
    return next(((stem + suffix, content) for suffix in suffixes), None)
