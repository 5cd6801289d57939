"""A conversation outlives its worktree, its sandbox and a kill."""

import shutil
from dataclasses import replace

import pytest

from delivery.agents.events import Fault, Result, Started, Usage
from tests.agents.rig import Rig
from tests.support.model_server import Hang, Say, Shell, steps

pytestmark = [pytest.mark.agents, pytest.mark.slow]


def test_a_conversation_resumes_in_a_new_worktree_after_the_old_one_is_gone(rig: Rig) -> None:
    rig.server.script = steps(Say("The word is quince."))
    old = rig.turn("First prompt.")
    first = rig.run(old)
    rig.git("worktree", "remove", "--force", old.workdir)
    shutil.rmtree(old.scratch.parent)
    rig.server.script = steps(Shell("pwd > where.txt"))
    new = rig.turn("Second prompt.", conversation=first.conversation, instructions="New notes.")

    second = rig.run(new)

    assert second.ending == Result("Done.")
    assert second.conversation == first.conversation
    assert (new.workdir / "where.txt").read_text() == f"{new.workdir}\n"
    assert not old.workdir.exists()
    assert list(new.scratch.iterdir()) == []
    request = rig.server.requests[-1]
    assert "Second prompt." in request.prompt
    assert "New notes." in request.prompt
    assert "First prompt." in request.text
    assert "The word is quince." in request.text
    _assert_usage_says_what_it_counts(first.all(Usage)[-1], second.all(Usage)[-1])


def _assert_usage_says_what_it_counts(one_request: Usage, two_more: Usage) -> None:
    for counter in ("input_tokens", "output_tokens", "cost_usd"):
        if each := getattr(one_request, counter):
            requests = 3 if counter in two_more.cumulative else 2
            assert getattr(two_more, counter) == pytest.approx(each * requests), counter


@pytest.mark.parametrize("during", ["the first request", "a command"])
def test_a_killed_turn_resumes_in_the_same_worktree(rig: Rig, during: str) -> None:
    turn = rig.turn("First prompt.")
    if during == "a command":
        rig.server.script = steps(Shell("touch busy; sleep 100"), Hang())
        killed = rig.run(turn, kill_when=lambda run: (turn.workdir / "busy").exists())
    else:
        rig.server.script = steps(Hang())
        killed = rig.run(turn, kill_when=lambda run: rig.server.requests and run.all(Started))
    assert killed.exit_code is None
    rig.server.script = steps(Shell("echo x > redirected.txt"))

    resumed = rig.run(replace(turn, prompt="Change of plan.", conversation=killed.conversation))

    assert resumed.ending == Result("Done.")
    assert (turn.workdir / "redirected.txt").exists()
    assert "Change of plan." in rig.server.requests[-1].prompt
    assert "First prompt." in rig.server.requests[-1].text


def test_a_conversation_that_is_gone_is_a_resume_fault(rig: Rig, name: str) -> None:
    gone = "ses_d2852d038ffeK1C3YZ4DjGH9Fd" if name == "opencode" else "6376c6bc-3821-411d-bfe7-13bcab3757d2"

    run = rig.run(rig.turn(conversation=gone))

    assert run.error.fault is Fault.RESUME
    assert run.all(Started) == []
    assert rig.server.requests == []


@pytest.mark.parametrize("name", ["claudecode"])
def test_claude_keeps_the_conversation_of_a_worktree_with_a_very_long_path(rig: Rig) -> None:
    first = rig.run(rig.turn("First prompt.", folder="🙂" + "long" * 50))

    assert rig.run(rig.turn(conversation=first.conversation)).ending == Result("Done.")
    assert "First prompt." in rig.server.requests[-1].text
