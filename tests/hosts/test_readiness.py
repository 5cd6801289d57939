"""What `doctor` says of the real agent CLIs, which are pointed at the scripted model."""

import pytest

from tests.support import real_agents
from tests.support.model_server import ModelServer

pytestmark = [pytest.mark.slow, pytest.mark.agents]


def test_installed_reachable_and_logged_in_are_separate_facts(user):
    drivers = list(real_agents.EXECUTABLES)
    user.configure(**{f"driver_{name.replace('-', '_')}_enabled": True for name in drivers})
    with ModelServer() as model:
        with ModelServer() as gone:
            pass
        for name in drivers:
            url = gone.url.replace("//", "//me:hunter2@") if name == "gemini-cli" else model.url
            user.env |= real_agents.configure(name, user.home, url).env
        del user.env["ANTHROPIC_API_KEY"]
        user.run("install", "claude")
        user.run("install", "gemini")
        (user.home / ".gemini/commands/delivery-channel.toml").unlink()
        found = {each["subject"]: each for each in user.json("doctor")}
    assert not model.requests
    assert {name: [*found[name]["facts"].values()] for name in (*drivers, "scripted")} == {
        "codex": [True, True, True],
        "claudecode": [True, True, False],
        "opencode": [True, True, True],
        "gemini-cli": [True, False, True],
        "scripted": [True, None, None],
    }
    assert "claude auth login" in found["claudecode"]["text"]
    assert "hunter2" not in str(found)
    assert found["host claude"]["facts"] == {"wired": True}
    assert "command /delivery-channel. Run `delivery install gemini`" in found["host gemini"]["text"]
    assert "Not wired" in found["host codex"]["text"]
