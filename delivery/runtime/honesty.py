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
    signs = tuple(map(context.masked, weakened(patch, check_command=context.settings.check_command)))
    checked, earlier = context.task.checked, context.task.anchor_tests
    if not signs and earlier and checked and checked.commit == commit and not checked.failure:
        fewer = checked.tests is not None and checked.tests < earlier
        return (
            f"The check ran {earlier} test{'s' * (earlier != 1)} before, and now {checked.tests}.",
        ) * fewer
    return signs
