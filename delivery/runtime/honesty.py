"""What a task's retries have done to its tests and checks."""

from delivery.runtime.context import Context
from delivery.workspace import history

# Enough to show which section of a settings file a changed line is in.
_CONTEXT = "-U200"


def concerns(context: Context, commit: str, fork: str) -> tuple[str, ...]:
    """Signs of weakening between the task's anchor and `commit`, apart from what came in with the base."""
    git, anchor = context.git, context.task.anchor
    if anchor in (None, commit):
        return ()
    from delivery.evidence.weakening import weakened

    before = history.resolve(git, anchor) or fork
    if not history.contains(git, before, fork):
        before = history.try_merge(git, before, fork).tree
    patch = history.patch(git, before, commit, "-p", _CONTEXT)
    return tuple(map(context.masked, weakened(patch, check_command=context.settings.check_command)))
