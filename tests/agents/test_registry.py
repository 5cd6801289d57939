import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from delivery.agents import registry
from delivery.agents.driver import Turn
from delivery.core.errors import DeliveryError
from tests.workspace.sandbox.machine import program as script

ALL = "codex claude opencode gemini"
Choose = Callable[..., str]


@pytest.fixture
def choose(tmp_path: Path) -> Choose:
    def choose(installed: str, requested: str = "auto", prompt: str = "Fix it.", **settings: Any) -> str:
        (tmp_path / "bin").mkdir()
        for program in installed.split():
            (tmp_path / "bin" / program).touch(0o755)
        defaults: dict[str, Any] = {
            "default": "codex",
            "commands": {},
            "disabled": (),
            "path": str(tmp_path / "bin"),
        }
        return registry.choose(requested, prompt, root=tmp_path, **defaults | settings)

    return choose


@pytest.mark.parametrize(
    ("spelling", "canonical"),
    [("Claude", "claudecode"), ("gemini", "gemini-cli"), ("GEMINI_CLI", "gemini-cli"), ("My_Own", "my-own")],
)
def test_a_name_has_one_spelling(spelling: str, canonical: str) -> None:
    assert registry.canonical(spelling) == canonical


def test_a_built_in_driver_goes_by_its_registered_name(name: str) -> None:
    assert registry.load(name.upper(), None).name == name


def test_a_command_wins_over_the_built_in_driver_of_its_name() -> None:
    assert registry.load("codex", "wrapper --fast").executable == "wrapper"


def test_an_unknown_name_lists_the_choices() -> None:
    with pytest.raises(DeliveryError, match="codex, claudecode, opencode, gemini-cli"):
        registry.load("codx", None)


@pytest.mark.parametrize(
    ("installed", "prompt", "settings", "chosen"),
    [
        (ALL, "Fix the parser.", {}, "codex"),
        (ALL, "Fix the UI.", {}, "claudecode"),
        (ALL, "Tidy the front-end components", {"default": "opencode"}, "claudecode"),
        (ALL, "Build the guide to a quiet lifestyle.", {}, "codex"),
        (ALL, "Fix the CSS.", {"disabled": ["claude"]}, "codex"),
        (ALL, "Fix the parser.", {"default": "gemini"}, "gemini-cli"),
        ("gemini opencode", "Fix the CSS.", {}, "opencode"),
        ("codex agent", "Fix the CSS.", {"default": "my_own", "commands": {"My_Own": "agent -y"}}, "my-own"),
    ],
)
def test_auto_takes_the_first_preference_that_can_run(
    choose: Choose, installed: str, prompt: str, settings: dict[str, Any], chosen: str
) -> None:
    assert choose(installed, "auto", prompt, **settings) == chosen


def test_a_relative_command_is_looked_for_in_the_repository(choose: Choose) -> None:
    assert choose("agent", "mine", commands={"mine": "./bin/agent"}, path="") == "mine"


@pytest.mark.parametrize(
    ("installed", "requested", "settings", "advice"),
    [
        ("codex", "claude", {}, "npm install -g @anthropic-ai/claude-code"),
        ("", "auto", {}, "No coding agent is installed.*npm install -g @openai/codex"),
        (ALL, "gemini", {"disabled": ["gemini_cli"]}, "driver_gemini_cli_enabled=true"),
        (ALL, "auto", {"disabled": registry.BUILT_IN}, "Every driver is disabled"),
        (ALL, "auto", {"default": "opencod"}, "no driver named 'opencod'"),
        (ALL, "mien", {"commands": {"mine": "agent"}}, "gemini-cli, .*gemini-acp, mine"),
        (ALL, "mine", {"commands": {"mine": "agent"}}, "correct driver_mine_command"),
    ],
)
def test_a_driver_that_cannot_run_is_refused_with_the_fix(
    choose: Choose, installed: str, requested: str, settings: dict[str, Any], advice: str
) -> None:
    with pytest.raises(DeliveryError, match=advice):
        choose(installed, requested, **settings)


def test_only_the_chosen_driver_is_imported() -> None:
    code = (
        "import sys; from delivery.agents import registry; registry.load('codex', None); print(*sys.modules)"
    )

    modules = subprocess.check_output((sys.executable, "-c", code), text=True).split()

    assert "delivery.agents.codex" in modules
    assert not {f"delivery.agents.{other}" for other in ("claude_code", "opencode", "gemini_cli")} & {
        *modules
    }


def test_claude_is_found_by_its_variable_then_in_the_home_then_in_claude_desktop(tmp_path: Path) -> None:
    desktop = "Library/Application Support/Claude/claude-code"
    names = ("named", "bin/claude", f"{desktop}/2.1.10/claude", f"{desktop}/2.1.9/claude")
    programs = [script(tmp_path / name, "") for name in names]
    driver, env = registry.load("claude", None), {"HOME": str(tmp_path), "CLAUDE_BIN": "~/named"}
    for expected in programs:
        assert driver.files(env).programs == (expected,)
        assert str(expected) in driver.launch(Turn("Go.", "", tmp_path, tmp_path, env)).argv
        env.pop("CLAUDE_BIN", None)
        expected.unlink()
    assert driver.files(env).programs == ()
    with pytest.raises(DeliveryError, match="CLAUDE_BIN"):
        driver.files({**env, "CLAUDE_BIN": "~/named"})
