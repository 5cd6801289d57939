"""Who gets in."""

import hmac
import socket
import sys

import psutil
import pytest

from delivery.console import calls
from delivery.core import sizes
from tests.support.console import Console
from tests.support.user import eventually

pytestmark = pytest.mark.slow


def derived_key(console):
    run = console.request("HEAD", "/").headers["x-console-run"]
    return hmac.new(console.token.encode(), f"127.0.0.1:{console.port} {run}".encode(), "sha256").hexdigest()


def status(console, key=None, path="/api/stats.stats", **options):
    return console.request("POST", path, key=key, json={"project": console.project}, **options).status_code


def test_only_the_token_from_our_own_address_gets_past_the_static_files(user, console):
    page = console.request("GET", "/")
    assert page.status_code == 200
    assert "default-src 'none'; script-src 'self'" in page.headers["content-security-policy"]
    assert "set-cookie" not in page.headers
    assert {each.laddr.ip for each in psutil.Process(console.process.pid).net_connections()} == {"127.0.0.1"}

    paths = [f"/api/{name}" for name in ("stream", "ticket", *calls.BRIEF, *calls.DETACHED)]
    assert {status(console, key, path) for path in paths for key in (None, "wrong")} == {401}
    assert status(console, console.token) == status(console, old := derived_key(console)) == 200
    for header in (
        {"Host": f"example.org:{console.port}"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert status(console, console.token, headers=header) == 403
    assert console.request("GET", "/%2e%2e/guard.py").status_code == 404

    assert "no operation named" in console.call("setup.init", status=400)["error"]
    assert (
        "days: Input should be a valid integer" in console.call("stats.stats", status=400, days="x")["error"]
    )
    assert "prompt is empty" in console.call("spawning.spawn", status=409, asked=[{"prompt": " "}])["error"]
    long, upload = (
        "x" * (sizes.TEXT.most + 1),
        [{"name": "a", "content": "AAAA" * (sizes.UPLOAD.most // 3 + 1)}],
    )
    assert (
        f"over {sizes.TEXT}" in console.call("spawning.spawn", status=409, asked=[{"prompt": long}])["error"]
    )
    assert (
        f"over {sizes.UPLOAD}" in console.call("chatting.send", status=409, text="a", files=upload)["error"]
    )
    assert console.request("POST", "/api/stream", key=console.token, content=b"{").status_code == 400
    with socket.create_connection(("127.0.0.1", console.port)) as wire:
        head = f"Host: 127.0.0.1:{console.port}\r\nAuthorization: Bearer {console.token}"
        wire.sendall(
            f"POST /api/stream HTTP/1.1\r\n{head}\r\nContent-Length: {sizes.REQUEST.most + 1}\r\n\r\n".encode()
        )
        assert wire.recv(12) == b"HTTP/1.1 413"

    # A second start finds the first. After a restart the address holds, but not the key that the page sent.
    address, token = console.address, console.token
    assert user.run("console", "--no-open").stdout.strip() == address
    assert "End it first" in user.refused("console", "--new-token")
    console.end()
    console.start()
    assert (console.address, status(console, old), status(console, derived_key(console))) == (
        address,
        401,
        200,
    )

    console.end()
    with socket.create_server(("127.0.0.1", int(port := console.port))):
        assert "Choose another --port" in user.refused("console", "--port", port)
        console.start("--new-token")
    assert console.port != port
    assert (status(console, token), status(console, console.token)) == (401, 200)


def test_the_token_reaches_no_agent_no_file_but_its_own_and_no_command_line(user):
    opened, state = user.folder / "opened", user.home / ".openclaw/delivery/console.json"
    (browser := user.folder / "browser").write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o755)
    user.env["BROWSER"] = str(browser)
    user.agent(f'{{ env; cat "{state}"; }} > "$NOTES/seen" 2>&1; reached looked; await end')
    with Console(user, opening=True) as console:
        ticket = eventually(lambda: opened.exists() and opened.read_text().strip()).partition("ticket=")[2]
        assert status(console, ticket) == 401
        assert console.request("POST", "/api/ticket", key=ticket).json() == console.token
        assert status(console, ticket, "/api/ticket") == 401

        console.call("spawning.spawn", asked=[{"prompt": "Look around", "task_id": "t"}])
        user.reached("looked")
        assert "No such file" in (user.notes / "seen").read_text()
        files = [path for path in user.folder.rglob("*") if path.is_file()]
        assert user.repo / ".openclaw/tasks/t/environment.json" in files
        assert [path for path in files if console.token.encode() in path.read_bytes()] == [state]
        assert state.stat().st_mode & 0o777 == 0o600
        user.run("kill", "t")


def test_a_window_without_its_extra_names_the_install_command(monkeypatch):
    from delivery.console import server
    from delivery.core.errors import DeliveryError

    monkeypatch.setitem(sys.modules, "webview", None)
    with pytest.raises(DeliveryError, match=r"pip install '\.\[window\]'"):
        server.serve(None, 0, "window", new_token=False, say=print, note=print)
