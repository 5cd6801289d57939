"""The user's own checkout, which we read, and change only when asked to merge."""

import shutil
import tempfile
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.workspace import history, includes
from delivery.workspace.git import Git


def current_branch(git: Git) -> str | None:
    return git.ask("symbolic-ref", "--quiet", "--short", "HEAD")


def has_edits(git: Git) -> bool:
    return bool(
        git("status", "--porcelain", "--ignore-submodules", "--", ":(top)", ":(top,exclude).openclaw")
    )


def snapshot(git: Git, message: str) -> str:
    """HEAD with the uncommitted edits as one more commit. Neither the index nor any file changes."""
    head, index = git("rev-parse", "HEAD", "--path-format=absolute", "--git-path", "index").split("\n")
    with tempfile.TemporaryDirectory() as folder:
        apart = git.at(git.cwd, GIT_INDEX_FILE=shutil.copy2(index, folder))
        apart("add", "--all")
        apart("update-index", "--force-remove", "-z", "--stdin", stdin="\0".join(includes.listed(git)))
        tree = apart("write-tree")
    if tree == history.tree_of(git, head):
        return head
    return history.commit(git, tree, [head], message, sign=history.signs(git))


def worktrees(git: Git) -> dict[Path, str | None]:
    """Every worktree of the repository, with the branch that it has checked out."""
    found: dict[Path, str | None] = {}
    for field in git.names("worktree", "list", "--porcelain", "-z"):
        if field.startswith("worktree "):
            path = Path(field.removeprefix("worktree "))
            found[path] = None
        elif field.startswith("branch "):
            found[path] = field.removeprefix("branch refs/heads/")
    return found


def fast_forward(git: Git, branch: str, commit: str) -> None:
    """Move the branch forward. Where it is checked out its files follow, around any uncommitted edits."""
    place = next((path for path, name in worktrees(git).items() if name == branch and path.is_dir()), None)
    if place:
        options = ("--ff-only", "--quiet", "--no-autostash", "--no-overwrite-ignore")
        reply = git.at(place).run("merge", *options, commit)
    else:
        reply = git.run("fetch", "--quiet", "--no-write-fetch-head", ".", f"{commit}:refs/heads/{branch}")
    if reply.code and "would be overwritten" in reply.err:
        names = ", ".join(line.strip() for line in reply.err.splitlines() if line.startswith("\t"))
        cause = f"Your uncommitted edits in {place} overlap with this change: {names}."
        raise DeliveryError(cause, "Commit or stash them first.")
    if reply.code:
        raise DeliveryError(
            f"The branch {branch} could not be moved: {reply.complaint or 'it has other commits.'}"
        )
