"""Files that an agent made and git ignores. No commit holds them, so the check must not lean on them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from delivery.workspace.files import remove_tree
from delivery.workspace.worktree import Worktree

# Installed or built, not written. A check that has no setup_command may well need the agent's.
_DERIVED = re.compile(
    r"(?:^|/)(?:node_modules|\.?venv|vendor|Pods|deps|target|_?build|dist|out|obj|coverage|__pycache__"
    r"|[\w.-]*cache[\w.-]*|[^/]*\.egg-info|\.(?:tox|nox|gradle|next|nuxt|yarn|bundle|hypothesis|dart_tool))(?:/|$)"
    r"|\.(?:py[co]|[oad]|so|dylib|class|log|tsbuildinfo|coverage|DS_Store|lock)$|-lock\.(?:json|yaml)$"
)


def among(worktree: Worktree, ignored: Sequence[str], tracked: Sequence[str]) -> list[str]:
    """A folder that also holds a copied or a committed file stays."""
    kept = [*worktree.copied, *tracked]
    return [name for name in ignored if not (_DERIVED.search(name) or any(k.startswith(name) for k in kept))]


@contextmanager
def hidden(worktree: Worktree, names: Sequence[str]) -> Iterator[None]:
    """Moved out of the worktree for the length of the block."""
    shelf, root = worktree.side / "strays", worktree.path.resolve()
    remove_tree(shelf)
    shelf.mkdir()
    moves = [(root / name, shelf / str(number)) for number, name in enumerate(names)]
    for place, away in moves:
        _move(place, away, place)
    try:
        yield
    finally:
        for place, away in moves:
            _move(away, place, place)


def _move(source: Path, target: Path, inside: Path) -> None:
    # Code in the worktree may have put a link on the way, or made the file again.
    if inside.parent.resolve() == inside.parent and not os.path.lexists(target):
        with suppress(OSError):
            source.rename(target)
