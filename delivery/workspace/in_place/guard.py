"""Keeps an agent from planting, in the user's folder, anything that git or delivery later runs."""

import os
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from delivery.workspace.files import write_private
from delivery.workspace.in_place.survey import CONTROLS
from delivery.workspace.sandbox.credentials import is_git_credential
from delivery.workspace.sandbox.gitconfig import Setting, as_text
from delivery.workspace.sandbox.policy import Policy
from delivery.workspace.sandbox.routes import entries, within


@contextmanager
def placeholders(workdir: Path, *, wanted: bool) -> Iterator[None]:
    """Only what exists can be shut. Git takes no notice of an empty `.git`."""
    for name in CONTROLS if wanted else ():
        with suppress(OSError):  # it is there already, or nobody can write here
            (workdir / name).mkdir(0o700)
    try:
        yield
    finally:
        for name in CONTROLS:
            with suppress(OSError):  # so only if it is empty
                (workdir / name).rmdir()


def guarded(policy: Policy, controls: Sequence[str], repository: Path | None, copies: Path) -> Policy:
    """`repository` is the git directory of a workdir that is the top of a checkout."""
    paths = [policy.workdir / name for name in controls]
    hidden = [path for path in paths if path.name.lower() == ".openclaw"]
    gits = [path.parent if path.name == "HEAD" else path for path in paths if path not in hidden]
    outside = [repository] if repository and not within(repository, policy.workdir) else []
    frozen, replaced = list(gits), {}
    for number, file in enumerate(_config_files([*gits, *outside])):
        settings, origins = _read(file)
        top = file.parent.parent if within(file, policy.workdir) else policy.workdir
        frozen += [*origins, *_hooks(file.parent, top, settings)]
        harmless = [(key, value) for key, value in settings if not is_git_credential(key, value or "")]
        if harmless != settings:
            replaced[file] = copies / f"git-config-{number}"
            write_private(replaced[file], as_text(s for s in harmless if not s[0].startswith("include")))
    real = [path.resolve() for path in frozen]
    return replace(
        policy,
        read=(*policy.read, *outside),
        hidden=(*policy.hidden, *(path.resolve() for path in hidden)),
        frozen=tuple(path for path in real if within(path, policy.workdir)),
        replaced=replaced,
    )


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


def _read(file: Path) -> tuple[list[Setting], list[Path]]:
    """The file's settings, and the files that it includes."""
    query = ["git", "config", "--file", str(file), "--includes", "--list", "--null"]
    listing = subprocess.run(query, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=30).stdout
    parts = [entry.partition("\n") for entry in os.fsdecode(listing).split("\0") if entry]
    settings = [(key, value if given else None) for key, given, value in parts]
    included = [file.parent / value for key, value in settings if value and key.startswith("include")]
    return settings, included


def _hooks(git: Path, top: Path, settings: Sequence[Setting]) -> Iterator[Path]:
    """Hooks that lie among the project's files, as Husky's do."""
    folders = [top / value for key, value in settings if key == "core.hookspath" and value]
    for folder in folders:
        yield folder.parent if folder.name == "_" else folder  # Husky's stubs there run the scripts above
    for folder in (git / "hooks", *folders):
        yield from (Path(entry.path) for entry in entries(folder) if entry.is_symlink())
