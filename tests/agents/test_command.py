import subprocess
from pathlib import Path

import pytest

from delivery.agents import registry
from delivery.agents.driver import Turn
from delivery.agents.events import Text
from delivery.core.errors import DeliveryError


def test_the_command_gets_the_prompt_on_stdin_and_nothing_else(tmp_path: Path) -> None:
    script = 'cat > "$1"; printf %s "$DELIVERY_INSTRUCTIONS" > notes'
    driver = registry.load("mine", f"/bin/sh -c '{script}' sh 'the $prompt'")
    prompt = " é $(id)\r\n\n"

    launch = driver.launch(Turn(prompt, "Notes.", tmp_path, tmp_path, {}, conversation="earlier"))
    subprocess.run(launch.argv, input=launch.stdin.encode(), env=launch.env, cwd=tmp_path, check=True)

    assert (tmp_path / "the $prompt").read_bytes() == prompt.encode()
    assert (tmp_path / "notes").read_text() == "Notes."


def test_the_command_is_told_the_model_and_whether_it_may_write(tmp_path: Path) -> None:
    turn = Turn("Go.", "", tmp_path, tmp_path, {}, model="big", read_only=True)

    env = registry.load("mine", "agent").launch(turn).env

    assert env == {"DELIVERY_INSTRUCTIONS": "", "DELIVERY_MODEL": "big", "DELIVERY_READ_ONLY": "1"}


def test_every_line_is_text_and_an_exit_code_is_no_error() -> None:
    reader = registry.load("mine", "agent").reader()
    lines = ['{"type": "error"}', "", "Not logged in"]

    assert [event for line in lines for event in reader.read(line)] == [Text(line) for line in lines]
    assert list(reader.finish(1)) == []


def test_there_is_no_interactive_view(tmp_path: Path) -> None:
    with pytest.raises(DeliveryError, match="delivery redirect"):
        registry.load("mine", "agent").interactive(Turn("", "", tmp_path, tmp_path, {}))


@pytest.mark.parametrize("command", ["agent 'open", "  ", "''"])
def test_a_broken_command_names_its_setting(command: str) -> None:
    with pytest.raises(DeliveryError, match="driver_my_own_command"):
        registry.load("my-own", command)
