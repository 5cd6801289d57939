"""Making and removing worktrees.

Only commits of the base are checked out from outside the sandbox, so filters, submodule URLs and
links that an agent wrote never take effect there. The work so far is laid over them from inside.
"""

from pathlib import Path

from delivery.workspace import includes, private_git, submodules
from delivery.workspace.files import locked, remove_tree
from delivery.workspace.git import Git, GitError
from delivery.workspace.worktree import Worktree, side_of

_PARALLEL = ("-c", "checkout.workers=0", "-c", "checkout.thresholdForParallelism=1000")


def create(git: Git, worktree: Worktree, start: str) -> None:
    """`git` is in the user's checkout. Whatever was at the worktree's place must be saved already."""
    repository, fork = Path(worktree.repository), worktree.fork
    remove(repository, worktree.path)
    worktree.scratch.mkdir(parents=True)
    with locked(_lock_of(worktree.path)) as making:
        # Git can't read the list of worktrees while another one is half made.
        with locked(repository / "delivery-worktrees.lock"):
            add = ("worktree", "add", "--quiet", "--no-checkout", "--no-track", "-B", worktree.branch)
            reply = git.run(*add, worktree.path, fork, hold=making)
        if not reply.code:
            reply = git.at(worktree.path).run(*_PARALLEL, "read-tree", "--reset", "-u", fork, hold=making)
    if reply.code:
        raise GitError(f"The worktree {worktree.path} could not be made: {reply.complaint}")
    worktree.submodules = submodules.fill(git.at(worktree.path), repository / "modules")
    worktree.copied, worktree.secrets = includes.copy(git, worktree.path)
    if start != fork:
        private_git.lay_over(git, worktree, start)
    private_git.open_at(git, worktree, start)


def remove(repository: Path, path: Path) -> None:
    """Remove a worktree of ours, whole or half made. `git worktree prune` would touch the user's too."""
    if path.parent.exists():
        with locked(_lock_of(path)):  # a git that outlived its `spawn` may still be writing
            (side_of(path) / "worktree.json").unlink(missing_ok=True)
            remove_tree(path)
            remove_tree(side_of(path))
            _lock_of(path).unlink(missing_ok=True)
    remove_tree(repository / "worktrees" / path.name)


def _lock_of(path: Path) -> Path:
    return side_of(path).with_name(f"{path.name}.lock")
