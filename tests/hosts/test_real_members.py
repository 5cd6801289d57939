"""Real agent CLIs, started apart from each other and from us, as members of one channel."""

import socket
import subprocess

import httpx
import pytest

from delivery.operations import board, channels, mail
from tests.support.linked import Running
from tests.support.model_server import Call, ModelServer, Say, Write, steps
from tests.support.user import eventually

pytestmark = [pytest.mark.slow, pytest.mark.agents]


def activities(boss):
    return {each.role: each.activity for each in channels.channel_status(boss).members}


def fate(boss, sent):
    return mail.mail_history(boss, 1, sent.id + 1)[0].to[0].state


def test_claude_builds_and_codex_reviews_it_in_two_rounds(user):
    boss, page = channels.operator(user.repo), user.repo / "page.txt"
    user.run("template", "save", "pair", "--role", "maker=backend-agent", "--role", "judge=review-agent")
    assert "/delivery-channel join pair maker" in user.run("template", "apply", "pair", "--link").stdout
    with ModelServer() as model:
        claude, codex = Running(user, "claude", model), Running(user, "codex", model)

        def submit(text):
            return Write(str(page), text), claude.call(
                "board_submit", item=1, summary=text, evidence=["Read it"]
            )

        def review(approve, findings):
            revision = board.board_show(boss, 1).revision
            return codex.call("board_review", item=1, revision=revision, approve=approve, findings=findings)

        model.script = steps(codex.call("channel_join", channel="pair", role="judge"))
        codex.turn("Join pair as judge")
        assert "Your role, from the team" in model.requests[-1].results[0]

        plan = {"title": "A page", "criteria": ["It greets"], "owner": "maker", "reviewer": "judge"}
        join = claude.call("channel_join", channel="pair", role="maker")
        model.script = steps(join, claude.call("board_add", **plan), *submit("Helo"))
        claude.turn("/delivery-channel join pair maker")
        assert "about delivery channels: join pair maker" in model.requests[-1].text
        assert board.board_show(boss, 1).status == "review", model.requests[-1].results

        model.script = steps(codex.call("mail_receive"), review(False, "An l is missing"))
        codex.turn("Look for mail", resume=True)
        assert "about item 1" in model.requests[-1].results[0]

        mend, late = steps(*submit("Hello")), []

        def script(request):
            assert "An l is missing" in request.text  # it came with the prompt
            if not late:
                assert activities(boss) == {"maker": "working", "judge": "ended"}
                late.append(mail.mail_send(boss, "Sent in mid-turn", to="maker"))
            assert fate(boss, late[0]) == ("in_flight" if "Sent in mid-turn" in request.text else "queued")
            return mend(request)

        model.script = script
        claude.turn("Go on", resume=True)
        assert "Sent in mid-turn" in model.requests[-1].text  # it came when Claude would have stopped
        assert fate(boss, late[0]) == "delivered"

        model.script = steps(review(True, "It greets"))
        codex.turn("Look again", resume=True)
    card = board.accept(boss, 1)
    assert (card.status, card.approved_by, card.rounds) == ("verified_complete", "judge", 1)
    assert page.read_text() == "Hello"
    assert activities(boss) == {"maker": "ended", "judge": "ended"}


def test_gemini_gets_mail_when_it_would_stop_and_with_the_prompt_of_its_resumed_session(user):
    boss, sent = channels.operator(user.repo), []
    with ModelServer() as model:
        gemini = Running(user, "gemini", model)
        join = gemini.call("channel_join", channel="work", role="gem", create=True)

        def script(request):
            if not sent and not request.step:
                assert [name for name in request.tools if "channel" in name or "mail" in name] == [join.tool]
                return join
            if not sent:
                sent.append(mail.mail_send(boss, "The first word", to="gem"))
            return Say("Done.")

        model.script = script
        gemini.turn("/delivery-channel create work gem")
        assert "about delivery channels: create work gem" in model.requests[0].text
        assert "The first word" in model.requests[-1].prompt
        assert "mcp_delivery_mail_send" in model.requests[-1].tools

        sent.append(mail.mail_send(boss, "The second word", to="gem"))
        model.script = steps(gemini.call("mail_send", to="operator", text="Heard"))
        gemini.turn("Go on", resume=True)
    assert "The second word" in model.requests[-1].prompt
    assert [fate(boss, each) for each in sent] == ["delivered"] * 2
    assert [(each.sender, each.text) for each in mail.claim(boss).messages] == [("gem", "Heard")]
    assert activities(boss) == {"gem": "ended"}


def test_opencode_wakes_the_right_idle_session_in_its_own_mode(user):
    boss = channels.operator(user.repo)
    with ModelServer() as model, socket.socket() as spare:
        opencode = Running(user, "opencode", model)
        careful = "---\nmode: primary\npermission:\n  bash: deny\n---\nTake care.\n"
        user.write({".config/opencode/agents/careful.md": careful}, user.home)
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
        spare.close()
        quiet = dict.fromkeys(("stdin", "stderr"), subprocess.DEVNULL) | {"stdout": subprocess.PIPE}
        argv = ["opencode", "serve", "--port", str(port)]
        with (
            subprocess.Popen(argv, env=opencode.env, cwd=user.repo, **quiet) as server,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False) as api,
        ):
            try:
                next(line for line in server.stdout if b"listening" in line)
                ann, bob = (api.post("/session", json={"title": "t"}).json()["id"] for _ in range(2))

                def type_in(session, text, **more):
                    body = {"parts": [{"type": "text", "text": text}], **more}
                    api.post(f"/session/{session}/message", json=body).raise_for_status()

                scripts = {
                    "Be ann": steps(opencode.call("channel_join", channel="work", role="ann", create=True)),
                    "Be bob": steps(opencode.call("channel_join", channel="work", role="bob")),
                    "Hand on": steps(
                        Call("task", {"description": "d", "prompt": "Help", "subagent_type": "general"})
                    ),
                    "Help": steps(opencode.call("mail_send", to="ann", text="From a helper")),
                }
                model.script = lambda request: next(
                    (each for words, each in scripts.items() if words in request.prompt), steps()
                )(request)
                type_in(ann, "Be ann", agent="careful")
                type_in(bob, "Be bob")
                eventually(
                    lambda: activities(boss) == {"ann": "idle", "bob": "idle"}, lambda: activities(boss)
                )

                type_in(bob, "Hand on")
                woken = model.wait_for(lambda request: "From a helper" in request.prompt, 40)
                assert "from the agent bob" in woken.prompt
                assert "Be ann" in woken.text
                assert "bash" not in woken.tools
                eventually(lambda: mail.mail_history(boss, 1)[0].to[0].state == "delivered")
                eventually(lambda: set(activities(boss).values()) == {"idle"})
            finally:
                server.kill()
    eventually(lambda: activities(boss) == {"ann": "ended", "bob": "ended"}, lambda: activities(boss))
