"""What every forge promises about reviews and comments."""

import pytest

from delivery.core.pulls import Verdict
from tests.support.forges.fixtures import EVERY_FORGE, HOSTED, STAND_INS, on
from tests.support.forges.watched import FILE, Watched
from tests.support.forges.world import BOT, OUTSIDER, READER, TEAMMATE, US, WRITER

APPROVED, CHANGES = Verdict


def verdicts(watched):
    return [(review.author, review.verdict, review.commit) for review in watched.look().reviews]


@on(*EVERY_FORGE)
def test_a_reviewers_latest_verdict_stands_with_the_commit_they_saw(repository, watched):
    reviewed = watched.head
    repository.review(watched.number, CHANGES, "Rename it.")
    seen = watched.look()
    assert "Rename it." in [said.body for said in (*seen.reviews, *seen.comments)]
    watched.push()
    watched.forge.request_review(watched.number, (WRITER,))
    assert verdicts(watched) == [(WRITER, CHANGES, reviewed)]
    assert watched.look().reviews == seen.reviews
    repository.review(watched.number, APPROVED)
    assert verdicts(watched) == [(WRITER, APPROVED, watched.head)]


@on(*HOSTED)
def test_a_remark_leaves_a_verdict_standing_and_a_dismissal_revives_no_older_one(repository, watched):
    repository.review(watched.number, APPROVED)
    repository.review(watched.number, CHANGES)
    repository.review(watched.number, None, "One more thought.")
    assert verdicts(watched) == [(WRITER, CHANGES, watched.head)]
    repository.dismiss(watched.number)
    assert verdicts(watched) == []


@on(*HOSTED)
@pytest.mark.parametrize("access", ["owner", "writer"])
def test_only_real_write_access_counts_so_an_outsiders_change_request_does_not(hosting, access):
    watched = Watched(repository := hosting.create_repository(access=access))
    rights = {WRITER: True, TEAMMATE: True, READER: False, OUTSIDER: False, BOT: False}
    for person in rights:
        repository.comment(watched.number, "In general.", by=person)
    assert {comment.author: comment.can_write for comment in watched.look().comments} == rights
    for person in rights:
        repository.comment(watched.number, "On a line.", by=person, path=FILE)
        repository.review(watched.number, CHANGES, by=person)
    seen = watched.look()
    assert {review.author: review.can_write for review in seen.reviews} == rights
    assert {comment.author: comment.can_write for comment in seen.comments if comment.path} == rights


@on(*STAND_INS)
def test_a_bot_is_flagged_under_its_plain_name(repository, watched):
    repository.comment(watched.number, "Unused.", by=BOT, path=FILE)
    repository.review(watched.number, APPROVED, by=BOT)
    repository.comment(watched.number, "Agreed.")
    seen = watched.look()
    found = [(said.author, said.bot) for said in (*seen.reviews, *seen.comments)]
    assert found == [(BOT, True), (BOT, True), (WRITER, False)]


@on(*HOSTED)
def test_comments_of_every_kind_come_in_order_without_drafts(repository, watched):
    watched.look()
    repository.comment(watched.number, "General.")
    repository.comment(watched.number, "Inline.", path=FILE, line=2)
    repository.review(watched.number, None, "Overall.", by=TEAMMATE)
    repository.review(watched.number, APPROVED)
    repository.draft_comment(watched.number, "Not sent.", path=FILE)
    general, inline, overall = comments = watched.look().comments
    assert [comment.body for comment in comments] == ["General.", "Inline.", "Overall."]
    assert len({comment.id for comment in comments}) == 3
    assert (general.thread, overall.thread) == ("", "")
    assert (inline.path, inline.line, inline.resolved) == (FILE, 2, False)
    assert inline.hunk.startswith("@@")
    assert "+second = 2" in inline.hunk
    assert watched.look().comments == comments


@on(*HOSTED)
def test_resolving_a_thread_is_seen_though_nothing_else_moved(repository, watched):
    repository.comment(watched.number, "This.", path=FILE, line=1)
    repository.comment(watched.number, "That.", path=FILE, line=3)
    assert [comment.resolved for comment in watched.look().comments] == [False, False]
    repository.resolve(watched.number, "That.")
    seen = watched.look()
    assert [comment.resolved for comment in seen.comments] == [False, True]
    assert not seen.threads_block


@on(*STAND_INS)
def test_an_open_thread_blocks_where_protection_says_so(repository, watched):
    repository.protect(resolved_threads=True)
    repository.comment(watched.number, "This.", path=FILE)
    seen = watched.look()
    assert (seen.threads_block, seen.blocked) == (True, "")
    repository.resolve(watched.number, "This.")
    assert not watched.look().threads_block


@on(*HOSTED)
def test_a_reply_lands_where_the_comment_was(repository, watched):
    repository.comment(watched.number, "General.")
    repository.comment(watched.number, "Inline.", path=FILE, line=2)
    general, inline = watched.look().comments
    watched.push()
    watched.forge.reply(watched.number, general, "Done. <!-- ours -->")
    watched.forge.reply(watched.number, inline, "Fixed. <!-- ours -->")
    replies = [(c.body, c.thread) for c in watched.look().comments if c.author == US]
    assert replies == [("Done. <!-- ours -->", ""), ("Fixed. <!-- ours -->", inline.thread)]


@on(*HOSTED)
def test_a_reviewer_is_asked_again_though_another_name_cannot_be(repository, watched):
    repository.review(watched.number, CHANGES)
    assert repository.review_requests(watched.number) == []
    for _ in range(2):
        watched.forge.request_review(watched.number, ("nobody-at-all", WRITER))
    assert repository.review_requests(watched.number) == [WRITER]


@on(*HOSTED)
def test_approvals_are_missing_until_a_writer_gives_one(hosting):
    watched = Watched(repository := hosting.create_repository(access="writer"))
    repository.protect(approvals=1)
    repository.review(watched.number, APPROVED, by=OUTSIDER)
    seen = watched.look()
    assert (seen.approvals_missing, seen.blocked) == (True, "")
    repository.review(watched.number, APPROVED)
    assert not watched.look().approvals_missing


@on(*STAND_INS)
def test_talk_beyond_the_first_page_is_seen(repository, watched):
    for n in range(101):
        repository.comment(watched.number, f"General {n}.")
        repository.comment(watched.number, f"Inline {n}.", path=FILE)
    repository.review(watched.number, CHANGES)
    assert [(c.author, c.body) for c in watched.look().comments] == repository.comments(watched.number)
    assert verdicts(watched) == [(WRITER, CHANGES, watched.head)]
