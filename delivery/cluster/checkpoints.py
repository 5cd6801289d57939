"""The work in a worktree whose agent is still at it, as a commit. The worktree is not disturbed."""

import tempfile
from pathlib import Path

from delivery.workspace import history, own_commits, staging
from delivery.workspace.git import Git, GitError
from delivery.workspace.worktree import Worktree


def snapshot(git: Git, worktree: Worktree, last: str) -> str:
    """`last`, if that has the same files."""
    tree = staging.peek(git, worktree)
    if secrets := own_commits.live_secrets(git, worktree):
        tree = _masked(git, worktree, tree, secrets)
    if tree == history.tree_of(git, last):
        return last
    return history.commit_unfinished(git, tree, history.foundation(git, worktree.opened_at))


def _masked(git: Git, worktree: Worktree, tree: str, secrets: list[str]) -> str:
    """A checkpoint leaves this machine, so a copied secret is taken out of it as out of any commit."""
    changed = set(history.changed_paths(git, worktree.fork, tree))
    reply = git.run("grep", "-lzF", "-f", "-", tree, stdin="\n".join(secrets))
    if reply.code > 1:
        raise GitError(f"git grep failed: {reply.complaint}")
    names = changed.intersection(found.removeprefix(f"{tree}:") for found in reply.out.split("\0"))
    if not names:
        return tree
    with tempfile.TemporaryDirectory(dir=worktree.side) as folder:
        index = git.at(git.cwd, GIT_INDEX_FILE=str(Path(folder, "index")))
        index("read-tree", tree)
        for name in names:
            mode, _, blob = git("ls-tree", tree, "--", f":(literal){name}").split()[:3]
            content = git.run("cat-file", "blob", blob).out
            for secret in secrets:
                content = content.replace(secret, "***")
            index(
                "update-index", "--cacheinfo", mode, git("hash-object", "-w", "--stdin", stdin=content), name
            )
        return index("write-tree")
