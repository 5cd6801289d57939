import sqlite3
from contextlib import closing

import pytest

from delivery.operations import board, channels, mail
from delivery.team.moves import FINISHED, MOVES, Move, Status
from tests.support.crew import refused


def test_only_acceptance_of_a_review_completes_and_every_item_can_end():
    ways = [
        (old, move) for old, moves in MOVES.items() for move, new in moves.items() if new == Status.VERIFIED
    ]
    assert ways == [(Status.REVIEW, Move.ACCEPT)]
    assert all(Move.CANCEL in MOVES[status] for status in set(Status) - FINISHED)


def test_an_item_is_built_sent_back_approved_and_accepted(crew):
    crew.open("ann", "bob")
    item = crew.item(owner="ann")
    assert "1. It works" in crew.take(crew.ann)[0]
    mail.mail_send(crew.ann, "done", to="operator")
    with refused("is running"):
        board.accept(crew.boss, item)
    with refused("not yours"):
        crew.submit(crew.bob, item)
    crew.submit(crew.ann, item)
    assert "ran it" in crew.take(crew.bob)[0]
    with refused("can't review"):
        crew.review(crew.ann, item)
    with refused("no approving review"):
        board.accept(crew.boss, item)
    assert crew.review(crew.bob, item, approve=False).evidence == []
    assert "asks for changes" in crew.take(crew.ann)[0]
    board.board_submit(crew.ann, item, "Mended")
    crew.review(crew.bob, item)
    with refused("Only the operator"):
        board.accept(crew.bob, item)
    with refused("criterion 2 (It is tested)"):
        board.accept(crew.boss, item, evidence={1: "Saw it"})
    board.accept(crew.boss, item, evidence={1: "Saw it", 2: "Ran them"})
    assert [change.new for change in crew.card(item).history] == [
        *("ready", "assigned", "running", "review", "running", "review", "review", "verified_complete")
    ]


def test_an_author_cannot_outvote_failing_evidence_and_new_criteria_void_an_approval(crew):
    crew.open("ann", "bob")
    crew.submit(crew.ann, item := crew.item(owner="ann"))
    board.board_evidence(crew.bob, item, 2, "One test fails", passed=False)
    assert board.board_evidence(crew.ann, item, 2, "No it does not").unproven == [2]
    seen = crew.review(crew.bob, item)
    with refused("may not change"):
        board.board_edit(crew.ann, item, seen.revision, criteria=("Anything",))
    edited = board.board_edit(crew.boss, item, seen.revision, criteria=("It is fast",))
    assert (edited.approved_by, edited.unproven) == ("", [1])
    for stale in (
        lambda: board.board_review(crew.bob, item, seen.revision, True, "Fine"),
        lambda: board.accept(crew.boss, item, seen.revision),
    ):
        with refused("has changed"):
            stale()


def test_rounds_run_out_and_only_the_operator_grants_more(crew):
    crew.open("ann", "bob", lead="bob", review_rounds=2)
    item = crew.item(owner="ann")
    for expected in ("running", "blocked"):
        crew.submit(crew.ann, item)
        assert crew.review(crew.bob, item, approve=False).status == expected
    assert "Sent back 2 times" in crew.take(crew.boss)[-1]
    for way_round in (
        lambda: board.board_unblock(crew.ann, item),
        lambda: board.board_assign(crew.bob, item, "ann"),
    ):
        with refused("Only the operator"):
            way_round()
    assert board.board_unblock(crew.boss, item).status == "running"


def test_two_agents_cannot_loop_through_the_board(crew):
    crew.open("ann", "bob", lead="bob", max_moves=4)
    item = crew.item(owner="ann")
    for _ in range(2):
        board.board_block(crew.ann, item, "Stuck")
        board.board_unblock(crew.bob, item, "Try again")
    with refused("changed 4 times"):
        board.board_block(crew.ann, item, "Stuck")


@pytest.mark.parametrize("early", [False, True])
def test_an_item_starts_when_its_dependencies_finish(crew, early):
    crew.open("ann", "bob", "cy", start_on_approval=early)
    first = crew.item(owner="ann")
    second = crew.item("Log out", owner="cy", after=(first,))
    assert (crew.card(second).waiting_on, crew.take(crew.cy)) == (f"item {first} (running)", [])
    crew.submit(crew.ann, first)
    crew.review(crew.bob, first)
    assert crew.card(second).status == ("running" if early else "assigned")
    board.accept(crew.boss, first)
    [told] = crew.take(crew.cy)
    assert f"builds on item {first}" in told


def test_dependencies_exist_and_form_no_cycle(crew):
    crew.open()
    first = crew.item()
    third = crew.item(after=(crew.item(after=(first,)),))
    for after, why in [
        (third, "each other"),
        (first, "each other"),
        (99, "no item 99"),
        (2**70, "too large"),
    ]:
        with refused(why):
            board.board_edit(crew.boss, first, None, after=(after,))
    assert crew.card(first).revision == 1


def test_assigning_twice_assigns_once_and_running_work_stays(crew):
    crew.open("ann", "bob", "cy", lead="cy")
    item = crew.item(request_id="a")
    assert crew.item(request_id="a") == item
    with refused("Only a lead"):
        board.board_assign(crew.bob, item, "ann")
    for request in ("b", "b", None):
        board.board_assign(crew.cy, item, "ann", revision=1, request_id=request)
    assert len(crew.take(crew.ann)) == 1
    with refused("something else"):
        board.board_assign(crew.cy, item, "bob", request_id="b")
    with refused("is running"):
        board.board_assign(crew.cy, item, "bob")
    board.board_fail(crew.ann, item, "Beyond me")
    board.board_assign(crew.cy, item, "bob")
    crew.submit(crew.bob, item)
    with refused("can't review"):
        crew.review(crew.ann, item)


def test_overlapping_files_need_acknowledging(crew):
    crew.open("ann", "bob")
    first = crew.item(owner="ann", files=("src/api/", "docs/*.md", "app/[id].tsx"))
    for path in ("./src/api/login.py", "src", "docs/a.md", "src/**/*.py", "docs/a*", "app/[id].tsx", "."):
        with refused(f"item {first}, ann"):
            crew.item(owner="bob", files=(path,))
    with refused("outside the repository"):
        crew.item(files=("a/../../b",))
    assert len(board.board_list(crew.boss)) == 1
    crew.item(owner="bob", files=("src/api2", "docs/*.png", "app/i.tsx"))
    crew.item(owner="bob", files=("src",), after=(first,))
    both = crew.item(owner="bob", files=("src",), allow_overlap=True)
    assert "Overlap acknowledged with src/api" in crew.card(both).history[1].note


def test_history_cannot_be_altered(crew):
    crew.open()
    crew.item()
    with closing(sqlite3.connect(crew.boss.database)) as database:
        for statement in ("UPDATE item_changes SET actor = 'x'", "DELETE FROM item_changes"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(statement)


def test_work_sent_back_to_an_owner_who_has_left_needs_a_new_one(crew):
    crew.open("ann", "bob")
    crew.submit(crew.ann, item := crew.item(owner="ann"))
    channels.channel_leave(crew.ann)
    assert crew.review(crew.bob, item, approve=False).waiting_on == "an owner"
