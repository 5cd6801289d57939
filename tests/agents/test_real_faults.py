"""Failures that are not the agent's are told apart, and soon."""

import json
import time

import pytest

from delivery.agents.events import Fault, Result
from tests.agents.rig import Rig
from tests.support.model_server import BadKey, HttpError, Say, Shell, UnknownModel, UsageLimit, steps

pytestmark = [pytest.mark.agents, pytest.mark.slow]


def with_default_retries(rig: Rig) -> None:
    rig.env.pop("CLAUDE_CODE_MAX_RETRIES", None)
    for file in (rig.home / ".codex/config.toml", rig.home / ".gemini/settings.json"):
        if file.exists():
            text = file.read_text().replace('"maxAttempts": 1, ', "")
            file.write_text("".join(line for line in text.splitlines(True) if "_max_retries" not in line))


def test_a_rejected_key_is_told_without_waiting_for_the_retries(rig: Rig) -> None:
    with_default_retries(rig)
    rig.server.script = steps(BadKey())

    assert rig.run(rig.turn()).error.fault is Fault.LOGIN
    assert len(rig.server.requests) <= 5


# OpenCode sends its request without a key, and so meets the rejection above.
@pytest.mark.parametrize("name", ["codex", "claudecode", "gemini-cli"])
def test_a_missing_login_is_told_before_any_request(rig: Rig) -> None:
    rig.env = {name: value for name, value in rig.env.items() if not name.endswith("_API_KEY")}

    assert rig.run(rig.turn()).error.fault is Fault.LOGIN
    assert rig.server.requests == []


def test_a_model_that_the_api_lacks_is_a_model_fault(rig: Rig) -> None:
    with_default_retries(rig)
    rig.server.script = steps(UnknownModel())

    assert rig.run(rig.turn()).error.fault is Fault.MODEL
    assert len(rig.server.requests) <= 6  # Claude Code tries its older models first


@pytest.mark.parametrize("name", ["opencode"])
def test_a_model_that_opencode_itself_lacks_is_named(rig: Rig) -> None:
    error = rig.run(rig.turn(model="scripted/absent")).error

    assert error.fault is Fault.MODEL
    assert "scripted/absent" in error.message


def test_a_usage_limit_is_told_at_once(rig: Rig, name: str) -> None:
    with_default_retries(rig)
    rig.server.script = steps(UsageLimit(resets_in=7200))

    error = rig.run(rig.turn()).error

    assert error.fault is Fault.USAGE_LIMIT
    assert len(rig.server.requests) == 1
    assert error.resets_at == (pytest.approx(time.time() + 7200, abs=90) if name == "codex" else None)


@pytest.mark.parametrize("name", ["claudecode"])
def test_a_claude_subscriptions_limit_names_its_reset(rig: Rig) -> None:
    del rig.env["ANTHROPIC_API_KEY"]
    login = {"accessToken": "dummy-access", "expiresAt": (time.time() + 9999) * 1000 // 1}
    login |= {"refreshToken": "dummy-refresh", "scopes": ["user:inference"], "subscriptionType": "max"}
    (rig.home / ".claude").mkdir()
    (rig.home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    rig.server.script = steps(UsageLimit(resets_in=7200))

    error = rig.run(rig.turn()).error

    assert rig.server.requests[0].key == "dummy-access"
    assert error.fault is Fault.USAGE_LIMIT
    assert error.resets_at == pytest.approx(time.time() + 7200, abs=60)


def test_an_outage_is_told_once_the_cli_gives_up(rig: Rig) -> None:
    rig.server.script = steps(HttpError(503))

    assert rig.run(rig.turn()).error.fault is Fault.OUTAGE


def test_neither_a_passing_error_nor_talk_of_errors_ends_a_turn(rig: Rig) -> None:
    with_default_retries(rig)
    talk = "Not logged in: invalid API key, status 401. You have hit your usage limit. Model not found."
    script = steps(Shell(f"echo '{talk}' >&2; exit 1"), Say(talk))
    rig.server.script = lambda request: HttpError(500) if len(rig.server.requests) == 1 else script(request)

    assert rig.run(rig.turn()).ending == Result(talk)
