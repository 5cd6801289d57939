"""A conversation outlives its worktree, its sandbox and a kill."""

import shutil
from dataclasses import replace

import pytest

from delivery.agents.events import Fault, Result, Started, Usage
from tests.agents.rig import Rig
from tests.support.model_server import Hang, Say, Shell, steps

pytestmark = [pytest.mark.agents, pytest.mark.slow]


def test_a_conversation_begun_unconfined_resumes_in_the_sandbox_after_its_worktree_is_gone(rig: Rig) -> None:
    rig.sandboxed = False
    rig.server.script = steps(Shell("echo x > a.txt"), Say("The word is quince."))
    old = rig.turn("First prompt.")
    first = rig.run(old)
    assert (old.workdir / "a.txt").exists()
    rig.git("worktree", "remove", "--force", old.workdir)
    shutil.rmtree(old.scratch.parent)
    rig.sandboxed = True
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


def _assert_usage_says_what_it_counts(two_requests: Usage, two_more: Usage) -> None:
    for counter in ("input_tokens", "output_tokens", "cost_usd"):
        if first := getattr(two_requests, counter):
            turns = 2 if counter in two_more.cumulative else 1
            assert getattr(two_more, counter) == pytest.approx(first * turns), counter


def test_a_turn_killed_in_its_first_request_or_in_a_command_resumes_in_the_same_worktree(rig: Rig) -> None:
    turn = rig.turn("First prompt.")
    rig.server.script = steps(Hang())
    first = rig.run(turn, kill_when=lambda run: rig.server.requests and run.all(Started))
    turn = replace(turn, prompt="Second prompt.", conversation=first.conversation, moved=False)
    rig.server.script = steps(Shell("touch busy; sleep 100"), Hang())
    second = rig.run(turn, kill_when=lambda run: (turn.workdir / "busy").exists())
    assert (first.exit_code, second.exit_code, (turn.workdir / "busy").exists()) == (None, None, True)
    rig.server.script = steps(Shell("echo x > redirected.txt"))

    resumed = rig.run(replace(turn, prompt="Change of plan.", moved=True))

    assert resumed.ending == Result("Done.")
    assert (turn.workdir / "redirected.txt").exists()
    assert "Change of plan." in rig.server.requests[-1].prompt
    assert "Second prompt." in rig.server.requests[-1].text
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
