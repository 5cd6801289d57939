"""Commits that an agent or a person made in a worktree, wherever their git put them."""

import re
from contextlib import suppress
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.workspace import history
from delivery.workspace.git import Git
from delivery.workspace.private_git import PrivateGit
from delivery.workspace.worktree import Worktree

_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def gather(git: Git, worktree: Worktree) -> list[str]:
    """The worktree's HEAD, then the tips of any other branches and stashes, all now in the repository."""
    admin = git.at(worktree.admin, GIT_DIR=str(worktree.admin))
    outside = [history.resolve(admin, "HEAD"), history.resolve(git, f"refs/heads/{worktree.branch}")]
    objects = worktree.agent_git / "objects"
    wrote = objects.is_dir() and any(entry.name != "info" for entry in objects.iterdir())
    inside = export_tips(git, worktree, worktree.agent_git) if wrote else []
    if inside[:1] == [worktree.opened_at]:
        inside, outside = [], [*outside, *inside]
    return list(dict.fromkeys(tip for tip in (*inside, *outside, worktree.opened_at) if tip))


def export_tips(git: Git, worktree: Worktree, folder: Path) -> list[str]:
    """HEAD, then the other tips, of a git directory that the sandbox could write."""
    private = PrivateGit(git, worktree, folder)
    with suppress(DeliveryError):  # the agent may have wrecked it; the files are saved all the same
        refs = private("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/stash")
        stashes = private("rev-list", "-g", "refs/stash") if "refs/stash" in refs else ""
        head, *others = _OBJECT_ID.findall(f"{private('rev-parse', 'HEAD')} {refs} {stashes}")
        known = git("cat-file", "--batch-check", stdin="\n".join(others))
        tips = [head, *(line.split()[0] for line in known.splitlines() if line.endswith(" missing"))]
        # Or git would walk the whole history, of which a partial clone lacks even the folders.
        private.export(*tips, known=worktree.opened_at if folder == worktree.agent_git else None)
        return tips
    return []


def live_secrets(git: Git, worktree: Worktree) -> list[str]:
    """The copied secrets, but for those such as a sample password that the project holds anyway."""
    return [
        secret
        for secret in worktree.secrets
        if git.run("grep", "-qF", "-f", "-", worktree.fork, stdin=secret).code != 0
    ]


def leaks(git: Git, worktree: Worktree, tip: str, secrets: list[str]) -> bool:
    """Whether any commit on the way to `tip` holds a copied file or one of its secrets."""
    if not worktree.copied:
        return False
    span = (tip, f"^{worktree.opened_at}")
    if set(git.names("log", "-m", "-z", "--format=", "--name-only", "--no-renames", *span)) & {
        *worktree.copied
    }:
        return True
    text = git("log", "-m", "-p", "--text", "--no-ext-diff", "--no-textconv", *span) if secrets else ""
    return any(secret in text for secret in secrets)
