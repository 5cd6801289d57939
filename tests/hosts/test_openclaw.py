"""From a chat, through the real gateway, to a task and back. The gateway is slow to start, so this is one test."""

import json
import os
import re

import pytest

from delivery.runtime import environment
from tests.support import real_agents
from tests.support.model_server import Call, ModelServer, Say, Shell, steps
from tests.support.openclaw import gateway as openclaw
from tests.support.openclaw.telegram import PERSON, Telegram

pytestmark = [pytest.mark.slow, pytest.mark.agents, pytest.mark.timeout(420)]


def assistant(repo):
    """The chat's model. It does as the skills say, and takes the route from what the gateway tells it."""

    def script(request):
        messages = [json.dumps(each["content"], ensure_ascii=False) for each in request.body["messages"]]
        asked = max(index for index, text in enumerate(messages) if "User request:" in text)
        skill, words = re.search(r"User request:\\n/(\w+) ([\w ?]+)", messages[asked]).groups()
        results = [each["content"] for each in request.body["messages"][asked:] if each["role"] == "tool"]

        def told(pattern):
            return re.search(pattern, request.text.replace("\\", ""))[1]

        if not results:
            return Call("read", {"path": told(rf"<name>{skill}</name>(?s:.*?)<location>(.*?)<")})
        if len(results) > 1:
            found = re.search(r'"(?:id|answer)\\": \\"(.*?)\\"', results[1])
            return Say(f"{skill} says: {found[1] if found else results[1]}")
        if skill == "coding":
            assert "`claude_plan`" in results[0]
            return Call("tool_call", {"id": "claude_plan", "args": {"task": words, "workdir": str(repo)}})
        assert "`delivery_spawn`" in results[0]
        route = {
            "notify_channel": told(r'"channel": "(\w+)"'),
            "notify_target": told(r'"chat_id":"(.*?)"'),
            "notify_account": told(r'"account_id": "(\w+)"'),
            "source_session_key": told(r"session=(\S+)"),
        }
        arguments = {"prompt": words, "repo": str(repo), "task_id": "t", **route}
        return Call("tool_call", {"id": "delivery__delivery_spawn", "args": arguments})

    return script


def test_a_chat_delivers_a_task_hears_back_and_gets_a_plan(user):
    planner = steps(Shell("echo no > README.md"), Say("It is a project with one file."))
    with Telegram() as chat, ModelServer(assistant(user.repo)) as model, ModelServer(planner) as claude:
        gateway = openclaw.Gateway(user.home, chat, model.url)
        agent = real_agents.configure("claudecode", user.home, claude.url)
        user.configure(
            allowed_paths=user.repo, driver_claudecode_enabled=True, check_command="test -f work.txt"
        )
        shell = os.pathsep.join([str(openclaw.NODE), str(openclaw.PROGRAM.parent), agent.env["PATH"]])
        user.run("install", "openclaw", "--accept-capabilities", env={"PATH": shell})
        # OpenClaw gives an MCP server few of its variables. What the user adds to the entry must stay.
        settings = json.loads(gateway.settings.read_text())
        own = {name: user.env[name] for name in ("TMUX_TMPDIR", "NOTES")}
        settings["mcp"]["servers"]["delivery"]["env"] = (
            own | openclaw.QUIET | {"GITEA_TOKEN": "${GITEA_TOKEN}"}
        )
        gateway.settings.write_text(json.dumps(settings))
        user.run("install", "openclaw", "--check", env={"PATH": shell})

        with gateway.running(user.env | agent.env | {"GITEA_TOKEN": "dummy-0123456789"}):
            assert gateway.until(lambda: chat.menu) >= {"delivery", "coding"}

            chat.type("/delivery Write the work file")
            assert gateway.until(lambda: chat.heard("delivery says")) == [(PERSON, "delivery says: t")]
            chat.type("/coding What is this?")
            answer = gateway.until(lambda: chat.heard("coding says"))
            assert answer == [(PERSON, "coding says: It is a project with one file.")]

            user.until("ready_to_merge")
            assert environment.kept(user.repo / ".openclaw/tasks/t")["GITEA_TOKEN"] == "dummy-0123456789"
            [(recipient, notice)] = gateway.until(lambda: chat.heard("ready to merge"))
            assert recipient == PERSON
            assert "delivery merge t" in notice
            gateway.until(lambda: user.json("notify")[0]["state"] == "sent")

    assert "Write the work file" in user.prompts()[0]
    assert "What is this?" in claude.requests[0].prompt
    assert user.git("status", "--porcelain") == ""
