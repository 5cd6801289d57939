"""The installed command, its bridge and the real slack-sdk, against a Socket Mode server on loopback."""

import json
import re

import pytest

from tests.support.chat.slack import BOT, TOKENS, Slack
from tests.support.forges.fixtures import on
from tests.support.user import eventually

pytestmark = pytest.mark.slow

MEMBER, STRANGER, ROOM = "U0MEMBER1", "U0OTHER99", "C0ROOM001"


@pytest.fixture
def slack(host):
    with Slack(host) as server:
        server.log_in()
        host.run("slack", "allow", MEMBER)
        host.run("slack", "receive-on", env=TOKENS)
        server.connections(1)
        yield server


def command(member, text, trigger, channel=ROOM):
    return {
        "command": "/delivery",
        "text": text,
        "user_id": member,
        "channel_id": channel,
        "trigger_id": trigger,
    }


def test_a_thread_is_a_conversation_and_a_stranger_gets_nothing_run(host, slack):
    slack.gets(STRANGER, "Write")
    slack.gets(STRANGER, f"<@{BOT}> Write", ROOM)
    slack.deliver("slash_commands", command(STRANGER, "Write", "t0"))
    slack.gets(MEMBER, "Write, said to the room", ROOM)
    slack.gets(MEMBER, "Write, in a thread of others", ROOM, thread_ts="1.1")

    typed = f"<@{BOT}> <!here> <#C1|dev> <tel:5550123|555-0123> "
    typed += "Look at <http://setup.py|setup.py> &amp;&amp; &lt;é 中文&gt; &amp;lt;"
    first = slack.gets(MEMBER, typed, ROOM)
    slack.event(first | {"type": "app_mention"})
    slack.event(first)
    thread = (ROOM, first["ts"])
    slack.hears("Started.", to=thread)
    answer = slack.hears("Finished.", "&lt;!channel&gt;", to=thread)
    assert (
        "@here #dev 555-0123 Look at setup.py && <é 中文> &lt;\n\n[Sent through the Slack account work, by U0MEMBER1"
        in host.heard()[0]
    )
    slack.gets(BOT, answer, ROOM, thread_ts=first["ts"], bot_id="B1")
    slack.gets(STRANGER, "Write", ROOM, thread_ts=first["ts"])
    slack.gets(MEMBER, f"<@{STRANGER}> Write", ROOM, thread_ts=first["ts"])

    slack.close()
    slack.connections(2)
    slack.event(first)
    slack.gets(MEMBER, "Hang", ROOM, thread_ts=first["ts"])
    slack.hears("Started.", to=thread)
    host.reached("hanging")
    assert "setup.py" in host.heard()[1]
    host.configure(sandbox_allow_read=host.home)
    (host.notes / "secret-path").write_text(str(host.home / ".openclaw/delivery/chat/slack-work/tokens.json"))
    direct = slack.gets(MEMBER, "Pry")
    slack.hears("Queued", to=("D0DIRECT1", direct["ts"]))
    slack.gets(MEMBER, "stop", ROOM, thread_ts=first["ts"])
    slack.hears("Stopping.", to=thread)
    slack.hears("Stopped.", to=thread)
    slack.hears("Started.", to=("D0DIRECT1", direct["ts"]))
    assert not re.search("api_url|SLACK_", slack.hears("Finished.", "tokens.json"))
    assert "setup.py" not in host.heard()[2]

    host.configure(allowed_paths="")
    for text in ("Write", "!delivery Write"):
        slack.gets(MEMBER, text)
        slack.hears("allowed_paths is empty")
    host.run(
        "notify", "--test", "--notify-channel", "delivery-slack", "--notify-target", f"{ROOM}/{first['ts']}"
    )
    slack.hears("This is a test", to=thread)
    host.run("slack", "revoke", MEMBER)
    slack.gets(MEMBER, "help")
    slack.sockets[-1].send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))
    slack.connections(3)
    slack.revoked = True
    slack.close()
    eventually(lambda: "logged out" in slack.story() or "token_revoked" in slack.story())
    assert "is logged out (Slack answers token_revoked)" in host.run("slack", "status").stdout
    assert (len(slack.posts), len(host.heard())) == (slack.read, 3)


@on("gitlab")
def test_a_task_is_started_answered_and_finished_from_the_chat(repository, host, slack):
    host.configure(ci_grace_seconds=0, auto_monitor=True, poll_seconds=1)
    refused = slack.deliver("slash_commands", command(MEMBER, "Paint it", "t0", "C0CLOSED1"))
    assert "Invite the app" in refused["payload"]["text"]
    for _ in range(2):
        slack.deliver("slash_commands", command(MEMBER, "Paint it", "t1"))
    slack.hears("/delivery Paint it", to=(ROOM, None))
    thread = slack.posts[0]["ts"]
    task = re.search(r"task (\S+)\.", slack.hears("Started task", to=(ROOM, thread)))[1]
    slack.hears(f"Task {task} needs input: Which colour?")
    assert host.task(task)["source_session_key"] == f"slack:work:{MEMBER}"

    slack.gets(MEMBER, "redirect 0a0a Use red", ROOM, thread_ts=thread)
    slack.hears("There is no task 0a0a. Send status")
    slack.gets(MEMBER, "Use blue", ROOM, thread_ts=thread)
    slack.hears("Passed on")
    ready = slack.hears(f"Task {task} is ready to merge: http", to=(ROOM, thread))
    assert ready.endswith(host.task(task)["pr_url"])
    assert host.file(host.task(task)["head_commit"], "colour.txt") == "blue"
    slack.gets(MEMBER, f"<@{BOT}>: status", ROOM, thread_ts=thread)
    slack.hears(ready)
    slack.gets(MEMBER, f"Kill `{task[-4:]}`.", ROOM, thread_ts=thread)
    slack.hears("Killed")
    assert host.task(task)["status"] == "abandoned"


def test_a_notice_starts_the_bridge_of_an_account_that_does_not_receive(host):
    with Slack(host) as slack:
        wrong = slack.log_in(env=TOKENS | {"SLACK_APP_TOKEN": "xapp-wrong"}, code=1).stderr
        assert "Slack refuses the app-level token: invalid_auth" in wrong
        assert not list(host.home.rglob("tokens.json"))
        slack.log_in()
        host.deliver("--notify-channel", "delivery-slack", "--notify-target", ROOM, prompt="Write")
        slack.hears("[swarm] Task `t`", "ready to merge", to=(ROOM, None))
        eventually(lambda: host.sql("SELECT state FROM notices") == [{"state": "sent"}])


def test_a_connection_that_is_cut_in_silence_comes_back(slack):
    slack.cut()
    slack.connections(2)
    slack.gets(MEMBER, "help")
    slack.hears("!delivery TEXT", "!plan TEXT")
    slack.event({"type": "tokens_revoked", "tokens": {"bot": [BOT]}})
    assert slack.user.json("slack", "status")[0]["state"] == "logged out"
    assert "delivery slack login work" in slack.user.run("doctor", code=None).stdout
    slack.log_in()
    slack.connections(3)


def test_plan_mode_the_time_limit_retry_and_the_emergency_stop_apply_to_a_chat(host, slack):
    def ask(text, *answers):
        slack.gets(MEMBER, text)
        return [slack.hears(each) for each in answers]

    ask("!plan Write", "Started.", "Finished.")
    host.run("slack", "receive-on", "--mode", "plan")
    ask("!coding Write", "Started.", "Finished.")
    assert not (host.repo / "made.txt").exists()
    ask("undo", "may not change files")
    ask("Hang", "Started.")
    ask("stop", "Stopping.", "Stopped.")
    host.configure(max_timeout_seconds=1)
    ask("Hang", "Started.", "Time ran out after 1 s")

    host.spawn(prompt="Paint it")
    host.run("kill", "t")
    ask("status t", "Task t stopped")
    ask("retry t Use blue", "Started task t", "Task t is ready to merge: swarm/t")
    host.run("merge", "t")
    slack.hears("Task t was merged")

    host.run("stop")
    with host.start("slack", "start", "--foreground") as service:
        slack.connections(2)
        ask("Look", "is stopped")
        host.run("slack", "remove", "work")
        assert service.wait() == 0
    assert not list(host.home.rglob("tokens.json"))
