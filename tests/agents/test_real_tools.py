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
        assert "ask_word" in json.dumps(rig.server.requests[0].body)
        assert word in rig.server.requests[-1].results[0]
        turn = replace(turn, conversation=run.conversation)
