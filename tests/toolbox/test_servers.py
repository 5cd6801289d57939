"""A role's server lists that role's tools, whatever the outside servers do."""

import json
import socket
import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from tests.support.toolbox import stand_ins
from tests.support.toolbox.host import OFFLINE, as_role, with_programs
from tests.support.user import eventually

pytestmark = pytest.mark.slow
PROBE = [sys.executable, str(Path(stand_ins.__file__).with_name("probe.py"))]
KEY = "a-key-for-docs"


def test_outside_servers_are_proxied_and_those_that_fail_say_why_and_break_nothing(user):
    user.env |= {"DOCS_KEY": KEY, "WRONG_KEY": "not-the-key", "GH_TOKEN": "a-forge-token-0123456789"}
    user.env["TAVILY_API_KEY"] = ""
    heard, docs = [], stand_ins.documentation(KEY)

    async def hear(message):
        heard.append(getattr(message, "method", None))

    with ExitStack() as outside, socket.create_server(("127.0.0.1", 0)) as silent:
        url = outside.enter_context(stand_ins.serving(docs, "authorization", f"Bearer {KEY}"))
        team = f"""
            roles.review-agent.servers = ["context7", "tavily", "wrong", "silent", "absent", "broken", "plain",
                "keyed", "late"]
            [servers]
            context7 = {{ url = "{url}/mcp", headers = {{ Authorization = "Bearer ${{DOCS_KEY}}" }} }}
            wrong = {{ url = "{url}/mcp", headers = {{ Authorization = "Bearer ${{WRONG_KEY}}" }} }}
            silent = {{ url = "http://127.0.0.1:{silent.getsockname()[1]}", start_seconds = 0.5 }}
            absent.command = "no-such-server"
            broken.command = "sh -c 'echo no config >&2'"
            plain.command = {json.dumps(PROBE)}
            keyed = {{ command = {json.dumps(PROBE)}, env = {{ GITHUB_TOKEN = "${{GH_TOKEN}}" }} }}
            late.command = {json.dumps([*PROBE, str(user.notes / "go")])}
        """
        with as_role(user, "review-agent", team, message_handler=hear) as host:
            # On a busy machine these too may start after the first listing.
            eventually(lambda: {"context7_look_up", "plain_look", "keyed_look"} <= set(host.names()))
            assert host.call("context7_look_up", topic="x") == "All about x, for the key ***."
            assert host.call("context7_look_up", topic="everything").endswith("characters left out]")
            assert json.loads(host.call("plain_look")) == {"keys": {}, "wrote": False, "sees_code": True}
            apart = {"keys": {"GITHUB_TOKEN": "***"}, "wrote": True, "sees_code": False}
            assert json.loads(host.call("keyed_look")) == apart
            assert "late_look" not in host.names()
            heard.clear()
            user.release("go")
            eventually(lambda: "notifications/tools/list_changed" in heard and "late_look" in host.names())
            names = host.names()
            assert {"late_look", "claw_code_search", "claw_mcp_status"} <= set(names)
            for name in ("claw_code_rewrite", "delivery_spawn", "playwright_browser_navigate"):
                assert name not in names
                assert "review-agent has no tool" in host.refused(name)

            status = host.status()
            for name, state, said in (
                ("code", "ready", "No go language server"),
                ("context7", "ready", ""),
                ("tavily", "missing", "TAVILY_API_KEY is not set"),
                ("wrong", "failed", "HTTP 401; check WRONG_KEY"),
                ("silent", "failed", "no answer in 0.5 s"),
                ("absent", "missing", "no-such-server is not installed"),
                ("broken", "failed", "no config"),
            ):
                assert (status[name]["state"], said in status[name]["detail"]) == (state, True), status[name]

            assert "out of cheese" in host.refused("plain_die")
            assert json.loads(host.call("plain_look"))["sees_code"]
            outside.close()
            assert host.status()["context7"]["state"] == "failed"
    assert user.git("status", "--porcelain") == ""
    assert not [
        path for path in user.folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]


def test_composio_opens_a_session_and_its_links_reach_the_user(user):
    sessions = []
    with stand_ins.serving(stand_ins.composio(sessions), "x-api-key", KEY) as url:
        user.env |= {"COMPOSIO_API_KEY": KEY, "COMPOSIO_BASE_URL": url}
        with as_role(user, "claw-master", cwd="/", mode="auto") as host:
            assert stand_ins.LINK in host.call("COMPOSIO_MANAGE_CONNECTIONS", toolkits=["gmail"])
            assert "stranger" in host.call("COMPOSIO_MULTI_EXECUTE_TOOL")
            assert host.status()["composio"]["links"] == [stand_ins.LINK]
            assert "--workdir" in host.refused("claw_code_search", pattern="f()", language="python")
    assert sessions == [{"user_id": "delivery"}]
    assert (
        user.notes / "stderr"
    ).read_text() == f"note: to connect an account to Composio, open {stand_ins.LINK}\n"


def test_playwright_works_a_local_page_and_leaves_nothing_behind(user):
    with_programs(user)
    others = set(psutil.Process().children(recursive=True))  # such as the Gitea that tests share
    page = "<title>Login</title><button onclick=\"this.textContent='Pressed ' + 6 * 7\">Press</button>"
    (user.notes / "index.html").write_text(page)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=user.notes)
    ) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        with as_role(user, "frontend-agent", OFFLINE) as host:
            eventually(lambda: "playwright_browser_navigate" in host.names())
            assert "Login" in host.call(
                "playwright_browser_navigate", url=f"http://127.0.0.1:{site.server_port}"
            )
            host.call("playwright_browser_click", target="button")
            assert "Pressed 42" in host.call("playwright_browser_snapshot")
            assert "image" in [
                part.type for part in host.result("playwright_browser_take_screenshot").content
            ]
            started = set(psutil.Process().children(recursive=True)) - others
            assert any("chrom" in each.name() for each in started)
        site.shutdown()
    assert psutil.wait_procs(started, timeout=20)[1] == []
    assert sorted(path.name for path in user.repo.iterdir()) == [".git", ".openclaw", "README.md"]
