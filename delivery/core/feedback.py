"""Which words on a pull request may steer the agent."""

from delivery.core import opinions
from delivery.core.observation import Rules
from delivery.core.pulls import Comment, PullRequest, Review, Verdict, goes_by
from delivery.core.task import Task

# We post with the user's token, so only this mark tells our words from theirs.
OURS = "<!-- delivery:reply"
REVIEW_PREFIX = "verdict-"


def is_ours(comment: Comment) -> bool:
    # A person who quotes our reply copies the mark, but behind a `>`.
    return any(line.startswith(OURS) for line in comment.body.splitlines())


def is_trusted(who: Comment | Review, rules: Rules) -> bool:
    listed = any(
        opinions.stands_for(name, who, rules) for name in (*rules.trusted_bots, *rules.required_reviews)
    )
    return listed or (who.can_write and not who.bot)


def change_requests(pull: PullRequest, rules: Rules) -> tuple[Review, ...]:
    standing = (review for review in pull.reviews if review.verdict == Verdict.CHANGES_REQUESTED)
    return tuple(review for review in standing if is_trusted(review, rules))


def unheard(task: Task, pull: PullRequest, rules: Rules) -> tuple[Comment, ...]:
    requests = [
        Comment(REVIEW_PREFIX + review.id, review.author, review.body, review.can_write, review.bot)
        for review in change_requests(pull, rules)
    ]
    comments = [
        comment
        for comment in pull.comments
        if is_trusted(comment, rules) and comment.body.strip() and not (comment.resolved or is_ours(comment))
    ]
    said = (*requests, *comments, *opinions.findings(task, pull, rules))
    return tuple(item for item in said if item.id not in task.heard)


def from_a_person(items: tuple[Comment, ...], rules: Rules) -> bool:
    return any(
        item.can_write and not item.bot and not any(goes_by(bot, item) for bot in rules.trusted_bots)
        for item in items
    )
