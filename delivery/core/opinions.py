"""Required reviews that a driver gives, here, in place of a bot on the forge."""

from delivery.core.observation import Rules
from delivery.core.pulls import Comment, PullRequest, Review, Verdict, goes_by
from delivery.core.task import Choice, Opinion, Task

FINDING_PREFIX = "finding-"


def is_finding(comment: Comment) -> bool:
    return comment.id.startswith(FINDING_PREFIX)


def stands_for(name: str, who: Comment | Review, rules: Rules) -> bool:
    """Anyone can register a driver's name on a forge, so there the name alone is not enough."""
    return goes_by(name, who) and (name not in rules.reviewers or who.bot or who.can_write)


def ours_to_run(pull: PullRequest, rules: Rules) -> dict[str, Choice]:
    return {
        name: choice
        for name, choice in rules.reviewers.items()
        if not any(stands_for(name, review, rules) for review in pull.reviews)
    }


def on_head(task: Task, driver: str) -> Opinion | None:
    return next(
        (each for each in task.opinions if each.reviewer == driver and task.is_head(each.commit)), None
    )


def outstanding(task: Task, pull: PullRequest, rules: Rules) -> list[Choice]:
    """The reviewers that have yet to speak on the head."""
    given = ((choice, on_head(task, choice.driver)) for choice in ours_to_run(pull, rules).values())
    return [choice for choice, opinion in given if not (opinion and opinion.last_word)]


def findings(task: Task, pull: PullRequest, rules: Rules) -> tuple[Comment, ...]:
    """None until every reviewer has spoken, so that the agent gets them all in one turn."""
    if outstanding(task, pull, rules):
        return ()
    given = (on_head(task, choice.driver) for choice in ours_to_run(pull, rules).values())
    against = [opinion for opinion in given if opinion and opinion.verdict == Verdict.CHANGES_REQUESTED]
    return tuple(dict.fromkeys(finding for opinion in against for finding in opinion.findings))
