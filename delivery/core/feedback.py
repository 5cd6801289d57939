"""Which words on a pull request may steer the agent."""

from delivery.core.observation import Rules
from delivery.core.pulls import Comment, PullRequest, Review, Verdict
from delivery.core.task import Task

# We post with the user's token, so only this mark tells our words from theirs.
OURS = "<!-- delivery:reply"
REVIEW_PREFIX = "verdict-"


def is_ours(comment: Comment) -> bool:
    # A person who quotes our reply copies the mark, but behind a `>`.
    return any(line.startswith(OURS) for line in comment.body.splitlines())


def is_listed(author: str, rules: Rules) -> bool:
    return any(same_login(author, name) for name in (*rules.trusted_bots, *rules.required_reviews))


def same_login(one: str, other: str) -> bool:
    return one.casefold().removesuffix("[bot]") == other.casefold().removesuffix("[bot]")


def is_trusted(comment: Comment, rules: Rules) -> bool:
    return is_listed(comment.author, rules) or (comment.can_write and not comment.bot)


def change_requests(pull: PullRequest, rules: Rules) -> tuple[Review, ...]:
    return tuple(
        review
        for review in pull.reviews
        if review.verdict == Verdict.CHANGES_REQUESTED
        and (review.can_write or is_listed(review.author, rules))
    )


def unheard(task: Task, pull: PullRequest, rules: Rules) -> tuple[Comment, ...]:
    requests = [
        Comment(REVIEW_PREFIX + review.id, review.author, review.body, review.can_write)
        for review in change_requests(pull, rules)
    ]
    comments = [
        comment
        for comment in pull.comments
        if is_trusted(comment, rules) and comment.body.strip() and not (comment.resolved or is_ours(comment))
    ]
    return tuple(item for item in (*requests, *comments) if item.id not in task.heard)


def from_a_person(items: tuple[Comment, ...], rules: Rules) -> bool:
    return any(
        item.can_write
        and not item.bot
        and not any(same_login(item.author, bot) for bot in rules.trusted_bots)
        for item in items
    )
