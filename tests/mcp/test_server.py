"""`delivery mcp`, as the `mcp` package's own client sees it."""

import json
import os
import signal
import subprocess
from contextlib import asynccontextmanager

import anyio
import psutil
import pytest
from mcp import Client, StdioServerParameters

from delivery.core import sizes
from delivery.operations.tools.answers import LONGEST
from tests.support.user import COMMAND, eventually

pytestmark = [pytest.mark.slow, pytest.mark.anyio]


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Agent:
    def __init__(self, client, **usual):
        self.client, self.usual, self.progress = client, usual, []

    async def text(self, tool, *, fails=False, **arguments):
        async def note(done, total, message):
            self.progress.append(message)

        result = await self.client.call_tool(tool, self.usual | arguments, progress_callback=note)
        [content] = result.content
        assert result.is_error == fails, content.text
        assert len(content.text) <= LONGEST
        return content.text

    async def json(self, tool, **arguments):
        return json.loads(await self.text(tool, **arguments))


@asynccontextmanager
async def connected(user, **usual):
    async with Client(
        StdioServerParameters(command=str(COMMAND), args=["mcp"], env=user.env, cwd="/")
    ) as client:
        yield Agent(client, **usual)


async def reached(user, name):
    await anyio.to_thread.run_sync(eventually, (user.notes / name).exists)


def sleeping(user):
    """The agents that `hang` began."""
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if str(user.notes / "never") in (each.info["cmdline"] or ())]


def has_stopped(user):
    line = json.loads(user.run("mcp", "--call", "delivery_conversations", stdin="{}").stdout)
    return json.loads(line["answer"])["conversations"][0]["status"] == "stopped"


HANG = """echo "at work"; echo half > half.txt; reached working; sh -c 'sleep 300; :' "$NOTES/never" """


async def test_a_client_follows_and_steers_a_task(user):
    user.env["SERVICE_TOKEN"] = secret = "s3cr3t-value-0123456789"
    user.configure(allowed_paths=user.folder, check_command="test -f big.txt")
    user.agent('reached working; await go; seq 9000 > big.txt; echo "$SERVICE_TOKEN" > a.txt; echo Finished')
    async with connected(user, repo=str(user.repo)) as agent:
        tools = {tool.name: tool for tool in (await agent.client.list_tools()).tools}
        assert tools["claude_plan"].annotations.read_only_hint
        long = "x" * (sizes.TEXT.most + 1)
        assert f"over {sizes.TEXT}" in await agent.text("delivery_spawn", prompt=long, fails=True)
        assert not tools["claude_exec"].annotations.read_only_hint
        assert tools["claude_teams"].input_schema["properties"].keys() >= {"task", "workdir", "timeout"}

        prompt = "--help `touch x` $(touch y) ünï"
        spawned = await agent.json("delivery_spawn", prompt=prompt, task_id="t", model=None, base="")
        assert (spawned["id"], spawned["created"]) == ("t", True)
        await reached(user, "working")
        assert prompt in user.prompts()[0]

        waited = []

        async def wait():
            waited.append(await agent.json("delivery_wait", task_id="t"))

        async with anyio.create_task_group() as group:
            group.start_soon(wait)
            assert (await agent.json("delivery_status"))["tasks"][0]["status"] == "running"
            assert not waited  # and it kept nobody else waiting
            user.release("go")
        assert (waited[0]["status"], waited[0]["still_working"]) == ("ready_to_merge", False)
        assert agent.progress[-1].startswith("ready_to_merge")

        assert {gate["mark"] for gate in (await agent.json("delivery_show", task_id="t"))["gates"]} == {
            "pass"
        }
        assert "Finished" in await agent.text("delivery_logs", task_id="t")
        first = await agent.text("delivery_diff", task_id="t")
        assert "+***" in first
        assert secret not in first
        assert "offset=16000 gives the next" in first
        assert "+9000\n" in await agent.text("delivery_diff", task_id="t", offset=48000)

        assert "no tool named" in await agent.text("delivery_merge", task_id="t", fails=True)
        assert "no task 'u'" in await agent.text("delivery_kill", task_id="u", fails=True)
        user.agent("await never")
        assert (await agent.json("delivery_redirect", task_id="t", message="Also this"))[
            "status"
        ] == "running"
        assert (await agent.json("delivery_wait", task_id="t", timeout=0))["still_working"]
        killed = await agent.json("delivery_kill", task_id="t")
        assert (killed["status"], "swarm/t" in killed["kept_on"]) == ("abandoned", True)
        assert (await agent.json("delivery_cleanup", dry_run=True))["count"]
        user.agent("echo more > more.txt")
        assert (await agent.json("delivery_retry", task_id="t"))["status"] == "running"
        assert "scripted" in await agent.text("delivery_stats")
        assert "tmux" in await agent.text("delivery_doctor")
    user.until("ready_to_merge")  # the task does not need the server


async def test_direct_runs_stay_in_allowed_paths_report_progress_and_end_when_cancelled(user):
    user.configure(allowed_paths=user.repo)
    (user.repo / "way out").symlink_to(user.notes)
    here = {"workdir": str(user.repo), "task": "Do it"}
    async with connected(user) as agent:
        for place in ({"workdir": f"{user.repo}/way out"}, {}):
            assert "outside allowed_paths" in await agent.text("claude_exec", task="x", fails=True, **place)
        assert "outside allowed_paths" in await agent.text("delivery_spawn", prompt="x", repo="~", fails=True)

        user.agent('echo "The plan"; echo no > README.md; true')
        planned = await agent.json("delivery_plan", **here)
        assert "The plan" in agent.progress
        assert (planned["status"], planned["files_changed"]) == ("done", 0)
        user.agent("echo new > new.txt")
        done = await agent.json("delivery_exec", task="Go on", conversation=planned["conversation"])
        assert done["files"] == ["added new.txt"]
        assert (await agent.json("delivery_undo", workdir=str(user.repo)))["files"] == ["deleted new.txt"]

        user.agent(HANG)
        async with anyio.create_task_group() as group:
            group.start_soon(lambda: agent.text("delivery_exec", **here, conversation="cut"))
            await anyio.to_thread.run_sync(eventually, lambda: sleeping(user))
            group.cancel_scope.cancel()
        await anyio.to_thread.run_sync(eventually, lambda: has_stopped(user))
        assert not sleeping(user)
        assert (await agent.json("delivery_conversations"))["conversations"][0]["name"] == "cut"

        (user.repo / "half.txt").unlink()
        user.configure(max_timeout_seconds=1.5)
        failure = await agent.text("delivery_exec", **here, timeout=9999, fails=True)
        assert "timed out after 1.5 s" in failure
        assert "added half.txt" in failure

        user.agent("echo new > new.txt")
        handed = {"repo": str(user.repo), "task_id": "t", "from_conversation": planned["conversation"]}
        await agent.json("delivery_spawn", **handed)
    user.until("ready_to_merge")
    assert "The plan" in user.prompts()[0]


def test_only_protocol_is_printed_and_a_killed_server_leaves_no_agent(user):
    user.configure(allowed_paths=user.repo)
    user.agent(HANG)
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "old", "version": "1"},
    }
    call = {"name": "delivery_exec", "arguments": {"task": "Do it"}, "_meta": {"progressToken": 7}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [COMMAND, "mcp"], env=user.env, cwd=user.repo, start_new_session=True, **pipes
    ) as server:

        def send(method, **more):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **more}).encode() + b"\n")
            server.stdin.flush()

        send("initialize", id=1, params=hello)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "delivery"
        send("notifications/initialized")
        send("tools/call", id=2, params=call)
        eventually(lambda: sleeping(user))
        while json.loads(server.stdout.readline())["params"]["message"] != "at work":
            pass
        os.killpg(server.pid, signal.SIGKILL)
    eventually(lambda: has_stopped(user))
    assert not sleeping(user)
