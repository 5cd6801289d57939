"""Who a linked member is and what becomes of its mail, with the hosts' events played by hand."""

import io
import json
import shutil
import subprocess
import sys

import pytest

from delivery.hosts import sessions
from delivery.hosts.sessions import Session
from delivery.operations import channels, hooks, linking, mail, templates
from delivery.operations.tools.linked import Connection
from delivery.operations.tools.tool import Caller
from tests.support.crew import refused
from tests.support.user import COMMAND


class Host:
    """One session, with a server process of its own."""

    def __init__(self, folder, session=None, client=""):
        self.connection = Connection(folder)
        groups = self.connection.tools(lambda: session or self.connection.session(client))
        self.tools = {tool.name: tool for tools in groups.values() for tool in tools}

    def __call__(self, tool, **arguments):
        return self.tools[tool].call(arguments, Caller(print))


@pytest.fixture
def hook(monkeypatch, capsys):
    def fire(event, session="one", **more):
        given = json.dumps({"hook_event_name": event, "session_id": session, **more})
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
        hooks.handle("claude", "1")
        return capsys.readouterr().out

    return fire


def test_pushed_mail_is_delivered_only_once_the_model_has_run(crew, hook):
    Host(crew.repo, Session("claude", "one", True))("channel_join", channel="work", role="ann", create=True)
    sent = mail.mail_send(crew.boss, "Hello", to="ann").id

    def state():
        return crew.fates(sent)["ann"], channels.channel_status(crew.boss).members[0].activity

    assert hook("UserPromptSubmit", "a stranger") == ""
    assert "Hello" in hook("UserPromptSubmit", prompt="Go")
    assert state() == ("in_flight", "working")
    assert hook("Notification") == ""  # the user interrupted it
    assert state() == ("queued", "idle")

    assert "You may have seen this one" in hook("UserPromptSubmit", prompt="Go")
    hook("SessionEnd", reason="clear")
    assert state() == ("queued", "ended")
    assert "You are ann" in hook("SessionStart", "two", source="clear")
    assert hook("SessionStart", "three", source="clear") == ""
    assert json.loads(hook("Stop", "two"))["decision"] == "block"
    assert hook("Stop", "two") == ""
    assert state() == ("delivered", "idle")

    channels.channel_kick(crew.boss, "ann")
    assert hook("Stop", "two") == ""
    assert not sessions.link_of("claude", "two")
    crew.boss.database.rename(crew.repo / "kept.db")
    crew.boss.database.write_text("damaged")
    assert list(json.loads(hook("UserPromptSubmit", "one"))) == ["systemMessage"]


def test_identity_and_the_folder_come_from_the_connection(crew, tmp_path, monkeypatch):
    first, second = Host(crew.repo, client="cursor"), Host(crew.repo, client="cursor")
    assert not second.connection.wants_all("cursor")
    first("channel_join", channel="work", role="ann", create=True)
    assert second.connection.wants_all("cursor")
    with refused("in no channel"):
        second("mail_receive")
    with refused("is taken"):
        second("channel_join", channel="work", role="ann")
    with refused("already ann"):
        first("channel_join", channel="work", role="bob")
    with refused("not an argument"):
        second.connection.session("opencode", ticket="made-up")

    first.connection.close()  # its host names no sessions, so a restart may take its place
    mail.mail_send(crew.boss, "While you were away", to="ann")
    second("channel_join", channel="work", role="ann")
    assert "While you were away" in second("mail_receive")

    monkeypatch.setenv("DELIVERY_PIN", channels.add_member(crew.boss, "work", channels.Profile("pia")).pin)
    assert json.loads(Host(crew.repo)("channel_status"))["you"] == "pia"

    other = shutil.copytree(crew.repo / ".git", tmp_path / "other/.git").parent
    for host, folder in ((Host(other), crew.repo), (Host(crew.repo, client="openclaw-mcp"), None)):
        with refused("allowed_paths"):
            host("channel_join", channel="work", role="eve", folder=folder)


def test_a_template_keeps_a_place_and_a_prompt_for_each_role(crew):
    seats = {"ui": {"role": "frontend-agent", "prompt": "Make it <blue>."}, "review-agent": {}}
    templates.save(
        crew.repo, "web", {"roles": seats, "max_minutes": 1.5, "max_messages": 9, "max_cost_usd": 2}
    )
    assert "max_cost_usd" in linking.invite(crew.repo, "web").notes[0]
    made = channels.channel_status(crew.boss)
    assert (made.limits.max_minutes, made.limits.max_messages) == (2, 9)
    assert {each.activity for each in made.members} == {"not joined yet"}

    one, two = (Host(crew.repo, Session("codex", name)) for name in ("one", "two"))
    assert one("channel_join", channel="web", role="UI").endswith("Make it <blue>.")
    assert one("mail_receive") == "No new mail."
    with refused("is taken"):
        two("channel_join", channel="web", role="ui")
    one("channel_leave")
    with refused("has been ui"):
        one("channel_join", channel="web", role="review-agent")
    with refused("exists already"):
        linking.invite(crew.repo, "web")
    assert "You are review-agent" in two("channel_join", channel="web", role="review-agent")


@pytest.mark.parametrize(
    ("words", "given", "managed", "said"),
    [
        ("hook claude 1", {"hook_event_name": "Stop", "session_id": "s"}, "", ""),
        ("hook claude 1", {"hook_event_name": "PreToolUse", "session_id": "s"}, "t", ""),
        (
            "mcp",
            {"id": 1, "method": "tools/list"},
            "t",
            '{"jsonrpc": "2.0", "id": 1, "result": {"tools": []}}\n',
        ),
    ],
)
def test_with_nothing_to_do_nothing_is_loaded_or_written(tmp_path, words, given, managed, said):
    env = {"HOME": str(tmp_path), "DELIVERY_TASK_ID": managed, "PYTHONPROFILEIMPORTTIME": "1"}
    argv = [COMMAND, *words.split()]
    done = subprocess.run(argv, env=env, input=json.dumps(given), capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "delivery.cli.main" in loaded
    assert not loaded & {"typer", "sqlite3", "pydantic", "mcp", "subprocess"}
    assert (done.stdout, [*tmp_path.iterdir()]) == (said, [])
