"""team.toml: what it can change, what it can't, and saved teams."""

import re
import tomllib
from pathlib import Path

import pytest

from delivery.core.errors import DeliveryError
from delivery.operations import templates
from delivery.team import config

FILE = ".openclaw/team.toml"


def load(user, text, *, tracked=False):
    (user.commit if tracked else user.write)({FILE: text})
    return config.load(user.repo, user.env)


def test_the_project_overrides_the_user_who_overrides_what_is_built_in(user):
    mine = """
        max_fan_out = 2
        roles.backend-agent = { driver = "codex", model = "big" }
        roles.docs = { prompt = "Write the manual.", writes = true }
        servers.tracker = { command = "tracker --stdio", env = { A = "${TRACKER}", B = "${HOME}" }, roles = ["docs"] }
        servers.tavily.url = "http://127.0.0.1:1/mcp"
        language_servers.ruby = { command = ["ruby-lsp"], extensions = ["rb"] }
    """
    user.write({FILE: mine}, user.home)
    ours = """
        roles.backend-agent.driver = "Claude"
        roles.frontend-agent = { writes = false, servers = ["context7"] }
        roles.critic.prompt = "Doubt it."
        servers.composio.enabled = false
        templates.pair.roles = { one = { role = "docs", model = "small" }, critic = {} }
    """
    team = load(user, ours, tracked=True)
    assert (team.max_fan_out, len(team.roles)) == (2, 9)
    assert (team.role("Backend-Agent").driver, team.role("backend-agent").model) == ("claudecode", "")
    assert [name for name, role in team.roles.items() if "code-rewrite" in role.tools] == [
        "backend-agent",
        "docs",
    ]
    assert [name for name, role in team.roles.items() if "delegation" in role.tools] == ["claw-master"]
    one = team.members("pair")["one"]
    assert (one.name, one.model, one.prompt, one.servers) == (
        "docs",
        "small",
        "Write the manual.",
        ("tracker",),
    )
    assert team.servers["tavily"].headers == {}, "Tavily's key must not go to another address"
    assert team.key_variables == {"TRACKER", "CONTEXT7_API_KEY", "COMPOSIO_API_KEY"}
    assert team.language_servers["ruby"].extensions == {".rb": "ruby"}


def test_the_manuals_examples_load(user):
    page = (Path(__file__).parents[2] / "reference/roles.md").read_text()
    team = load(user, "".join(re.findall(r"(?s)```toml\n(.*?)```", page)))
    assert team.role("docs-agent").servers == ("tracker",)
    assert team.members("web")["ui"].driver == "claudecode"


def test_a_tracked_file_cannot_widen_trust(user):
    widenings = {
        "servers.x": 'servers.x.command = "x"',
        "servers.tavily": 'servers.tavily.roles = ["explore-agent"]',
        "language_servers.python": 'language_servers.python.command = "x"',
        "roles.review-agent.writes": "roles.review-agent.writes = true",
        "roles.new.tools": 'roles.new = { prompt = "x", tools = ["desktop"] }',
        "roles.explore-agent.servers": 'roles.explore-agent.servers = ["composio"]',
    }
    for text in widenings.values():
        load(user, text)
    user.commit({FILE: ""})
    for key, text in widenings.items():
        with pytest.raises(DeliveryError, match=f"{key} widens trust"):
            load(user, text)


def test_mistakes_are_named_and_a_key_is_refused_unprinted(user):
    key = "s3cr3t-v4lue-0123456789"
    mistakes = {
        "max_fanout = 2": "no key named max_fanout. Did you mean max_fan_out?",
        "max_fan_out = 0": "max_fan_out is 0.",
        "\n[roles": "not valid TOML",
        "roles = 3": "roles is 3. Input should be a table.",
        'roles.backend-agent.writes = "no"': "roles.backend-agent.writes is 'no'.",
        'roles."My role".prompt = "x"': "roles.My role is wrong. A name is",
        'roles.backend.model = "x"': "roles.backend has no prompt.",
        'roles.explore-agent.servers = ["tavly"]': "Did you mean tavily?",
        "roles.claw-master.writes = true": "the master never writes",
        'roles.review-agent.tools = ["delegation"]': "only claw-master delegates",
        'roles.review-agent.tools = ["code-rewrite"]': "set writes = true",
        "servers.x = {}": "needs either a command or a url",
        "servers.tavly.enabled = false": "Did you mean tavily?",
        "templates.t.roles = {}": "at least 1",
        "".join(f"templates.t.roles.m{n} = {{}}\n" for n in range(9)): "at most 8",
        "templates.t.roles.nobody = {}": "no role named 'nobody'",
        f'servers.x = {{ url = "https://x.example", headers = {{ X-Api-Key = "{key}" }} }}': "headers.X-Api-Key seems",
        f'servers.x.url = "https://x.example/?tavilyApiKey={key}"': "seems to hold a key",
        f'servers.x = {{ command = "x", env = {{ X_TOKEN = "{key}" }} }}': "env.X_TOKEN seems",
        f'servers.x.command = "x --api-key {key}"': "command seems",
        f'servers.x.headers = "{key}"': "servers.x.headers is wrong",
        f'roles.backend-agent.prompt = "Use ghp_{"a1" * 18}"': "roles.backend-agent.prompt seems",
    }
    for text, said in mistakes.items():
        with pytest.raises(DeliveryError) as raised:
            load(user, text)
        assert said in str(raised.value)
        assert key not in str(raised.value)


@pytest.mark.parametrize("prompt", ["Be brief.", 'Tick "them":\n[x]\n# done \\ é\n'])
def test_saving_and_deleting_keep_the_rest_of_the_file(user, monkeypatch, prompt):
    monkeypatch.setenv("HOME", str(user.home))
    text = (
        "# Ours\n[templates.web]\nmax_minutes = 5  # short\n"
        f"[templates.web.roles.backend-agent]\nprompt = '''\n{prompt}'''\n"
        "\n# Reviews matter\n[roles.review-agent]\nmodel = 'big'  # costly\n"
    )
    user.write({FILE: text})
    path = user.repo / FILE
    new = {
        "max_minutes": 5,
        "max_cost_usd": 2.5,
        "roles": {"review-agent": {}, "frontend-agent": {"prompt": prompt}},
    }
    with pytest.raises(DeliveryError, match="--replace"):
        templates.save(user.repo, "web", new)
    assert path.read_text() == text
    templates.save(user.repo, "web", new, replace=True)
    templates.save(user.repo, "other", new)
    assert tomllib.loads(path.read_text())["templates"] == {"web": new, "other": new}
    for name in ("web", "other"):
        templates.delete(user.repo, name)
    assert tomllib.loads(path.read_text()) == {"roles": {"review-agent": {"model": "big"}}}
    assert all(comment in path.read_text() for comment in ("# Ours", "# Reviews matter", "'big'  # costly"))


@pytest.mark.slow
def test_the_commands(user):
    assert [role["name"] for role in user.json("roles") if role["writes"]] == [
        "frontend-agent",
        "backend-agent",
    ]
    members = ("--role", "api=backend-agent", "--role", "review-agent", "--driver", "api=claude")
    assert "no driver named 'claud'" in user.refused(
        "template", "save", "x", *members, "--driver", "api=claud"
    )
    user.run("template", "save", "Pair", *members, "--max-messages", 50)
    assert user.git("status", "--porcelain") == ""
    [saved] = user.json("template", "show", "pair")
    assert (saved["max_messages"], saved["members"][0]["driver"]) == (50, "claudecode")
    assert "has no template" in user.refused("template", "delete", "pair", "--user")
    user.run("template", "delete", "pair")
    assert "No templates" in user.run("template", "list").stdout
