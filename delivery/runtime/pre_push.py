"""The repository's pre-push hook. The push is made outside the sandbox with hooks off, so it runs beforehand."""

import os
from dataclasses import replace

from delivery.core.task import Failure
from delivery.runtime.steps import Steps
from delivery.workspace import private_git, staging
from delivery.workspace.git import Git

# Git LFS installs a hook that uploads, which needs credentials. That is done outside, with the push.
_RUN = 'GIT_LFS_SKIP_PUSH=1 "$0" "$1" "$(git remote get-url "$1")"'


def refusal(steps: Steps, git: Git) -> Failure | None:
    """The hook is given what `git push` would give it."""
    order, worktree = steps.order, steps.worktree
    if not (order.run_hooks and order.push):
        return None
    hook = private_git.hooks_folder(git, worktree) / "pre-push"
    (remote, branch, there), commit = order.push, worktree.opened_at
    if commit == there or not os.access(hook, os.X_OK):
        return None
    steps.begin("check", "The pre-push hook")
    update = f"refs/heads/{worktree.branch} {commit} refs/heads/{branch} {there or '0' * len(commit)}\n"
    failure = steps.logged("hook", ["/bin/sh", "-c", _RUN, str(hook), remote], stdin=update)
    staging.set_aside(git, worktree)
    if not failure:
        return None
    reason = failure.reason.replace("The hook", "The pre-push hook", 1)
    return replace(failure, reason=f"{reason} A hook that can't work in the sandbox needs run_hooks=false.")
