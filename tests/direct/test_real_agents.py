"""Direct runs of the real agents, plain and over ACP, against the scripted model."""

import os
import signal

import pytest

from delivery.agents.registry import BUILT_IN, agent_of
from tests.support import real_agents
from tests.support.model_server import Hang, ModelServer, Say, Shell, Write, steps

pytestmark = [pytest.mark.agents, pytest.mark.slow]


@pytest.fixture
def model(user, driver):
    with ModelServer() as server:
        name = agent_of(driver)
        user.env |= real_agents.configure(name, user.home, server.url).env
        user.configure(**{f"driver_{name.replace('-', '_')}_enabled": True}, default_driver=name)
        if driver in ("claude-acp", "codex-acp"):
            user.env["PATH"] = os.pathsep.join([*map(str, real_agents.adapter_folders()), user.env["PATH"]])
        yield server


def kinds(user, name):
    return [event["type"] for event in user.json("conversations", "show", name)["events"]]


@pytest.mark.parametrize("driver", BUILT_IN)
def test_a_write_under_plan_changes_nothing_and_exec_goes_on_from_it(user, model, driver):
    write = Write(f"{user.repo}/b.txt", "b\n")
    model.script = steps(Shell("echo a > a.txt; git commit --allow-empty -m."), write, Say("My plan."))
    head = user.git("rev-parse", "HEAD")

    assert user.json("plan", "-c", "job", "Make a plan.")["text"] == "My plan."
    assert len(model.requests[-1].results) == 2
    assert sorted(path.name for path in user.repo.iterdir()) == [".git", "README.md"]

    result = user.json("exec", "-c", "job", "Go ahead.")
    assert [file["path"] for file in result["files"]] == ["a.txt", "b.txt"]
    assert "Make a plan." in model.requests[-1].text
    assert "<earlier_conversation>" not in model.requests[-1].text
    assert user.git("rev-parse", "HEAD") == head


@pytest.mark.parametrize("driver", ["gemini-acp", "opencode-acp"])
def test_an_acp_session_takes_a_turn_is_cancelled_and_resumes(user, model, driver):
    model.script = steps(Shell("echo a > a.txt"), Say("My plan."))
    assert user.json("plan", "--acp", "-c", "job", "The first request.")["text"] == "My plan."
    assert not (user.repo / "a.txt").exists()

    model.requests.clear()
    model.script = steps(Shell("echo a > a.txt"), Hang())
    with user.start("exec", "-c", "job", "The second request.") as run:
        model.wait_for(lambda request: request.step == 1, timeout=40)
        run.send_signal(signal.SIGINT)
        shown = run.communicate()[0]
    assert run.returncode == 1
    assert "The turn was cancelled." in shown  # the agent's own answer to session/cancel
    assert "added    a.txt" in shown

    model.script = steps(Shell("echo b > b.txt; echo printed"), Say("Resumed."))
    result = user.json("exec", "-c", "job", "--permissions", "ask", "The third request.", stdin="y\n")
    assert (result["driver"], result["text"]) == (driver, "Resumed.")
    assert [file["path"] for file in result["files"]] == ["b.txt"]
    assert "The first request." in model.requests[-1].text
    assert kinds(user, "job")[-9:] == [
        *("Asked", "Started", "ToolCall", "Permission", "Answer", "ToolResult", "Text", "Result", "Ended")
    ]


@pytest.mark.parametrize("driver", ["claude-acp", "codex-acp"])
def test_the_adapters_take_a_turn_in_a_folder_that_is_no_repository(user, model, driver):
    folder = user.folder / "plain"
    folder.mkdir()
    model.script = steps(Shell("echo a > a.txt; echo printed"), Say("Written."))

    result = user.json("exec", "--acp", "--workdir", folder, "Write it.")

    assert (result["driver"], result["text"]) == (driver, "Written.")
    assert [path.name for path in folder.iterdir()] == ["a.txt"]
    events = user.json("conversations", "show", result["conversation"])["events"]
    assert ["echo a > a.txt" in event["input"] for event in events if event["type"] == "ToolCall"] == [True]
    assert ["printed" in event["output"] for event in events if event["type"] == "ToolResult"] == [True]


@pytest.mark.parametrize("driver", ["claudecode"])
def test_teams_runs_a_claude_that_is_off_the_path_with_the_configured_token(user, model, driver):
    token = "sk-ant-oat01-dummy-token-for-the-scripted-model"
    del user.env["ANTHROPIC_API_KEY"]
    user.env["PATH"] = user.path_with_only("git", "bwrap", "tmux", "mkdir", "ln")
    (user.home / "bin").mkdir()
    (user.home / "bin/claude").symlink_to(real_agents.bin_folder() / "claude")
    user.configure(claude_oauth_token=token)

    assert user.json("teams", "--native", "Build it.")["timeout"] == 600
    user.run("exec", "Build it.")

    team, alone = model.requests
    assert team.key == alone.key == token
    assert "teammate" in str(team.body["tools"])
    assert str(team.body["tools"]) != str(alone.body["tools"])
