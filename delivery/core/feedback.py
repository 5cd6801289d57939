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


def goes_by(name: str, who: Comment | Review) -> bool:
    """A name written `name[bot]` is only ever an app: a person may hold the same login."""
    app = name.casefold().endswith("[bot]")
    return who.author.casefold() == name.casefold().removesuffix("[bot]") and (who.bot or not app)


def is_trusted(who: Comment | Review, rules: Rules) -> bool:
    listed = any(goes_by(name, who) for name in (*rules.trusted_bots, *rules.required_reviews))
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
    return tuple(item for item in (*requests, *comments) if item.id not in task.heard)


def from_a_person(items: tuple[Comment, ...], rules: Rules) -> bool:
    return any(
        item.can_write and not item.bot and not any(goes_by(bot, item) for bot in rules.trusted_bots)
        for item in items
    )
