"""Where a path leads, and through which symlinks."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_MOST_LINKS = 40  # the kernel's own limit


class Route(NamedTuple):
    real: Path
    links: tuple[tuple[Path, str], ...] = ()  # each symlink on the way, and its text


def within(path: Path, folder: Path) -> bool:
    # Path.is_relative_to is ten times slower, and this runs thousands of times for each sandbox.
    return f"{path}/".startswith(f"{folder}".rstrip("/") + "/")


def within_any(path: Path, folders: Iterable[Path]) -> bool:
    return any(within(path, folder) for folder in folders)


def exists(path: Path) -> bool:
    """Unlike Path.exists, this doesn't raise for a folder that we may not enter."""
    return os.access(path, os.F_OK)


def is_folder(path: Path) -> bool:
    return os.access(f"{path}/", os.F_OK)


def entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except OSError:
        return []


class Router:
    """Resolves paths, but never through a symlink that sandboxed code could have made."""

    def __init__(self) -> None:
        self.untrusted: list[Path] = []
        self._known: dict[str, Route | None] = {"/": Route(Path("/"))}

    def distrust(self, folder: Path) -> None:
        self.untrusted.append(folder)
        self._known = {"/": self._known["/"]}

    def route(self, path: Path) -> Route | None:
        """None for a relative path, a loop, or a path through an untrusted link. The end need not exist."""
        return self._route(path, _MOST_LINKS) if path.is_absolute() else None

    def _route(self, path: Path, links_left: int) -> Route | None:
        key = str(path)
        if key not in self._known:
            parent = self._route(path.parent, links_left) if path.name else self._known["/"]
            self._known[key] = parent and self._step(parent, path.name, links_left)
        return self._known[key]

    def _step(self, start: Route, name: str, links_left: int) -> Route | None:
        if name == "..":
            return Route(start.real.parent, start.links)
        here = start.real / name
        try:
            text = os.readlink(here)  # noqa: PTH115 (the link is rebuilt inside from its exact text)
        except OSError:
            return Route(here, start.links)
        if not links_left or within_any(here, self.untrusted):
            return None
        rest = self._route(start.real / text, links_left - 1)
        return rest and Route(rest.real, (*start.links, (here, text), *rest.links))
