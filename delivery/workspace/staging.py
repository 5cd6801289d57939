"""What a worktree holds, as a git tree. Every look at its files is taken inside the sandbox."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.workspace import private_git
from delivery.workspace.files import locked, read_inside
from delivery.workspace.git import Git
from delivery.workspace.private_git import PrivateGit
from delivery.workspace.worktree import Worktree

_LARGEST_SCANNED_FILE = 16 << 20
_IGNORED = "!"


@dataclass(frozen=True)
class Staged:
    tree: str
    submodules: tuple[str, ...]  # those with edits, which the tree does not hold
    masked: tuple[str, ...]  # files out of which we took a copied secret
    ignored: tuple[str, ...]  # files and folders that git ignores, and that set-up or the check did not make


def set_aside(git: Git, worktree: Worktree) -> None:
    """Note that the changes now in the worktree were made by set-up or the check."""
    changes = _changes(private_git.clerk(git, worktree), open_submodules=False)
    worktree.provided = [name for name, status in changes.items() if status == _IGNORED]
    worktree.set_aside = {
        name: _stamp(worktree.path / name) for name in changes.keys() - {*worktree.provided}
    }
    worktree.store()


def peek(git: Git, worktree: Worktree) -> str:
    """The tree of a worktree in which an agent is at work, without getting in its way."""
    with locked(worktree.side / "viewer.lock"):
        return stage(private_git.clerk(git, replace(worktree, home="viewer")), secrets=[]).tree


def stage(clerk: PrivateGit, secrets: list[str], *, everything: bool = False) -> Staged:
    """`everything` also takes what was set aside, and the files of edited submodules."""
    worktree = clerk.worktree
    copied = set(worktree.copied)
    found = _changes(clerk, open_submodules=everything)
    known = {*worktree.provided, *copied}
    ignored = tuple(name for name, status in found.items() if status == _IGNORED and name not in known)
    changes = {
        name: status
        for name, status in (found | dict.fromkeys(_forced(clerk) if ignored else (), "?")).items()
        if name not in copied
        and status != _IGNORED
        and (everything or worktree.set_aside.get(name) != _stamp(worktree.path / name))
    }
    submodules = tuple(name for name in changes if name in worktree.submodules and changes[name] != "D")
    gone = [name for name, status in changes.items() if status == "D"]
    present = [name for name, status in changes.items() if status != "D" and name not in submodules]
    masked = tuple(name for name in present if _mask(worktree.path, name, secrets))
    if gone:
        clerk("update-index", "--force-remove", "-z", "--stdin", stdin="\0".join(gone))
    if present:
        clerk("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin="\0".join(present))
    tree = clerk("write-tree")
    clerk.export(tree)
    return Staged(tree, submodules, masked, tuple(name for name in ignored if name not in changes))


def _forced(clerk: PrivateGit) -> list[str]:
    """What the agent has added to its own index, as with `git add --force`."""
    worktree = clerk.worktree
    with suppress(DeliveryError):  # it may have wrecked that
        added = ("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", "HEAD")
        names = PrivateGit(clerk.outside, worktree, worktree.agent_git)(*added).split("\0")
        return [name for name in names if name and (worktree.path / name).is_file()]
    return []


def _changes(clerk: PrivateGit, *, open_submodules: bool) -> dict[str, str]:
    """Each path that differs from the index, with git's letter for how."""
    while True:
        listing = ("-uall", "--ignored=matching", "--no-renames", "--ignore-submodules=none")
        status = clerk("status", "--porcelain", "-z", *listing)
        changes = {entry[3:]: entry[1] for entry in status.split("\0") if entry and entry[1] != " "}
        closed = [name.rstrip("/") for name in changes if name.endswith("/") and changes[name] != _IGNORED]
        if open_submodules:
            closed += [name for name in clerk.worktree.submodules if changes.get(name) == "M"]
        if not closed:
            return changes
        # Git would record a repository inside ours as a bare link, and lose its files. It looks into
        # any folder under which the index has a name, and then reports that name as deleted.
        empty = clerk("hash-object", "-w", "--stdin")
        names = "".join(f"100644 {empty}\t{folder}/.delivery-placeholder\0" for folder in closed)
        clerk("update-index", "--add", "--replace", "-z", "--index-info", stdin=names)


def _stamp(path: Path) -> list[int]:
    if not os.path.lexists(path):
        return []
    status = path.lstat()
    return [status.st_size, status.st_mtime_ns]


def _mask(folder: Path, name: str, secrets: list[str]) -> bool:
    content = masked = read_inside(folder, name, _LARGEST_SCANNED_FILE) if secrets else None
    if content is None or masked is None:
        return False
    for secret in secrets:
        masked = masked.replace(secret.encode(), b"***")
    if masked != content:
        mode = (folder / name).stat().st_mode
        (folder / name).unlink()
        (folder / name).write_bytes(masked)
        (folder / name).chmod(mode)
    return masked != content
