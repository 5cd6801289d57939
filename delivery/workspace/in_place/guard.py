"""Keeps an agent from planting, in the user's folder, anything that git or delivery later runs."""

import os
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from delivery.workspace.files import write_private
from delivery.workspace.in_place.survey import CONTROLS
from delivery.workspace.sandbox.credentials import is_git_credential
from delivery.workspace.sandbox.gitconfig import Setting, as_text
from delivery.workspace.sandbox.policy import Policy
from delivery.workspace.sandbox.routes import entries, within


class Checkout(NamedTuple):
    """The one that a workdir is in."""

    top: Path
    repository: Path


@contextmanager
def guarded(policy: Policy, controls: list[str], checkout: Checkout | None, copies: Path) -> Iterator[Policy]:
    """Only what exists can be shut, so empty folders stand in for the rest. They are added to `controls`."""
    workdir = policy.workdir
    paths = [workdir / name for name in controls]
    hidden = {path for path in paths if path.name.lower() == ".openclaw"}
    gits = [path.parent if path.name == "HEAD" else path for path in paths if path not in hidden]
    hidden |= {workdir / ".openclaw", *(git.with_name(".openclaw") for git in gits if git.name == ".git")}
    tops = {git: git.parent for git in gits} | ({checkout.repository: checkout.top} if checkout else {})
    frozen, hook_folders = [workdir / ".git", *gits], []
    replaced: dict[Path, Path] = {}
    # Given one folder of a repository, the agent does not get to read the others through git.
    read = [checkout.repository] if checkout and checkout.top == workdir else []
    for git, top in tops.items():
        for file in _config_files([git]):
            settings = _read(file)
            folders = list(_hook_folders(top, settings))
            hook_folders += folders
            frozen += [*folders, *_included(file, settings), *_links([file.parent / "hooks", *folders])]
            if (git in gits or git in read) and (harmless := _without_credentials(settings)) is not None:
                replaced[file] = copies / f"git-config-{len(replaced)}"
                write_private(replaced[file], harmless)
    # A `git` put in an active venv would be the next one that the user runs.
    on_path = [Path(each) for each in policy.env.get("PATH", "").split(os.pathsep) if each[:1] == "/"]
    frozen += [folder for folder in on_path if folder.resolve() not in policy.write]
    absent = [] if policy.read_only else _inside(workdir, [workdir / ".git", *hidden, *hook_folders])
    controls += [str(path.relative_to(workdir)) for path in absent]
    with _placeholders(absent):
        yield replace(
            policy,
            read=(*policy.read, *(path for path in read if not within(path, workdir))),
            hidden=(*policy.hidden, *(path.resolve() for path in hidden)),
            frozen=tuple(_inside(workdir, frozen)),
            replaced=replaced,
        )


def _inside(workdir: Path, paths: Sequence[Path]) -> list[Path]:
    real = (path.resolve() for path in paths)
    return [path for path in real if within(path, workdir) and path != workdir]


@contextmanager
def _placeholders(paths: Sequence[Path]) -> Iterator[None]:
    """Git takes no notice of an empty folder, not even of one named `.git`."""
    ours = [path for path in paths if path.name in CONTROLS or not path.exists()]
    for path in ours:
        with suppress(OSError):  # it is there already, or nobody can write here
            path.mkdir(0o700)
    try:
        yield
    finally:
        for path in ours:
            with suppress(OSError):  # only an empty one goes, which a killed run may have left
                path.rmdir()


def disarm(workdir: Path, controls: Collection[str], known: Collection[str]) -> dict[str, str]:
    """Rename the controls that a run made, which no mount could forbid. Returns old and new names."""
    renamed = {}
    for name in sorted(set(controls) - set(known), reverse=True):
        new = f"{name}.disabled"
        while os.path.lexists(workdir / new):
            new += "_"
        folder = (workdir / name).parent
        folder.chmod(folder.stat().st_mode | 0o700)
        (workdir / name).rename(workdir / new)
        renamed[name] = new
    return renamed


def _config_files(gits: Sequence[Path]) -> Iterator[Path]:
    for folder in gits:
        if (folder / "config").is_file():
            yield folder.resolve() / "config"
            yield from _config_files([Path(entry.path) for entry in entries(folder / "modules")])
        elif "modules" in folder.parts:  # a submodule's name may have slashes in it
            yield from _config_files([Path(entry.path) for entry in entries(folder)])


def _read(file: Path) -> list[Setting]:
    query = ["git", "config", "--file", str(file), "--includes", "--list", "--null"]
    listing = subprocess.run(query, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=30).stdout
    parts = [entry.partition("\n") for entry in os.fsdecode(listing).split("\0") if entry]
    return [(key, value if given else None) for key, given, value in parts]


def _without_credentials(settings: Sequence[Setting]) -> str | None:
    """None if there are none to take out."""
    harmless = [(key, value) for key, value in settings if not is_git_credential(key, value or "")]
    return None if harmless == settings else as_text(s for s in harmless if not s[0].startswith("include"))


def _included(file: Path, settings: Sequence[Setting]) -> list[Path]:
    return [file.parent / value for key, value in settings if value and key.startswith("include")]


def _hook_folders(top: Path, settings: Sequence[Setting]) -> Iterator[Path]:
    for folder in (top / value for key, value in settings if key == "core.hookspath" and value):
        yield folder.parent if folder.name == "_" else folder  # Husky's stubs there run the scripts above


def _links(folders: Sequence[Path]) -> list[Path]:
    """A hook may be a link to a script among the project's files."""
    return [Path(entry.path) for folder in folders for entry in entries(folder) if entry.is_symlink()]
