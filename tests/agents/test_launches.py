"""What the built-in drivers ask for, checked without running an agent."""

import subprocess
from pathlib import Path

import pytest

from delivery.agents import registry
from delivery.agents.driver import Turn
from delivery.agents.events import Error, Fault

UUID = "6376c6bc-3821-411d-bfe7-13bcab3757d2"
# What the CLIs load or run at a later start, under a home.
LOADED_LATER = (
    *(".codex/config.toml", ".codex/shell_snapshots", ".codex/skills", ".codex/plugins", ".codex/tmp"),
    *(".claude.json", ".claude/settings.json", ".claude/shell-snapshots", ".claude/projects/-repo/memory"),
    *(".config/opencode", ".local/share/opencode/snapshot", ".local/share/opencode/opencode.db"),
    *(".gemini/settings.json", ".gemini/tmp/bin", ".gemini/tmp/repo/memory", ".gemini/history"),
)


@pytest.mark.parametrize("id", ["--help", "../../x", "$(touch x)", "*", "latest", "", f"{UUID}\n", "ses_a b"])
def test_an_id_of_the_wrong_shape_reaches_no_command_and_is_a_resume_fault(
    name: str, id: str, tmp_path: Path
) -> None:
    driver = registry.load(name, None)
    turn = Turn("Go.", "", tmp_path, tmp_path, {}, conversation=id)
    launch, reader = driver.launch(turn), driver.reader()
    assert driver.executable not in (*launch.argv, *driver.interactive(turn).argv)

    done = subprocess.run(launch.argv, cwd=tmp_path, env={}, capture_output=True, text=True, check=False)

    (error,) = [*reader.read(done.stderr.strip()), *reader.finish(done.returncode)]
    assert isinstance(error, Error)
    assert error.fault is Fault.RESUME
    assert list(tmp_path.iterdir()) == []


def test_no_value_becomes_an_option_and_no_prompt_an_argument(name: str, tmp_path: Path) -> None:
    turn = Turn("The prompt.", "The notes.", tmp_path, tmp_path, {}, model="--evil", reasoning="--evil")

    launch = registry.load(name, None).launch(turn)

    assert "--model=--evil" in launch.argv
    assert not any(word.startswith("--evil") or "The prompt." in word for word in launch.argv)
    assert launch.stdin.endswith("The prompt.")


def test_the_model_is_the_agents_own_unless_one_is_named(name: str, tmp_path: Path) -> None:
    launch = registry.load(name, None).launch(Turn("Go.", "", tmp_path, tmp_path, {}))

    assert not any(word.startswith("--model") for word in launch.argv)


def test_nothing_that_is_loaded_later_is_writable(name: str, tmp_path: Path) -> None:
    files = registry.load(name, None).files({"HOME": str(tmp_path)})
    writable = (*files.conversations, *files.logins)

    assert all(path.is_relative_to(tmp_path) for path in (*files.settings, *writable))
    for path in (*files.settings, *(tmp_path / later for later in LOADED_LATER)):
        assert not any(path.is_relative_to(shared) for shared in writable), path


def test_logins_and_conversations_follow_the_agents_variables(name: str) -> None:
    variables = ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "XDG_DATA_HOME", "GEMINI_CLI_HOME")

    files = registry.load(name, None).files({"HOME": "/home/user", **dict.fromkeys(variables, "/moved")})

    assert {path.parts[1] for path in (*files.conversations, *files.logins)} == {"moved"}
