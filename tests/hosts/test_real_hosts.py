"""Each real agent CLI finds what `delivery install` gave it: the skills, and a server that it can call."""

import subprocess

import pytest

from tests.support import real_agents
from tests.support.model_server import Call, ModelServer, steps

pytestmark = [pytest.mark.slow, pytest.mark.agents]

# The driver, how to run one turn, and the host's name for the tool. Codex does not wait for a server that
# is slow to start, unless it is required.
HOSTS = {
    "claude": ("claudecode", "claude -p --allowedTools mcp__delivery", "mcp__delivery__delivery_status"),
    "codex": (
        "codex",
        "codex exec -c mcp_servers.delivery.required=true -",
        "mcp__delivery__delivery_status",
    ),
    "opencode": ("opencode", "opencode run --title t", "delivery_delivery_status"),
    "gemini": ("gemini-cli", "gemini --skip-trust --approval-mode yolo", "mcp_delivery_delivery_status"),
}


@pytest.mark.parametrize("host", HOSTS)
def test_a_host_offers_the_skills_and_calls_a_tool(user, host):
    driver, command, tool = HOSTS[host]
    user.configure(allowed_paths=user.repo)
    user.env["GITEA_TOKEN"] = "dummy-0123456789"
    arguments = {"task_id": user.env["GITEA_TOKEN"]}
    call = (
        Call("exec", f"text(await tools.{tool}({arguments}))") if host == "codex" else Call(tool, arguments)
    )
    with ModelServer(steps(call)) as model:
        env = user.env | real_agents.configure(driver, user.home, model.url).env | {"PWD": str(user.repo)}
        user.run("install", host, env=env)
        done = subprocess.run(
            command.split(), env=env, cwd=user.repo, input="Go", capture_output=True, text=True, timeout=150
        )
    assert done.returncode == 0, done.stdout + done.stderr
    last = model.requests[-1]
    # Only a server that was given the token knows to mask it.
    assert "There is no task '***' here" in last.results[0]
    for skill, description in {"delivery": "Hand a coding task", "coding": "Have a coding agent"}.items():
        assert (f"{skill}/SKILL.md" if host == "codex" else description) in str(last.body)
    user.run("install", host, "--check", env=env)
