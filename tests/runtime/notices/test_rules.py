"""Who is told, and of what."""

from dataclasses import replace

import pytest

from delivery.core import requests, results
from delivery.core.decision import Decision
from delivery.core.states import State, Trigger
from delivery.core.task import Action, Failure, Hold, Task, Work
from delivery.operations import orders
from delivery.operations.notices import spawn_notes
from delivery.runtime.notices import events, registry
from delivery.runtime.notices.sender import Source
from delivery.runtime.notices.session_keys import Chat, chat_of
from delivery.runtime.settings import Settings

PROJECT = Settings(notify_enabled=True, notify_target="team", notify_account="bot")
OPEN = Task("t", "codex", status=State.PR_CREATED, head="c1", run=1)
READY = replace(OPEN, status=State.READY, needs_person=True)


@pytest.mark.parametrize(
    ("key", "chat"),
    [
        ("telegram:direct:5", Chat("telegram", "5")),
        ("telegram:work:direct:5:thread:5:9", Chat("telegram", "5", "work", "9")),
        ("discord:direct:5", Chat("discord", "user:5")),
        ("discord:channel:5:thread:6", Chat("discord", "channel:6")),
        ("slack:channel:c0123abcd:thread:1.2", Chat("slack", "channel:C0123ABCD", "", "1.2")),
        ("whatsapp:group:1-2@g.us:thread:whatsapp-account-b", Chat("whatsapp", "1-2@g.us", "b")),
        ("main", None),
        ("direct:5", None),
        ("subagent:5", None),
        ("telegram:direct:alias", None),
        ("slack:direct:dana", None),
        ("matrix:channel:!room:example.org", None),
    ],
)
def test_a_session_key_gives_a_route_only_beyond_doubt(key, chat):
    assert chat_of(f"agent:main:{key}") == chat


@pytest.mark.parametrize(
    ("source", "settings", "chat"),
    [
        (Source("agent:a:telegram:direct:5", "Slack", "own"), PROJECT, Chat("slack", "own")),
        (Source("agent:a:telegram:direct:5"), PROJECT, Chat("telegram", "5")),
        (Source("agent:a:main", "slack", None, "other"), PROJECT, Chat("discord", "team", "bot")),
        (Source(notify_target="own"), Settings(), Chat("discord", "own")),
        (Source(notify_target="own"), Settings(notify_enabled=False), None),
        (
            Source("agent:a:telegram:direct:5"),
            Settings(notify_target="team", notify_urls=("json://x",)),
            None,
        ),
        (Source(), replace(PROJECT, notify_provider=("none",)), None),
    ],
)
def test_the_route_is_the_tasks_then_the_sessions_then_the_projects(source, settings, chat):
    assert [Chat(**route.address) for _, route in registry.routes(source, settings)] == [chat] * bool(chat)


def test_spawn_says_why_nobody_may_hear_back(user):
    user.configure(allowed_paths=user.folder)
    notes = user.run("spawn", "x", "--source-session-key", "agent:main:main", "--driver", "scripted").stderr
    assert "Notifications are off" in notes
    assert "agent:main:main holds no route" in notes
    holds, missing = spawn_notes(orders.Route("agent:main:main"), PROJECT, {"PATH": ""})
    assert holds.endswith("holds no route; notices go to discord team.")
    assert "openclaw is not on PATH" in missing


def news(before, decision, **settings):
    return list(events.news(before, decision, Settings(**settings)))


def test_a_failure_is_news_only_when_allowed_even_if_the_retry_has_begun():
    decision = Decision(OPEN)
    decision.fail(Trigger.RED, Failure("ci_failed", "Red."), Work())
    decision.move(Trigger.START, "Again.")
    assert news(OPEN, decision) == news(OPEN, decision, notify_events=("ci_failed",)) == []
    assert news(OPEN, decision, notify_allow_failure_events=True) == ["ci_failed"]


def test_a_person_is_called_when_needed_and_not_for_what_they_did_themselves():
    assert news(OPEN, Decision(READY)) == ["ready_to_merge"]
    assert news(OPEN, Decision(READY), notify_on_ready=False) == news(READY, Decision(READY)) == []
    assert news(OPEN, requests.kill(OPEN)) == []
    assert news(OPEN, requests.take_over(replace(OPEN, attempt_count=1))) == []
    running = replace(OPEN, status=State.RUNNING, pending=(Action.PUBLISH,))
    refused = results.refused(running, "No.")
    assert news(running, refused, notify_allow_failure_events=True) == ["needs_person"]
    assert news(READY, Decision(replace(READY, merge_refused="c1"))) == ["needs_person"]
    asked = replace(OPEN, status=State.FAILED, hold=Hold.QUESTION, needs_person=True)
    assert events.standing(asked) != events.standing(replace(asked, run=2))
