"""Who is heard and what a message means, in this process, on the real database and with no bridge."""

import os
import re
import sys
import time
from dataclasses import replace
from itertools import count

import pytest

from delivery import extras
from delivery.chat import commands, dispatch, news
from delivery.chat.wording import PHRASES
from delivery.core.errors import DeliveryError
from delivery.core.states import State
from delivery.operations.messaging import (
    accounts,
    admission,
    connection,
    following,
    inbox,
    receiving,
    replies,
    senders,
)
from delivery.operations.messaging.connection import Standing
from delivery.operations.tools.table import TOOLS
from delivery.operations.tools.tool import Caller
from delivery.runtime.messaging import bridges, people
from delivery.runtime.notices.registry import SENDERS, routes
from delivery.runtime.notices.sender import Source
from delivery.runtime.settings import Settings

FRIEND = "+15555550123"
_keys = count()


@pytest.fixture
def account(host, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(host.env))
    monkeypatch.setattr(bridges, "ensure", lambda _: None)
    accounts.add("whatsapp", "work")
    connection.connected(connection.find("whatsapp", "work"), "+15555550100")
    receiving.turn_on("whatsapp", "work", host.repo)
    return connection.find("whatsapp", "work")


@pytest.fixture
def later(monkeypatch):
    now = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: now() + seconds)


def write(account, text, *addresses, at=None):
    addresses = addresses or ("me",)
    admission.hear(
        account, admission.Incoming(str(next(_keys)), addresses[0], addresses, text, at or time.time())
    )


def heard():
    return [each.address for each in senders.listed("whatsapp")]


def answers(account):
    dispatch.move_on(account)
    said = []
    while due := replies.due(account):
        said.append(due[0].text)
        replies.sent(due[0])
    return said


def test_a_code_expires_and_can_be_withdrawn(account, later):
    withdrawn, short, long = (senders.invite("work", minutes).send for minutes in (10, 1, 10))
    senders.withdraw("work", withdrawn)
    later(61)
    write(account, withdrawn, FRIEND)
    write(account, short, FRIEND)
    assert (heard(), answers(account)) == ([], [])
    write(account, f" {long.lower()}.\n", FRIEND)
    assert (heard(), senders.pending("work")) == ([FRIEND], [])
    assert not list(connection.folder(account).glob("*.png"))


def test_guesses_are_limited_for_each_sender_and_for_all_together(account):
    right = senders.invite("work").send
    for _ in range(5):
        write(account, "PAIR 00000000", FRIEND, "7@lid")
    write(account, right, "7@lid")
    write(account, right, FRIEND)
    for number in range(19):
        write(account, "PAIR 00000000", f"{number}0@lid")
    assert (heard(), len(senders.pending("work"))) == ([], 1)
    write(account, "PAIR 00000000", "99@lid")
    write(account, right, "+15555550124")
    assert (heard(), senders.pending("work"), answers(account)) == ([], [], [])


def test_one_revoke_is_enough_for_a_sender_with_two_addresses(account):
    write(account, senders.invite("work").send, "7@lid")
    senders.allow("whatsapp", None, "15555550123@c.us")
    write(account, "help", FRIEND, "7@lid")
    senders.revoke("whatsapp", None, FRIEND)
    write(account, "help", "7@lid")
    assert (heard(), answers(account)) == ([], [])


def test_old_surplus_and_unbound_messages_are_answered_and_not_run(host, account, later):
    sent_at = time.time()
    later(3700)
    write(account, "Write", at=sent_at)
    assert "over an hour old" in "".join(answers(account))
    for _ in range(21):
        write(account, "Write")
    assert [each.verb for each in inbox.unfinished(account)] == [""] * 20 + ["full"]
    moved = receiving.turn_on("whatsapp", "work", host.repo, "another")
    assert moved.replaces == account.conversation
    assert answers(account) == [PHRASES["cancelled"][0]] * 21
    assert b"Write" not in (host.home / ".openclaw/delivery/chat/chat.db").read_bytes()


def test_a_message_whose_worker_died_is_not_run_again(host, account):
    write(account, "Write")
    inbox.queue(inbox.unfinished(account)[0], "prompt", "Write", "a lane")
    with inbox.taking("a lane") as taken:
        assert (taken.message.text, answers(account)) == ("Write", [])
    assert "cut short" in "".join(answers(account) + answers(account))
    assert (inbox.unfinished(account), host.heard()) == ([], [])


def test_a_ban_is_not_hidden_by_the_disconnection_that_follows(account):
    connection.dropped(account, "Banned.", Standing.BLOCKED)
    connection.dropped(account, "The connection dropped.")
    after = connection.find("whatsapp", "work")
    assert (after.standing, after.detail) == (Standing.BLOCKED, "Banned.")


def test_a_notice_takes_our_account_only_by_its_own_channel_and_only_to_a_sender(account):
    assert [name for name, _ in routes(Source(None, "whatsapp", FRIEND), Settings())] == ["openclaw"]
    [(name, route)] = routes(Source(None, "delivery-whatsapp", FRIEND), Settings())
    with pytest.raises(DeliveryError, match="neither allowed nor paired"):
        SENDERS[name].check(route, {})
    senders.allow("whatsapp", "work", FRIEND)
    SENDERS[name].check(route, {})


def test_without_the_extra_the_tools_say_how_to_get_it(account, monkeypatch):
    monkeypatch.setitem(sys.modules, "neonize", None)
    tools = {tool.name: tool for tool in TOOLS if tool.name.startswith("claw_whatsapp_")}
    assert len(tools) == 10
    assert "pip install '.[whatsapp]'" in tools["claw_whatsapp_status"].call({}, Caller(print))
    with pytest.raises(DeliveryError, match=re.escape("pip install '.[whatsapp]'")):
        tools["claw_whatsapp_login"].call({}, Caller(print))


@pytest.mark.parametrize(
    ("has_pip", "command"),
    [
        (True, "`'/a b/python' -m pip install '.[slack]'`"),
        (False, "`uv pip install '.[slack]' --python '/a b/python'`"),
    ],
)
def test_the_command_for_an_extra_names_the_python_that_runs_us(monkeypatch, has_pip, command):
    monkeypatch.setattr(sys, "executable", "/a b/python")
    monkeypatch.setitem(sys.modules, "pip", re if has_pip else None)
    assert command in extras.advice("slack")


def test_bad_names_and_numbers_are_refused(host, account):
    for name in ("", "../up", "Work", "a" * 33):
        with pytest.raises(DeliveryError, match="can't be the name"):
            accounts.add("whatsapp", name)
    for number in ("", "me", "*", "0170 5550123", "555-555-0125", "15555550125", "120363@g.us"):
        with pytest.raises(DeliveryError, match="not a phone number"):
            senders.allow("whatsapp", "work", number)
    with pytest.raises(DeliveryError, match="not the id of an OpenCode session"):
        receiving.turn_on("whatsapp", "work", host.repo, "opencode:../x")
    assert connection.find("whatsapp", "work") == account


@pytest.mark.parametrize(
    "written",
    [
        "+1 (555) 555-0123",
        "001 555.555.0123",
        "\u202a+1\xa0555\u2011555\u20110123\u202c",
        "\uff0b15555550123",
    ],
)
def test_a_number_is_taken_as_an_address_book_writes_it(written):
    assert people.address("whatsapp", written) == FRIEND


def test_commands_are_told_from_prompts():
    def parse(text):
        return commands.parse(text, lambda: ["fix-login-3f9c"])

    assert parse("Status?") == parse("/status") == parse("状态") == ("status", "")
    assert (
        parse("/delivery fix\n  the login")
        == parse("!delivery fix\n  the login")
        == ("delivery", "fix\n  the login")
    )
    assert parse("redirect 3f9c use tabs") == ("redirect", "3f9c use tabs")
    assert parse("kill fix-logn") == ("kill", "fix-logn")
    for text in (
        "kill the old cache",
        "redirect / to /home",
        "/etc/hosts is wrong",
        "stop using tabs",
        "plan a trip",
        "?",
        "/login is broken",
        "/tmp",
        "/status.json is stale",
        "`/status` returns 500",
        "kill dead code",
        "retry 5000 times",
        "merge the two helpers",
        "undo that",
        "status是什么意思",
        "redirect 到首页",
        "状态不对",
    ):
        assert parse(text) == ("prompt", text)


@pytest.mark.parametrize(
    ("meant", "texts"),
    [
        (("stop", ""), ["Stop!", "STOP!!!", "please stop", "stop it now", "*stop*", "停止\uff01"]),
        (("status", ""), ["`status`", "status please", "/delivery status"]),
        (("help", ""), ["Help!", "/delivery help"]),
        (
            ("delivery", "修复"),
            ["/delivery修复", "\uff0fdelivery 修复", "/Delivery\uff1a修复", "`/delivery 修复`"],
        ),
        (("delivery", "retry uploads"), ["/delivery retry uploads"]),
        (("kill", "3f9c"), ["/delivery kill 3f9c"]),
        (("redirect", "3f9c: use tabs"), ["Redirect 3f9c: use tabs"]),
        (("redirect", "3f9d use tabs"), ["redirect 3f9d use tabs"]),
        (("mistyped", "delivery"), ["/delivry fix it", "!deliver fix it"]),
        (("mistyped", "plan"), ["/plna a rewrite"]),
        (("options", ""), ["/delivery --driver codex fix it", "/coding \u2014model big fix it"]),
        (("usage", "kill fix-login-3f9c"), ["stop 3f9c", "/stop 3f9c", "cancel fix-login-3f9c"]),
        (("yours", "fix-login-3f9c"), ["merge 3f9c", "/delivery approve 3f9c"]),
    ],
)
def test_a_command_that_is_typed_a_little_wrong_is_no_prompt(meant, texts):
    assert {text: commands.parse(text, lambda: ["fix-login-3f9c"]) for text in texts} == dict.fromkeys(
        texts, meant
    )


def test_an_id_is_found_whatever_a_phone_puts_around_it():
    known = ["fix-login-3f9c", "v1.2"]
    for text in ("3F9C 用 .env", "`fix-login-3f9c` 用 .env", "Fix-login-3f9c: 用 .env", "3f9c用 .env"):
        assert commands.task_named(text, known) == (known[0], "用 .env")
    assert commands.task_named("\u201cv1.2\u201d.", known) == ("v1.2", "")
    assert commands.task_named("3f9c", [*known, "other-3f9c"]) == ("3f9c", "")


def test_a_mistake_is_answered_at_once_and_nothing_is_queued(account):
    write(account, "/delivry fix it")
    write(account, "/delivery --driver codex fix it")
    mistyped, options = answers(account)
    assert ("Did you mean /delivery?" in mistyped, "no options" in options) == (True, True)
    assert inbox.unfinished(account) == []


@pytest.mark.slow
def test_only_a_message_that_quotes_a_question_is_its_answer(host, account):
    write(account, "Blue")
    [message] = inbox.unfinished(account)
    host.spawn(prompt="Paint it")
    host.until("failed")
    following.follow(message, host.repo, "t")
    following.tell_news(account, news.of_task)
    [question] = replies.due(account)
    assert following.answered_by(message) == ""
    assert following.answered_by(replace(message, quoted=question.text)) == "t"


def test_every_phrase_is_there_in_both_languages():
    for english, chinese in PHRASES.values():
        assert re.findall("{.*?}", english) == re.findall("{.*?}", chinese)
        assert re.search("[一-鿿]", chinese)
    assert {
        f"{state}_state" for state in set(State) - {State.READY, State.MERGED, State.ABANDONED}
    } <= PHRASES.keys()
