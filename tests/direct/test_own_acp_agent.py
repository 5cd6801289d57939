"""An ACP agent that the user configured."""

import shlex
import subprocess
import sys

import pytest

from delivery.operations import conversations
from tests.support.acp import agent
from tests.support.user import COMMAND, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def user(user):
    user.configure(
        driver_mine_acp_command=shlex.join([sys.executable, agent.__file__]), default_driver="mine-acp"
    )
    return user


def test_requests_are_answered_by_a_policy_at_the_terminal_or_from_another_process(user, monkeypatch):
    denied = user.run("exec", "-c", "talk", "--permissions", "deny", "touch denied").stdout
    assert "> execute: touch denied\n    (denied)\n" in denied

    typed = user.run("exec", "-c", "talk", "--permissions", "ask", "touch typed", stdin="y\n")
    assert "Allow execute: touch typed? [y/N]" in typed.stderr
    assert "could not resume" in typed.stdout
    assert "I heard of 1 earlier turns.\n" in typed.stdout

    monkeypatch.setenv("HOME", str(user.home))
    argv = [COMMAND, "exec", "-c", "talk", "--permissions", "ask", "--timeout", "60", "touch elsewhere"]
    with subprocess.Popen(argv, env=user.env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as run:
        (request,) = eventually(lambda: conversations.waiting("talk", limited=False))
        before = len(conversations.entries("talk", limited=False))
        conversations.answer("talk", request.id, True)
        assert run.wait() == 0
        rest = conversations.entries("talk", limited=False)[before:]
        assert [type(entry).__name__ for entry in rest] == [
            "Answer",
            "ToolResult",
            "Text",
            "Result",
            "Ended",
        ]
    assert sorted(user.git("ls-files", "--others").split()) == ["elsewhere", "typed"]


def test_an_agent_that_dies_is_a_failure_with_its_last_words(user):
    assert "The agent fell over" in user.refused("plan", "crash")


def test_it_is_a_driver_for_tasks_too(user):
    user.deliver(prompt="echo done > work.txt")
    assert user.file("swarm/t", "work.txt") == "done"
