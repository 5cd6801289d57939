from dataclasses import replace

import pytest

from delivery.core.gates import Case, evaluate, is_ui_change
from delivery.core.observation import Branch, Rules
from delivery.core.pulls import Check, CheckState, Comment, PullRequest, PullState, Review, Verdict
from delivery.core.task import Task

PENDING, PASSED, FAILED, CANCELLED = CheckState
GREEN = Check("test", PASSED)


def marks(*, task=None, branch=None, rules=None, now=0, **pull):
    """The gates that do not pass, on a hosted pull request that is ready but for these changes."""
    case = Case(
        replace(Task("t", "codex", head="b", attempt_count=1), **(task or {})),
        replace(PullRequest(1, "url", PullState.OPEN, "swarm/t", "b", "main", "m", checks=(GREEN,)), **pull),
        replace(Branch("b", "m", ahead=True, current=True), **(branch or {})),
        Rules(hosted=True, **(rules or {})),
        now,
    )
    gates = evaluate(case)
    assert len(gates) == 7
    assert all(gate.reason for gate in gates)
    return {gate.name: gate.mark for gate in gates if gate.mark != "pass"}


def approval(author="writer", commit="b", **more):
    return Review("1", author, Verdict.APPROVED, commit, **{"can_write": True, **more})


@pytest.mark.parametrize(
    ("changes", "closed"),
    [
        ({}, {}),
        ({"branch": {"ahead": False}}, {"branch": "person"}),
        ({"draft": True}, {"pull_request": "person"}),
        ({"branch": {"conflicts": ("a",)}}, {"mergeable": "fail"}),
        ({"behind": True, "branch": {"current": False}}, {"mergeable": "fail"}),
        ({"blocked": "a rule"}, {"mergeable": "wait"}),
        ({"approvals_missing": True}, {"reviews": "person"}),
        ({"threads_block": True}, {"feedback": "person"}),
    ],
)
def test_each_gate_closes_for_its_own_reason(changes, closed):
    assert marks(**changes) == closed


def test_nothing_passes_while_the_forge_reports_another_commit():
    assert list(marks(head="a").values()) == ["wait"] * 7


@pytest.mark.parametrize(
    ("checks", "now", "mark"),
    [
        ((GREEN, Check("lint", FAILED)), 0, "fail"),
        ((Check("test", PASSED, required=True), Check("lint", FAILED)), 0, None),
        ((GREEN, Check("lint", PENDING, required=True)), 0, "wait"),
        ((Check("test", PENDING),), 99_999, "person"),
        ((Check("test", CANCELLED),), 0, "wait"),
        ((Check("test", CANCELLED),), 999, "person"),
        ((), 119, "wait"),
        ((), 120, None),
    ],
)
def test_required_checks_count_or_else_all(checks, now, mark):
    assert marks(checks=checks, now=now).get("checks") == mark


@pytest.mark.parametrize("sign", [{"branch": {"expects_ci": True}}, {"task": {"known_checks": ("test",)}}])
def test_a_repository_with_ci_is_never_ready_for_lack_of_checks(sign):
    assert marks(checks=(), now=7 * 60, **sign) == {"checks": "wait"}
    assert marks(checks=(), now=99_999, **sign) == {"checks": "person"}


def test_a_quick_green_check_waits_for_those_that_earlier_commits_had():
    assert marks(task={"known_checks": ("slow", "test")}) == {"checks": "wait"}


def test_accept_never_passes_a_red_or_pending_check():
    for state, mark in ((FAILED, "fail"), (PENDING, "wait")):
        assert marks(checks=(Check("test", state),), task={"accepted": "b"}) == {"checks": mark}


@pytest.mark.parametrize(
    ("name", "review", "passes"),
    [
        ("Writer", approval(), True),
        ("writer", approval(commit="a"), False),
        ("writer", approval(author="other"), False),
        ("helper[bot]", approval(author="helper", can_write=False, bot=True), True),
        ("helper[bot]", approval(author="helper", can_write=False), False),
    ],
)
def test_a_required_review_is_of_this_commit_by_that_name(name, review, passes):
    assert ("reviews" not in marks(reviews=(review,), rules={"required_reviews": (name,)})) == passes


@pytest.mark.parametrize(
    ("body", "passes"),
    [
        ("![after](https://example.org/a.png)", True),
        ('<img width=300 src="/uploads/a.png">', True),
        ("See the screenshot.", False),
        ("<!-- ![before](url) -->", False),
        ("`![a](b)`", False),
        ("![]()", False),
    ],
)
def test_a_ui_change_needs_a_real_image(body, passes):
    assert marks(body=body, branch={"ui_change": True}) == ({} if passes else {"screenshot": "person"})


def test_the_screenshot_hold_ends_by_accepting_this_commit_or_switching_it_off():
    ui = {"branch": {"ui_change": True}}
    assert marks(**ui, task={"accepted": "b"}) == marks(**ui, rules={"require_screenshot": False}) == {}
    assert marks(**ui, task={"accepted": "a"}) == {"screenshot": "person"}
    assert marks(**ui, comments=(Comment("1", "outsider", "![x](y)", False),)) == {"screenshot": "person"}


def test_ui_files_are_told_by_suffix_or_folder():
    assert [is_ui_change([path]) for path in ("a.TSX", "src/web/x.py", "build/x.py", "ui")] == [
        True,
        True,
        False,
        False,
    ]


def test_a_bot_that_never_runs_out_of_remarks_ends_in_a_hold_and_not_in_abandonment():
    remark = {
        "comments": (Comment("1", "nit", "Rename it.", False, bot=True),),
        "rules": {"trusted_bots": ("nit",)},
    }
    assert marks(**remark) == {"feedback": "fail"}
    assert marks(**remark, task={"attempt_count": 3}) == {"feedback": "person"}
    assert marks(**remark, task={"attempt_count": 3, "accepted": "b"}) == {}
