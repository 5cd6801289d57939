"""Which variables the command gets."""

import pytest

from delivery.workspace.sandbox.launch import confined
from tests.workspace.sandbox.machine import SECRET, Machine

TAKEN_OUT = (
    *("OPENCLAW_GATEWAY_TOKEN", "OPENCLAW_GATEWAY_PASSWORD", "OPENCLAW_MCP_TOKEN", "DELIVERY_WEBHOOK_SECRET"),
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_PAT", "HOMEBREW_GITHUB_API_TOKEN"),
    *(
        "GITEA_TOKEN",
        "GITLAB_TOKEN",
        "GL_TOKEN",
        "CI_JOB_TOKEN",
        "CI_REPOSITORY_URL",
        "ACTIONS_RUNTIME_TOKEN",
    ),
    *(
        "GIT_ASKPASS",
        "GIT_CONFIG_PARAMETERS",
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "TMUX",
        "TMUX_PANE",
    ),
)
PASSING = (
    *("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "DATABASE_URL", "HTTPS_PROXY", "CI"),
    *(
        "GIT_AUTHOR_NAME",
        "DELIVERY_TASK_ID",
        "npm_config_@scope:registry",
        "dotted.name",
        "LD_LIBRARY_PATH",
        "ENV",
    ),
)


def seen(machine: Machine, **changes: object) -> dict[str, str]:
    result = machine.run("env", "-0", **changes)
    assert result.returncode == 0, result.stderr
    return dict(entry.split("=", 1) for entry in result.stdout.split("\0") if entry)


def test_forge_and_gateway_tokens_are_taken_out_and_the_rest_passes_unchanged(machine: Machine) -> None:
    machine.env |= dict.fromkeys((*TAKEN_OUT, "SSH_AUTH_SOCK"), "x") | dict.fromkeys(PASSING, "a b=é\n")
    env = seen(machine)
    assert not env.keys() & {*TAKEN_OUT, "SSH_AUTH_SOCK", "LC_CTYPE"}
    assert {name: env.get(name) for name in PASSING} == dict.fromkeys(PASSING, "a b=é\n")


@pytest.mark.parametrize("name", ["GH_TOKEN", "OPENCLAW_GATEWAY_TOKEN"])
def test_a_copy_of_a_token_under_another_name_is_taken_out(machine: Machine, name: str) -> None:
    machine.env |= {name: SECRET, "MIRROR": f"https://me:{SECRET}@forge.example/repo"}
    assert SECRET not in machine.sh("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>&1 || true")


def test_pass_env_lets_just_that_through(machine: Machine) -> None:
    machine.env |= {"GH_TOKEN": SECRET, "GITEA_TOKEN": "other"}
    env = seen(machine, pass_env=("GH_TOKEN", "UNSET"))
    assert (env["GH_TOKEN"], "GITEA_TOKEN" in env, "UNSET" in env) == (SECRET, False, False)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("http.https://forge.example/.extraHeader", f"Authorization: Bearer {SECRET}"),
        (f"url.https://{SECRET}@forge.example/.insteadOf", "https://forge.example/"),
        ("credential.helper", f"!echo password={SECRET}"),
    ],
)
def test_git_settings_in_variables_pass_less_their_credentials(
    machine: Machine, key: str, value: str
) -> None:
    machine.env |= {"GIT_CONFIG_COUNT": "2", "GIT_CONFIG_KEY_0": key, "GIT_CONFIG_VALUE_0": value}
    machine.env |= {"GIT_CONFIG_KEY_1": "core.abbrev", "GIT_CONFIG_VALUE_1": "12"}
    assert machine.sh("git config core.abbrev") == "12"
    assert SECRET not in machine.sh("env")


def test_with_the_sandbox_off_only_the_environment_changes(machine: Machine) -> None:
    kept = machine.env | dict.fromkeys((*PASSING, "SSH_AUTH_SOCK"), "kept")
    policy = machine.policy(env=kept | dict.fromkeys(TAKEN_OUT, "x"))
    with confined(policy, ["agent", "--flag"], enabled=False) as command:
        assert command.argv == ("agent", "--flag")
        assert command.env == kept | {"PWD": str(machine.workdir), "DELIVERY_MANAGED": "1"}
    assert not machine.private.exists()
