"""A real agent CLI as a team's computer-use-agent, against the scripted model."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.support import real_agents
from tests.support.desktop import HARD, PYTHON, ROLE, TEAM, form, program
from tests.support.model_server import Mcp, ModelServer, steps

pytestmark = [pytest.mark.agents, pytest.mark.slow]

OTHERS = r"""
tool() { CALL "$@"; }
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


@pytest.mark.timeout(400)
@pytest.mark.parametrize("driver", ["claudecode", "codex", "opencode", "gemini-cli"])
def test_an_agent_fills_in_a_form_and_its_snapshot_passes_the_screenshot_gate(user, driver):
    script = steps(
        Mcp("claw_desktop_launch_app", {"program": PYTHON, "arguments": program(user, "form"), "wait": 120}),
        Mcp("claw_desktop_type", {"text": HARD}),
        Mcp("claw_desktop_type_into_element", {"name": "City", "text": "Zürich"}),
        Mcp("claw_desktop_click_element", {"name": "Save"}),
        Mcp("claw_desktop_snapshot", {"save_as": "sign up"}),
        Mcp("board_submit", {"item": 2, "summary": "It saves.", "evidence": ["See the snapshot."]}),
    )
    client = user.notes / "call_tool.py"
    client.write_bytes((Path(__file__).parents[1] / "support/call_tool.py").read_bytes())
    user.agent(OTHERS.replace("CALL", shlex.join([str(Path(sys.executable).resolve()), "-IS", str(client)])))
    user.write({".openclaw/team.toml": f'{TEAM}roles.{ROLE}.driver = "{driver}"\n'}, user.home)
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
    assert "click_element name='Save'" in user.run("show", f"t.{ROLE}").stdout
