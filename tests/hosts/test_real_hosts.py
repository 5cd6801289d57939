"""Each real agent CLI finds what `delivery install` gave it: the skills, and a server that it can call."""

import pytest

from tests.support.linked import HOSTS, Running
from tests.support.model_server import ModelServer, steps

pytestmark = [pytest.mark.slow, pytest.mark.agents]


@pytest.mark.parametrize("host", HOSTS)
def test_a_host_offers_the_skills_and_calls_a_tool(user, host):
    user.configure(allowed_paths=user.repo)
    user.env["GITEA_TOKEN"] = "dummy-0123456789"
    with ModelServer() as model:
        agent = Running(user, host, model)
        model.script = steps(agent.call("delivery_status", task_id=user.env["GITEA_TOKEN"]))
        agent.turn("Go")
    last = model.requests[-1]
    # Only a server that was given the token knows to mask it.
    assert "There is no task '***' here" in last.results[0]
    for skill, description in {"delivery": "Hand a coding task", "coding": "Have a coding agent"}.items():
        assert (f"{skill}/SKILL.md" if host == "codex" else description) in str(last.body)
    user.run("install", host, "--check", env=agent.env)
