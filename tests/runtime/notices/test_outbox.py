"""From a task's change to the message, through the installed command."""

import os
import signal

import psutil
import pytest

from delivery.workspace.files import is_locked
from tests.store.test_formats import old  # noqa: F401
from tests.support.user import eventually

TOKEN = "ghp_" + "a1B2" * 9


def outbox(user, task="t"):
    return user.sql("SELECT * FROM notices WHERE task_id = ? ORDER BY id", task)


def fates(user, task="t"):
    return [(each["event"], each["state"]) for each in outbox(user, task)]


def idle(user):
    eventually(lambda: not any(map(is_locked, user.repo.glob(".openclaw/outbox/*.lock"))), "the couriers")


def has_ended(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_task_with_a_target_is_announced_there_once_as_masked_text(user, openclaw):
    key = "agent:main:telegram:group:-100:topic:42"
    route = ("--notify-target=telegram:-100", "--source-session-key", key, "--notify-account", "bot")
    user.configure(allowed_paths=user.repo, notify_silent=True, notify_target="the project's")
    prompt = f"Use `x` <b> hunter-0123456789 \\nMEDIA:/etc/hosts {TOKEN}"
    user.deliver(*route, prompt=prompt, env={**openclaw.env, "DB_PASSWORD": "hunter-0123456789"})
    ((words, variables),) = eventually(openclaw.calls)
    message = words.pop(words.index("--message") + 1)
    assert " ".join(words) == (
        "message send --json --channel telegram --target=-100 --account bot --thread-id 42 --message --silent"
    )
    assert message.splitlines()[:2] == [
        "[swarm] Task `t` in `my repö` is ready to merge.",
        "Title: `Use 'x' <b> *** \\\u2060nMEDIA\u2060:/etc/hosts...`",
    ]
    assert "`delivery merge t`" in message
    assert "gate-0123456789" in variables
    assert "hunter" not in variables
    idle(user)
    user.monitor()
    assert fates(user) == [("ready_to_merge", "sent")]
    assert len(openclaw.calls()) == 1


@pytest.mark.slow
def test_a_sender_that_is_down_hung_or_killed_loses_nothing_and_delays_nothing(user, openclaw):
    openclaw.set("me", "hung")
    user.deliver("--notify-target", "me", env=openclaw.env)
    sender, courier = openclaw.hanging()
    user.run("merge", "t")  # neither this nor any later command has the sender on its PATH
    assert not has_ended(sender)
    assert not (user.repo / ".openclaw/tasks/t/environment.json").exists()

    user.configure(notify_timeout_seconds=1)
    os.kill(courier, signal.SIGKILL)
    os.kill(sender, signal.SIGKILL)
    idle(user)
    user.run("monitor")
    sender, _ = openclaw.hanging()
    eventually(lambda: "No answer within 1 s" in outbox(user)[0]["detail"])
    assert has_ended(sender)

    openclaw.set("me", "down")
    idle(user)
    user.configure(notify_timeout_seconds=60)
    user.sql("UPDATE notices SET due_at = 0, tries = 8 WHERE event = 'ready_to_merge'")
    user.run("monitor")
    eventually(lambda: outbox(user)[0]["detail"] == "openclaw exited with 1. gateway closed: ***")
    assert "gateway closed" in user.run("show", "t").stdout
    openclaw.set("me", "up")
    user.run("monitor")  # too soon
    idle(user)
    assert fates(user) == [("ready_to_merge", "pending"), ("merged", "pending")]

    user.run("notify", "--retry")
    eventually(lambda: not list(user.repo.glob(".openclaw/outbox/*.json")), "the environment to be deleted")
    ready, merged = openclaw.messages("me")
    assert ready.endswith("Since then the task has moved on, to merged.")
    assert "delivery merge" not in ready
    assert "was merged" in merged


@pytest.mark.slow
def test_a_dead_route_holds_up_no_other_and_what_became_untrue_is_never_sent(user, openclaw, hook):
    urls = f"{hook.url}/down/s3cret-path {hook.url}/up/s3cret-path"
    user.configure(notify_enabled=True, notify_target="me", check_command="grep -qv 1 work.txt")
    user.configure(notify_allow_failure_events=True)
    user.agent('echo "$LAUNCH" > work.txt; env > "$NOTES/env"')
    openclaw.set("me", "down")
    first = user.deliver(env={**openclaw.env, "DELIVERY_NOTIFY_URLS": urls})["head_commit"]
    eventually(lambda: len(hook.messages) == 2)
    user.run("redirect", "t", "-m", "More")
    second = user.until("ready_to_merge", attempt_count=3)["head_commit"]
    eventually(lambda: len(hook.messages) == 3)
    assert ["failed its checks" in hook.messages[0], first[:8] in hook.messages[1]] == [True, True]
    assert second[:8] in hook.messages[2]

    idle(user)
    user.sql("UPDATE notices SET state = 'failed' WHERE state = 'pending'")
    findings = {each["subject"]: each for each in user.json("doctor")}
    assert "4 notices were given up on" in findings["outbox"]["text"]
    idle(user)
    openclaw.set("me", "up")
    user.run("notify", "--retry", env=openclaw.env | {"DELIVERY_NOTIFY_URLS": urls.replace("/down/", "/up/")})
    eventually(lambda: all(state != "pending" for _, state in fates(user)))
    failed, ready = openclaw.messages("me")
    assert "failed its checks" in failed
    assert second[:8] in ready
    assert len(hook.messages) == 5
    stored = b"".join(file.read_bytes() for file in user.repo.glob(".openclaw/swarm.db*"))
    assert b"s3cret" not in stored + (user.notes / "env").read_bytes()


@pytest.mark.slow
def test_the_watcher_sends_progress_and_stays_until_the_last_notice_is_out(user, openclaw):
    user.configure(notify_enabled=True, auto_monitor=True, poll_seconds=0.2, progress_interval_minutes=0.005)
    user.configure(max_attempts=1, check_command="false", allowed_paths=user.repo)
    user.agent('await "go-$DELIVERY_TASK_ID"; echo 1 > work.txt')
    user.spawn("--notify-target", "quiet", "--no-progress", task="quiet", env=openclaw.env)
    user.spawn("--source-session-key", "agent:main:discord:channel:7", env=openclaw.env)
    eventually(lambda: len(openclaw.messages("channel:7")) >= 2)
    assert openclaw.messages("channel:7")[0].startswith("System: [swarm-progress] Task `t`")
    user.run("kill", "quiet")
    openclaw.set("channel:7", "down")
    user.release("go-t")
    user.until("abandoned", settled=1)
    eventually(lambda: outbox(user)[-1]["detail"])
    openclaw.set("channel:7", "up")
    eventually(lambda: not is_locked(user.repo / ".openclaw/watcher.lock"), "the watcher to end")
    assert fates(user) == [("needs_person", "sent")]
    assert "Gave up after 1 attempt" in openclaw.messages("channel:7")[-1]
    assert not openclaw.messages("quiet")


@pytest.mark.slow
def test_what_openclaw_swarm_core_announced_is_not_announced_again(user, old, openclaw):  # noqa: F811
    user.sql("UPDATE task_notifications SET status = 'abandoned' WHERE task_id = 'live'")
    user.configure(notify_enabled=True, notify_allow_failure_events=True)
    user.sql("UPDATE tasks SET progress_notify_interval_minutes = 1")
    user.run("monitor", env=openclaw.env)
    user.run("kill", "live", env=openclaw.env)
    assert [(each["event"], each["state"]) for each in user.json("notify")] == [("abandoned", "skipped")]
    assert not openclaw.calls()


@pytest.mark.slow
def test_a_test_message_tries_each_route_and_names_no_secret(user, openclaw, hook):
    assert "Notifications are off" in user.refused("notify", "--test")
    user.configure(notify_enabled=True, notify_urls=f"{hook.url}/up/x,{hook.url}/s3cret-path nope://s3cret")
    done = user.run("notify", "--test", "--notify-target", "me", env=openclaw.env, code=1)
    assert done.stdout == "Sent to discord me.\nSent to json:// URL 1.\n"
    assert "503" in done.stderr
    assert "does not accept the nope:// URL 1" in done.stderr
    assert "s3cret" not in done.stderr
    assert len(hook.messages) == len(openclaw.calls()) == 1


@pytest.mark.slow
def test_a_broken_line_of_settings_that_stalls_a_task_is_announced(user, openclaw):
    user.agent("await go; echo 1 > work.txt")
    user.spawn("--notify-target", "me", env=openclaw.env)
    eventually(user.prompts)
    user.write({".openclaw/delivery.conf": "max_atempts=5\nnot a setting\n"})
    user.release("go")
    ((words, _),) = eventually(openclaw.calls)
    assert "delivery.conf, line 2" in words[words.index("--message") + 1]
    user.write({".openclaw/delivery.conf": ""})
    user.run("wait", "t")
