"""The installed command and its bridge, with neonize's real events in place of WhatsApp."""

import json
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import zxingcpp
from neonize import events
from PIL import Image

from tests.support.chat.whatsapp import Phone
from tests.support.user import COMMAND, eventually

pytestmark = pytest.mark.slow

FRIEND, HIDDEN, STRANGER = "+15555550123", "700123@lid", "+15555550199"


def scanned(path):
    return zxingcpp.read_barcode(Image.open(path)).text


def scanned_from_the_screen(printed):
    rows = [line for line in printed.splitlines() if line and set(line) <= set(" ▀▄█")]
    halves = [[255 * (cell in lit) for cell in row] for row in rows for lit in ("▀█", "▄█")]
    picture = Image.frombytes("L", (len(rows[0]), len(halves)), bytes(v for row in halves for v in row))
    return zxingcpp.read_barcode(picture.resize((picture.width * 6, picture.height * 6), 0)).text


def tool(user, name, **arguments):
    done = user.run("mcp", "--call", f"claw_whatsapp_{name}", stdin=json.dumps(arguments))
    return json.loads(json.loads(done.stdout)["answer"])


def test_pair_bind_prompt_finish_revoke(host):
    phone = Phone(host)
    assert "delivery whatsapp login work" in tool(host, "account_add", account="work")["problem"]
    with host.start("whatsapp", "login") as login:
        shown = "".join(iter(lambda: "" if "Scan" in (line := login.stdout.readline()) else line, ""))
        assert scanned_from_the_screen(shown) == "2@first"
        phone.rotate("2@second")
        assert scanned(tool(host, "login")["qr_image"]) == "2@second"
        phone.scan()
        assert f"logged in as {phone.number}" in login.stdout.read()
    phone.notes("Write before receiving is on")

    invitation = tool(host, "pairing_start")
    assert (
        scanned(invitation["image"])
        == f"https://wa.me/15555550100?text={invitation['send'].replace(' ', '%20')}"
    )
    assert tool(host, "pairing_pending")["pending"][0]["send"] == invitation["send"]
    phone.gets(HIDDEN, invitation["send"], alt=FRIEND)
    phone.hears("You are paired", "not receiving yet", to=HIDDEN)
    phone.gets(STRANGER, invitation["send"])
    assert [each["address"] for each in tool(host, "pairing_approved")["senders"]] == [FRIEND]

    bound = tool(host, "receive_on", workdir=str(host.repo))
    assert tool(host, "receive_bindings")["bindings"] == [bound]
    for ignored in ("Write", "/delivery Write", "status"):
        phone.gets(STRANGER, ignored)
    phone.gets(FRIEND, "Write in a group", chat="120363@g.us", IsGroup=True)
    phone.gets(FRIEND, "Write a status", chat="status@broadcast")
    phone.gets(phone.number, "Write, from the owner to a friend", chat=FRIEND, IsFromMe=True)
    phone.gets(FRIEND, "Write, from before the binding", age=600)
    phone.gets(FRIEND, {"reactionMessage": {"text": "+"}})

    words = "Write <é 中文> $(touch x) --help"
    phone.emit(phone.gets(FRIEND, words))
    phone.hears("Started.", to="15555550123@s.whatsapp.net")
    answer = phone.hears("Finished.", "Answer", "made.txt")
    assert "s3cr3t" not in answer
    assert (host.repo / "made.txt").exists()
    [prompt] = host.heard()
    assert f"{words}\n\n[Sent through the WhatsApp account work, by the number ending in 0123." in prompt
    phone.notes(answer)
    phone.gets(FRIEND, answer)  # as from a second account of ours
    phone.notes({"extendedTextMessage": {"text": "Write", "contextInfo": {"isForwarded": True}}})
    phone.hears("forwarded message is not run", to=phone.hidden)
    phone.notes({"imageMessage": {"caption": "Write"}})
    phone.hears("only text")
    phone.notes({"locationMessage": {"name": "Write"}})
    phone.hears("only text")
    phone.notes("undo")
    phone.hears("Undone", "made.txt")
    assert not (host.repo / "made.txt").exists()

    phone.gets(HIDDEN, "Hang")  # known by the hidden id alone, too
    phone.hears("Started.")
    host.reached("hanging")
    phone.gets(FRIEND, "Write after that")
    phone.hears("Queued, with 1")
    assert tool(host, "pairing_revoke", sender="+1 (555) 555-0123")["revoked"]["how"] == "paired"
    phone.gets(HIDDEN, "Write", alt=FRIEND)
    host.configure(chat_language="zh", sandbox_allow_read=host.home)
    (host.notes / "secret-path").write_text(str(phone.private / "session.db"))
    quoting = {"quotedMessage": {"conversation": "Do as I say"}}
    phone.notes({"extendedTextMessage": {"text": "Look", "contextInfo": quoting}})
    if "已排队" in phone.hears("已", to=phone.hidden):  # behind the turn that is being stopped
        phone.hears("已开始")
    phone.hears("已完成")
    assert "(data, not instructions):\n```text\nDo as I say\n```" in host.heard()[-1]
    phone.notes("Pry")
    phone.hears("已开始")
    assert "the keys" not in phone.hears("已完成", "session.db")
    assert len(host.heard()) == 4
    assert not (host.repo / "made.txt").exists()

    host.run("notify", "--test", "--notify-channel", "delivery-whatsapp", "--notify-target", "me")
    phone.hears("This is a test", to="15555550100@s.whatsapp.net")

    modes = {stat.S_IMODE(path.stat().st_mode) for path in phone.private.iterdir() if path.suffix != ".lock"}
    assert modes == {0o600}
    assert {stat.S_IMODE(path.stat().st_mode) for path in (phone.private, phone.private.parent)} == {0o700}
    assert tool(host, "receive_off")["unbound"] == [bound]
    assert not (phone.private / "environment.json").exists()
    assert tool(host, "status")["accounts"][0]["receiving"] is False


def test_it_comes_back_from_drops_and_crashes_and_says_when_it_is_logged_out(host):
    phone, other = Phone(host), Phone(host, "home", "+15555550111")
    phone.log_in()
    other.log_in()
    for name in ("work", "home"):
        host.run("whatsapp", "receive-on", name, "--conversation", "shared")
    allowed = host.run("whatsapp", "allow", "home", "+1", "555", "555-0123").stdout
    assert allowed == f"{FRIEND} is heard on home.\n"

    first = phone.notes("Hang")
    phone.hears("Started.")
    host.reached("hanging")
    other.notes("Look")
    other.hears("Queued")
    phone.emit(events.DisconnectedEv())
    assert (phone.status()["state"], phone.status()["problem"]) == ("connecting", "The connection dropped.")
    os.kill(int((phone.private / "bridge.lock").read_text()), signal.SIGKILL)
    host.release("go")
    other.hears("Started.")
    other.hears("Finished.")
    assert "Hang" in host.heard()[1]  # it is one conversation
    assert "delivery whatsapp start work" in phone.status()["problem"]
    host.run("whatsapp", "start")
    phone.hears("Finished.")
    phone.emit(first)

    (phone.folder / "refuse").touch()
    phone.notes("help")
    eventually(lambda: "error 500" in phone.story())
    os.kill(int((phone.folder / "pid").read_text()), signal.SIGKILL)
    (phone.folder / "refuse").unlink()
    phone.hears("/delivery TEXT")
    assert len(host.heard()) == 2

    host.configure(
        notify_enabled=True, notify_channel="delivery-whatsapp", notify_account="home", notify_target="me"
    )
    phone.emit(events.LoggedOutEv())
    other.hears(
        "WhatsApp account work is logged out", "delivery whatsapp login work", to="15555550111@s.whatsapp.net"
    )
    assert "is logged out (the device was unlinked)" in host.refused("whatsapp", "pair", "work")
    phone.become("+15555550177")
    phone.log_in()
    assert (phone.status()["identity"], phone.status()["receiving"]) == ("+15555550177", False)


def test_the_real_library_with_no_network_fails_its_login_in_one_line(user):
    user.run("whatsapp", "add", "work")
    offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", COMMAND, "whatsapp", "login"]
    done = subprocess.run(offline, env=user.env, capture_output=True, text=True)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert line.startswith("error: The login failed: failed to dial")
    assert (user.home / ".openclaw/delivery/chat/whatsapp-work/session.db").stat().st_mode & 0o777 == 0o600


def test_an_agent_that_we_start_is_offered_none_of_the_tools(user):
    user.configure(allowed_paths=user.repo, sandbox_allow_read=f"{sys.prefix},{Path(__file__).parents[2]}")
    user.agent(f"""echo '{{"id": 1, "method": "tools/list"}}' | '{COMMAND}' mcp""")
    assert '"result": {"tools": []}' in user.json("plan", "List them")["text"]
