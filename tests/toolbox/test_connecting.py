"""The ways to reach the tools: a host's profile, HTTP, and a socket from a member's sandbox."""

import json
import os
import signal
import socket
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

import anyio
import httpx2
import pytest
import yaml
from mcp.client.streamable_http import streamable_http_client

from delivery.mcp import protocol, transports
from delivery.operations import profiles, toolbox
from delivery.operations.tools.tool import Tool
from delivery.team.roles import Group
from tests.support.toolbox.host import connected, started

pytestmark = pytest.mark.slow


def command_in(host, text):
    settings = yaml.safe_load(text) if host in ("goose", "continue") else json.loads(text)
    entries = settings[{"goose": "extensions", "vscode": "servers"}.get(host, "mcpServers")]
    [entry] = entries if host == "continue" else entries.values()
    return (entry["cmd" if host == "goose" else "command"], *entry["args"])


@pytest.fixture
def as_user(user, monkeypatch):
    monkeypatch.setattr(os, "environ", user.env)
    return user


def test_every_profiles_command_starts_from_outside_the_checkout(as_user):
    user = as_user
    user.write({"a.py": "f(1)\n", "part/b.py": "f(2)\n", "part/made.py": "f(3)\n", ".gitignore": "made.py\n"})
    assert user.run("mcp-profile", "VS Code").stdout == f"{profiles.profile('vscode').text}\n"
    # All hosts get one command, so starting it once starts each.
    [whole] = {command_in(host, profiles.profile(host).text) for host in profiles.HOSTS}
    texts = {
        host: profiles.profile(host, "backend-agent", user.repo / "part").text for host in profiles.HOSTS
    }
    [of_role] = {command_in(host, text) for host, text in texts.items()}
    assert len(texts) == 8
    user.env["PATH"] = os.defpath
    with started(user, *whole, cwd="/") as host:
        assert "delivery_spawn" in host.names()
    with started(user, *of_role, cwd="/") as host:
        change = {"pattern": "f($A)", "language": "python", "replacement": "g($A)"}
        assert "+g(2)" in host.call("claw_code_rewrite", **change)
        assert (user.repo / "part/b.py").read_text() == "f(2)\n"
        host.call("claw_code_rewrite", **change, apply=True)
    contents = {path.name: path.read_text() for path in user.repo.rglob("*.py")}
    assert contents == {"a.py": "f(1)\n", "b.py": "g(2)\n", "made.py": "f(3)\n"}
    assert sorted(path.name for path in (user.repo / "part").iterdir()) == ["b.py", "made.py"]


@pytest.mark.parametrize(
    ("role", "tool"), [((), "delivery_spawn"), (("--role", "explore-agent"), "claw_code_search")]
)
def test_http_needs_the_token_and_a_loopback_host_and_origin(user, role, tool):
    with user.start("mcp", "--http", "--port", 0, *role) as server:
        try:
            url, path = (server.stdout.readline().strip().partition(": ")[2] for _ in range(2))
            assert (httpx2.URL(url).host, Path(path).stat().st_mode & 0o777) == ("127.0.0.1", 0o600)
            token = {"Authorization": f"Bearer {Path(path).read_text()}"}
            with httpx2.Client(trust_env=False) as web:
                for headers, status in (
                    ({}, 401),
                    ({"Authorization": "Bearer wrong"}, 401),
                    ({**token, "Host": "other.example"}, 421),
                    ({**token, "Origin": "http://localhost:1"}, 403),
                ):
                    assert web.post(url, json={}, headers=headers).status_code == status

            @asynccontextmanager
            async def transport():
                async with (
                    httpx2.AsyncClient(headers=token, trust_env=False) as web,
                    streamable_http_client(url, http_client=web) as streams,
                ):
                    yield streams

            with connected(transport()) as host:
                assert tool in host.names()
        finally:
            server.send_signal(signal.SIGTERM)
        assert "Traceback" not in server.stdout.read()
        assert server.wait() == 0


def test_on_a_socket_a_role_gets_only_its_groups_and_its_language_server_cannot_write(as_user):
    user = as_user
    server = "sh -c 'touch planted; cat ~/.openclaw/delivery.conf >&2; exit 1'"
    user.write({".openclaw/team.toml": f'language_servers.python.command = "{server}"', "a.py": ""})

    def send(text: Annotated[str, "The message"]):
        return f"sent {text}"

    def delegate():
        return "delegated"

    ours = {
        Group.MAIL: toolbox.Functions("mail", [Tool(send)]),
        Group.DELEGATION: toolbox.Functions("delegation", [Tool(delegate)]),
    }
    near, far = socket.socketpair()

    def member():
        with far, far.makefile("rw") as wire:

            def ask(method, **params):
                print(
                    json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
                    file=wire,
                    flush=True,
                )
                return json.loads(wire.readline())["result"]

            ask(
                "initialize",
                protocolVersion="2025-06-18",
                capabilities={},
                clientInfo={"name": "a", "version": "1"},
            )
            calls = {"send": {"text": "hi"}, "delegate": {}, "claw_code_diagnostics": {"path": "a.py"}}
            return [
                ask("tools/call", name=name, arguments=given)["content"][0]["text"]
                for name, given in calls.items()
            ]

    async def run(box):
        async with (
            box.running(),
            anyio.create_task_group() as group,
            await anyio.abc.UNIXSocketStream.from_socket(near) as stream,
        ):
            group.start_soon(transports.serve, protocol.for_toolbox(box), stream)
            return await anyio.to_thread.run_sync(member)

    with toolbox.here("backend-agent", user.repo, ours) as box:
        sent, refused, ended = anyio.run(run, box)
    assert sent == "sent hi"
    assert "no tool named 'delegate'" in refused
    assert "Read-only file system" in ended
    assert "No such file" in ended
    assert not (user.repo / "planted").exists()
