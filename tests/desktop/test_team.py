"""A real agent CLI as a team's computer-use-agent, against the scripted model."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from tests.support import real_agents
from tests.support.desktop import HARD, PYTHON, ROLE, TEAM, ended, form, program
from tests.support.model_server import Mcp, ModelServer, Say, steps
from tests.support.user import eventually

pytestmark = [pytest.mark.agents, pytest.mark.slow]

OTHERS = r"""
case $DELIVERY_TASK_ID in
*.frontend-agent) echo 'form { color: red }' > form.css
  tool board_submit '{"item": 1, "summary": "Made it.", "evidence": ["I ran it."]}';;
*.review-agent) revision=$(sed -n 's/^## To review.*item 1, revision \([0-9]*\).*/\1/p' "$PROMPT")
  tool board_review '{"item": 1, "revision": '$revision', "approve": true, "findings": "Read it."}';;
*) if [ "$LAUNCH" = 1 ]; then
    job='"description": "Do it.", "criteria": ["It works."]'
    tool delegate '{"role": "frontend-agent", "title": "Style", '"$job"'}'
    tool delegate '{"role": "computer-use-agent", "title": "Try it", "after": [1], '"$job"'}'
  else
    revision=$(tool board_show '{"item": 2}' | sed -n 's/.*"revision": \([0-9]*\).*/\1/p')
    tool board_review '{"item": 2, "revision": '$revision', "approve": true, "findings": "Saw it."}'
  fi;;
esac
"""
WAITING = """
case $DELIVERY_TASK_ID in
*.computer-use-agent) tool claw_desktop_launch_app '{"program": "setsid", "arguments": ["-f", "sleep", "600"]}'
  reached launched; sleep 600;;
*) tool delegate '{"role": "computer-use-agent", "title": "Try", "description": "Do it.", "criteria": ["It works."]}';;
esac
"""


def cast(user, script, more=""):
    client = shutil.copy(Path(__file__).parents[1] / "support/call_tool.py", user.notes)
    user.agent(
        f'tool() {{ {shlex.join([str(Path(sys.executable).resolve()), "-IS", client])} "$@"; }}{script}'
    )
    user.write({".openclaw/team.toml": TEAM + more}, user.home)


@pytest.mark.timeout(400)
@pytest.mark.parametrize("driver", ["claudecode", "codex", "opencode", "gemini-cli"])
def test_an_agent_fills_in_a_form_and_its_snapshot_passes_the_screenshot_gate(user, driver):
    member, seen = f"t.{ROLE}", {}
    plan = steps(
        Mcp("claw_desktop_launch_app", {"program": PYTHON, "arguments": program(user, "form"), "wait": 120}),
        Mcp("claw_desktop_type", {"text": HARD}),
        Mcp("claw_desktop_type_into_element", {"name": "City", "text": "Zürich"}),
        Mcp("claw_desktop_click_element", {"name": "Save"}),
        Mcp("claw_desktop_snapshot", {"save_as": "sign up"}),
    )
    submit = Mcp("board_submit", {"item": 2, "summary": "It saves.", "evidence": ["See the snapshot."]})

    def script(request):
        if "It is kept." not in request.text:  # some CLIs send an image as a new message, with no steps
            return plan(request)
        if not seen:
            seen["windows"] = user.run("desktop", "windows", "--task-id", member, code=None).stdout
            seen["family"] = psutil.Process(user.runner(member)).children(recursive=True)
            seen["names"] = {each.name() for each in seen["family"] if each.is_running()}
        return Say("Done.") if "See the snapshot." in request.text else submit

    cast(user, OTHERS, f'roles.{ROLE}.driver = "{driver}"')
    with ModelServer(script) as model:
        user.env |= real_agents.configure(driver, user.home, model.url).env
        user.configure(check_command="true", **{f"driver_{driver.replace('-', '_')}_enabled": True})
        user.spawn("--team")
        user.until("ready_to_merge", seconds=300)

    form(user, name=HARD, city="Zürich", saved=1)
    assert "iVBORw0KGgo" in str(model.requests[-1].body), "the model was shown the picture"
    assert user.gates()["screenshot"] == "pass"
    (pull,) = user.sql("SELECT body FROM local_pulls")
    assert re.search(r"!\[sign-up[^]]*\]\(", pull["body"])
    assert "click_element name='Save'" in user.run("show", member).stdout
    assert "'Sign up'" in seen["windows"]
    assert "Xvfb" in seen["names"]
    ended(seen["family"])
    assert "no private display" in user.refused("desktop", "windows", "--task-id", member)


@pytest.mark.parametrize("sandbox", ["on", "off"])
def test_killing_a_team_ends_its_display_and_all_that_runs_there(user, sandbox):
    user.configure(sandbox=sandbox)
    cast(user, WAITING)
    user.spawn("--team")
    eventually((user.notes / "launched").exists, seconds=150)
    family = psutil.Process(user.runner(f"t.{ROLE}")).children(recursive=True)
    assert {"Xvfb", "openbox", "sleep"} <= {each.name() for each in family}
    user.run("kill", "t")
    ended(family)


def test_status_says_that_a_team_waits_for_an_approval_and_how_to_answer(user):
    def waits(task):
        return user.json("status", task)[0]["waiting_on"] or ""

    user.configure(desktop_screen="real")
    cast(user, WAITING)
    user.spawn("--team")
    (request,) = eventually(lambda: user.json("desktop", "approvals"), seconds=150)
    command = f"delivery desktop approve {request['id']}"
    assert command in waits("t")
    assert command in waits(f"t.{ROLE}")
    assert command in " ".join(user.run("status").stdout.split())
    user.run("desktop", "deny", request["id"])
    eventually((user.notes / "launched").exists)
    assert "desktop" not in waits("t")
    user.run("kill", "t")
