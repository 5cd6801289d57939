"""The file system as one sandbox sees it: a table of mounts, in which the deepest one wins."""

import zlib
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from delivery.workspace.sandbox.routes import Router, exists, within_any
from delivery.workspace.sandbox.spots import Spot


class Kind(Enum):
    READ = auto()  # the host's own path
    WRITE = auto()  # likewise
    SOCKET = auto()  # likewise
    OWN = auto()  # a private, writable folder in place of the host's
    STAND_IN = auto()  # another file in place of the host's, read-only
    HIDDEN = auto()


class Mount(NamedTuple):
    kind: Kind
    source: Path


class View:
    """Paths in the table have no symlink in them. `links` holds the ones by which they were named."""

    def __init__(self, router: Router, private: Path) -> None:
        self.router = router
        self.private = private
        self.mounts: dict[Path, Mount] = {}
        self.links: dict[Path, str] = {}

    def reach(self, path: Path) -> Path | None:
        """The real path, after seeing to it that `path` leads there inside too."""
        route = self.router.route(path)
        if route is None:
            return None
        self.links.update(route.links)
        return route.real

    def offer(self, path: Path) -> None:
        """Make a path readable for convenience. It yields to everything else said about that path."""
        real = self.reach(path)
        if real and real not in self.mounts and exists(real) and not within_any(real, self.router.untrusted):
            self.mounts[real] = Mount(Kind.READ, real)

    def own(self, real: Path, name: str = "") -> None:
        source = self.private / (name or f"folders/{_label(real)}")
        source.mkdir(0o700, parents=True, exist_ok=True)
        source.chmod(0o700)  # an earlier sandbox may have locked it
        self.mounts[real] = Mount(Kind.OWN, source)

    def hide(self, path: Path, *, firmly: bool = False) -> None:
        """Unless `firmly`, a path that was itself opened stays open."""
        route = self.router.route(path)
        if route and (firmly or route.real not in self.mounts) and exists(route.real):
            self.mounts[route.real] = Mount(Kind.HIDDEN, route.real)

    def substitute(self, real: Path, content: bytes) -> None:
        """Show `content` at a path, as a writable copy where the folder is the sandbox's own."""
        self.mounts.pop(real, None)
        if spot := self.spot(real):
            spot.write(content)
        elif exists(real) and not within_any(real, self.router.untrusted):
            copy = Spot(self.private, ("copies", _label(real)))
            copy.write(content)
            self.mounts[real] = Mount(Kind.STAND_IN, copy.path)

    def above(self, real: Path) -> tuple[Path, Mount] | None:
        """The mount that holds the path's folder."""
        return next(
            ((folder, self.mounts[folder]) for folder in _ancestors(real) if folder in self.mounts), None
        )

    def kind_above(self, real: Path) -> Kind | None:
        above = self.above(real)
        return above[1].kind if above else None

    def spot(self, real: Path) -> Spot | None:
        """Where the path is kept on the host, if it is in one of the sandbox's own folders."""
        above = self.above(real)
        if above is None or above[1].kind is not Kind.OWN:
            return None
        return Spot(above[1].source, real.parts[len(above[0].parts) :])

    def ordered(self) -> list[tuple[Path, Mount]]:
        return sorted(self.mounts.items(), key=lambda item: item[0].parts)

    def settle(self) -> None:
        """Drop the mounts that change nothing, and add those that keep the rest in place."""
        for path, mount in self.ordered():
            above = self.kind_above(path)
            if _needless(path, mount.kind, above):
                del self.mounts[path]
            elif above is Kind.WRITE:
                self._pin_folders_above(path)

    def _pin_folders_above(self, path: Path) -> None:
        # A mount point can't be renamed, but a plain folder above it can, and the mount moves along.
        for folder in _ancestors(path):
            if folder in self.mounts:
                return
            self.mounts[folder] = Mount(Kind.WRITE, folder)


def _needless(path: Path, kind: Kind, above: Kind | None) -> bool:
    shows_host = above in (Kind.READ, Kind.WRITE)
    if kind is Kind.HIDDEN:
        return not shows_host
    if kind is Kind.OWN:
        return shows_host and not exists(path)  # there is nothing to mount it on
    return kind is above


def _ancestors(path: Path) -> Iterator[Path]:
    while path.name:
        path = path.parent
        yield path


def _label(path: Path) -> str:
    return f"{path.name.lstrip('.')[:40]}-{zlib.crc32(bytes(path)):08x}"
