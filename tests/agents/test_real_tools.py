"""A turn's own MCP server over ACP. test_real_turns.py has it for the plain drivers."""

import json
from dataclasses import replace

import pytest

from delivery.agents.events import Result
from tests.agents.rig import Rig
from tests.support.model_server import Mcp, steps

pytestmark = [pytest.mark.agents, pytest.mark.slow]


@pytest.mark.parametrize("name", ["claude-acp", "codex-acp"])
def test_a_new_and_a_loaded_session_have_their_own_server_even_if_read_only(rig: Rig) -> None:
    turn = rig.turn(read_only=True)
    rig.server.script = steps(Mcp("ask_word"))
    for word in ("quince", "medlar"):
        rig.server.requests.clear()

        run = rig.run(rig.with_tools(turn, word))

        assert run.ending == Result("Done.")
        # Codex's adapter also asks for a title, at a moment of its own.
        offered = [request for request in rig.server.requests if "ask_word" in json.dumps(request.body)]
        assert offered[0].step == 0
        assert any(word in result for request in offered for result in request.results)
        turn = replace(turn, conversation=run.conversation)
