"""The six slash commands in the real OpenCode, on the scripted model."""

import re
import socket
import subprocess

import httpx
import pytest

from tests.support.chat.whatsapp import Phone
from tests.support.linked import Running
from tests.support.model_server import ModelServer, Say, Shell, steps
from tests.support.user import eventually

pytestmark = [pytest.mark.slow, pytest.mark.agents]

FRIEND = "+15555550123"


def test_the_running_conversation_is_bound_prompted_and_unbound(host):
    phone = Phone(host)
    with ModelServer() as model, socket.socket() as spare:
        opencode = Running(host, "opencode", model)
        careful = "---\nmode: primary\npermission:\n  bash: ask\n---\nTake care.\n"
        host.write({".config/opencode/agents/careful.md": careful}, host.home)
        scripts = {
            "What is it": steps(Say("A project.")),
            "Run it": steps(Shell("touch ran")),
            "Bind it": steps(opencode.call("claw_whatsapp_receive_on")),
        }
        model.script = lambda request: next(
            (each for words, each in scripts.items() if words in request.prompt), steps()
        )(request)
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
        spare.close()
        quiet = dict.fromkeys(("stdin", "stderr"), subprocess.DEVNULL) | {"stdout": subprocess.PIPE}
        with (
            subprocess.Popen(
                ["opencode", "serve", "--port", str(port)], env=opencode.env, cwd=host.repo, **quiet
            ) as server,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False) as api,
        ):
            try:
                next(line for line in server.stdout if b"listening" in line)
                session = api.post("/session", json={"title": "t"}).json()["id"]

                def slash(name, arguments="", session=session):
                    body = {"command": f"claw-whatsapp-{name}", "arguments": arguments, "agent": "careful"}
                    api.post(f"/session/{session}/command", json=body).raise_for_status()
                    return api.get(f"/session/{session}/message").json()[-2]["parts"][0]["text"]

                assert "not logged in" in slash("add-account", "work")
                assert "█" in slash("login")
                phone.scan()
                code = re.search(r"PAIR (\w+)", slash("pair-user"))[1]
                phone.gets(FRIEND, f"PAIR {code}")
                phone.hears("You are paired")
                assert f"work receives: opencode:{session}" in slash("bind-account")

                phone.gets(FRIEND, "What is it?")
                phone.hears("Started.")
                phone.hears("Finished.\nA project.")
                asked = model.requests[-1]
                assert "What is it?\n\n[Sent through the WhatsApp account work" in asked.prompt
                assert "Take care." in asked.text
                assert "ran a WhatsApp command" in asked.text
                assert not any(code in each.text or "█" in each.text for each in model.requests)

                phone.gets(FRIEND, "Run it")
                phone.hears("Started.")
                phone.hears("Needs input in OpenCode: bash touch ran")
                phone.gets(FRIEND, "stop")
                phone.hears("Stopping.")
                phone.hears("Stopped.")
                assert not (host.repo / "ran").exists()

                assert "No longer receiving: work" in slash("unbind-account")
                assert re.search(r"work +connected .* off", slash("accounts"))
                brief = api.post("/session", json={"title": "t"}).json()["id"]
                assert brief in slash("bind-account", session=brief)
                api.delete(f"/session/{brief}").raise_for_status()
                eventually(lambda: not (phone.private / "environment.json").exists(), "it to be unbound")

                body = {"parts": [{"type": "text", "text": "Bind it"}]}
                api.post(f"/session/{session}/message", json=body).raise_for_status()
                phone.notes("What is it, again?")
                phone.hears("Started.")
                phone.hears("A project.")
            finally:
                server.kill()
    phone.notes("Anyone there?")
    assert not host.heard()
    phone.hears("not open in OpenCode")
