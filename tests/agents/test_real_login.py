"""A subscription's token that is refreshed inside the sandbox stays valid outside."""

import base64
import json
import time

import pytest

from delivery.agents.events import Result
from tests.agents.rig import Rig
from tests.support.model_server import BadKey, Say

pytestmark = [pytest.mark.agents, pytest.mark.slow]


def token(lifetime: int) -> str:
    account = {"chatgpt_account_id": "account", "chatgpt_plan_type": "plus"}
    claims = {"exp": int(time.time()) + lifetime, "https://api.openai.com/auth": account}
    return "e30." + base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=") + ".c2ln"


@pytest.mark.parametrize("name", ["codex"])
def test_codex_refreshes_inside_and_the_user_stays_logged_in(rig: Rig) -> None:
    expired, fresh = token(-3600), token(86400)
    config, login = rig.home / ".codex/config.toml", rig.home / ".codex/auth.json"
    provider = config.read_text().replace('env_key = "OPENAI_API_KEY"', "requires_openai_auth = true")
    config.write_text(f'chatgpt_base_url = "{rig.server.url}"\n{provider}')
    tokens = {"id_token": expired, "access_token": expired, "refresh_token": "first", "account_id": "account"}
    login.write_text(json.dumps({"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}))
    del rig.env["OPENAI_API_KEY"]
    rig.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{rig.server.url}/oauth/token"
    refreshes: list[str] = []

    def refresh(body: str) -> dict[str, str]:
        refreshes.append(body)
        return {"id_token": fresh, "access_token": fresh, "refresh_token": "second"}

    rig.server.routes["/oauth/token"] = refresh
    rig.server.script = lambda request: Say("Welcome.") if request.key == fresh else BadKey()

    inside = rig.run(rig.turn())
    rig.sandboxed = False
    outside = rig.run(rig.turn())

    assert [inside.ending, outside.ending] == [Result("Welcome.")] * 2
    assert len(refreshes) == 1
    assert "first" in refreshes[0]
    assert json.loads(login.read_text())["tokens"]["refresh_token"] == "second"
