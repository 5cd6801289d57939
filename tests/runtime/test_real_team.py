"""A team of all four real agent CLIs, against the scripted model."""

import re
from contextlib import ExitStack

import pytest

from tests.support import real_agents
from tests.support.model_server import Mcp, ModelServer, Say, Shell, Write, steps

pytestmark = [pytest.mark.agents, pytest.mark.slow]

DRIVERS = {
    "claw-master": "codex",
    "backend-agent": "claudecode",
    "frontend-agent": "opencode",
    "review-agent": "gemini-cli",
}
PAGE, API = 1, 2


def delegate(role, title):
    return Mcp("delegate", {"role": role, "title": title, "description": "Do it.", "criteria": ["It works."]})


def submit(item):
    return Mcp("board_submit", {"item": item, "summary": "Made it.", "evidence": ["I ran it."]})


def master(request):
    if "approved by review-agent" in request.prompt:
        return Say("We built the login.")
    plan = (
        Shell("echo mine > master.txt"),
        delegate("frontend-agent", "Page"),
        delegate("backend-agent", "API"),
    )
    return steps(*plan)(request)


def frontend(request):
    if path := re.search(r"The path is (/\w+)", request.prompt):
        return steps(Write("page.txt", f"{path[1]}\n"), submit(PAGE))(request)
    return steps(Mcp("mail_send", {"to": "backend-agent", "text": "Which path do I call?"}))(request)


def backend(request):
    if "Spell it right." in request.prompt:
        return steps(Shell("echo session > api.txt"), submit(API))(request)
    if "Which path do I call?" in request.prompt:
        answer = Mcp("mail_send", {"to": "frontend-agent", "text": "The path is /session"})
        return steps(Shell("echo sesion > api.txt"), answer, submit(API))(request)
    return Say("I wait for the page's needs.")


def reviewer(request):
    verdicts = []
    for item, revision in re.findall(r"## To review.*item (\d+), revision (\d+)", request.prompt):
        wrong = int(item) == API and "+sesion" in request.prompt
        verdict = {"approve": not wrong, "findings": "Spell it right." if wrong else "I read it."}
        verdicts.append(Mcp("board_review", {"item": int(item), "revision": int(revision), **verdict}))
    return steps(*verdicts)(request)


@pytest.mark.timeout(400)
def test_four_agents_delegate_talk_and_review_their_way_to_one_pull_request(user):
    with ExitStack() as stack:
        scripts = zip(DRIVERS.values(), (master, backend, frontend, reviewer), strict=True)
        models = {driver: stack.enter_context(ModelServer(script)) for driver, script in scripts}
        for driver, model in models.items():
            user.env |= real_agents.configure(driver, user.home, model.url).env
            user.configure(**{f"driver_{driver.replace('-', '_')}_enabled": True})
        tables = [f'[roles.{role}]\ndriver = "{driver}"\n' for role, driver in DRIVERS.items()]
        tables += [f"[servers.{name}]\nenabled = false\n" for name in ("context7", "tavily", "playwright")]
        user.write({".openclaw/team.toml": "".join(tables)}, user.home)
        user.configure(check_command="test -e page.txt && test -e api.txt")

        user.spawn("--team", prompt="Build login: page and API")
        task = user.until("ready_to_merge", seconds=300)

    assert (task["driver"], task["attempt_count"]) == ("codex", 1)
    assert user.files("swarm/t") == ["README.md", "api.txt", "page.txt"]
    assert (user.file("swarm/t", "page.txt"), user.file("swarm/t", "api.txt")) == ("/session", "session")
    (pull,) = user.sql("SELECT body FROM local_pulls")
    assert "We built the login." in pull["body"]
    assert "Read-only file system" in models["codex"].requests[1].results[0]
    assert "echo sesion" in models["claudecode"].requests[-1].text, "sent back to the same conversation"
    board = user.json("board", "list", "--channel", "t")
    assert [item["approved_by"] for item in board] == ["review-agent"] * 2
