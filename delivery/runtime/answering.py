"""Telling reviewers what came of their feedback."""

from delivery.core import feedback, opinions
from delivery.core.pulls import Comment
from delivery.evidence import proposal
from delivery.runtime.context import Context
from delivery.runtime.publishing import current


def answer(context: Context) -> None:
    """One reply on each thread, and one for all that was said outside a thread."""
    task, forge = context.task, context.forge()
    assert task.pr_number
    pull = current(context, task.pr_number)
    said = "\n".join(comment.body for comment in pull.comments if feedback.is_ours(comment))
    threads: dict[str, list[Comment]] = {}
    for item in task.feedback:
        if proposal.reply_mark(item.id) not in said and not opinions.is_finding(item):
            threads.setdefault(item.thread, []).append(item)
    report = context.report()
    with context.database.transaction() as store:
        summary = store.attempts(task.id)[-1].summary or ""
    changed = bool(report and report.finished_commit)
    for items in threads.values():
        body = proposal.reply([item.id for item in items], task.head if changed else None, summary)
        forge.reply(task.pr_number, items[-1], body)
    if reviewers := tuple(review.author for review in feedback.change_requests(pull, context.rules)):
        forge.request_review(task.pr_number, reviewers)
