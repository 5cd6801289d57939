"""Submodules in a new worktree, without a change to the user's git settings."""

from pathlib import Path

from delivery.workspace.files import remove_tree
from delivery.workspace.git import Git, GitError


def fill(git: Git, known: Path) -> list[str]:
    """Check out every submodule, and return their paths. `known` holds the user's own clones of them."""
    if not (git.cwd / ".gitmodules").is_file():
        return []
    entries = git.ask("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$") or ""
    paths = []
    for key, _, path in (entry.partition("\n") for entry in entries.split("\0") if entry):
        name = key.removeprefix("submodule.").removesuffix(".path")
        if ".." in Path(name).parts or not _is_linked(git, path):
            continue
        _update(git, name, path, known / name)
        if (git.cwd / path / ".git").is_file():  # `update = none` leaves it empty
            nested = fill(git.at(git.cwd / path), known / name / "modules")
            paths += [path, *(f"{path}/{inner}" for inner in nested)]
    return paths


def _is_linked(git: Git, path: str) -> bool:
    return (git.ask("ls-files", "--stage", "--", f":(literal){path}") or "").startswith("160000")


def _update(git: Git, name: str, path: str, clone: Path) -> None:
    # `--init` would write to the configuration that the user's checkout shares.
    active = ("-c", f"submodule.{name}.active=true")
    update = ("submodule", "--quiet", "update", "--checkout", "--", path)
    if clone.is_dir():
        local = ("-c", f"submodule.{name}.url={clone}", "-c", "protocol.file.allow=always")
        if not git.run(*active, *local, *update).code:
            return
        remove_tree(git.cwd / path)  # the user's clone lacks the commit
        remove_tree(Path(git("rev-parse", "--absolute-git-dir"), "modules", name))
    reply = git.run(*active, *update)
    if reply.code:
        cause = f"The submodule {path} could not be checked out: {reply.complaint}"
        raise GitError(cause, "Run `git submodule update --init --recursive` in your checkout.")
