"""The skills are valid, and quote only commands that exist."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from delivery.cli.commands import build
from delivery.operations.tools.table import TOOLS

SKILLS = sorted(Path(__file__).parents[1].glob("skills/*/SKILL.md"))
each_skill = pytest.mark.parametrize("skill", SKILLS, ids=lambda skill: skill.parent.name)


def quoted(text):
    """Each line of a code block and each code span that is a `delivery` command or an option, as words."""
    parts = text.split("```")
    lines = [line for block in parts[1::2] for line in block.splitlines()[1:]]
    spans = [span for prose in parts[::2] for span in re.findall(r"`([^`]+)`", prose)]
    return [shlex.split(code, comments=True) for code in lines + spans if re.match(r"delivery |--", code)]


def mistakes(text):
    """Options quoted alone must belong to a command that the text quotes."""
    root = typer.main.get_command(build())
    quotes, found = quoted(text), []
    named = [root.commands[words[1]] for words in quotes if words[1:] and words[1] in root.commands]
    options = {option for command in named for parameter in command.params for option in parameter.opts}
    for words in quotes:
        if words[0] != "delivery":
            fits = words[0] in options
        else:
            fits = words[1] in root.commands and parses(root.commands[words[1]], words[2:])
        if not fits:
            found.append(shlex.join(words))
    return found


def parses(command, arguments):
    try:
        command.make_context(command.name, arguments)
    except Exception as error:  # the class of a usage error differs between Typer's releases
        if getattr(error, "exit_code", None) != 2:
            raise
        return False
    return True


@each_skill
def test_a_skill_is_a_valid_agent_skill(skill):
    validator = Path(sys.executable).with_name("agentskills")
    done = subprocess.run([validator, "validate", skill.parent], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@each_skill
def test_a_skill_has_only_the_front_matter_that_every_host_reads(skill):
    front_matter = skill.read_text().split("---\n")[1]
    assert re.findall(r"^([\w-]+):", front_matter, re.MULTILINE) == ["name", "description"]


@each_skill
def test_every_command_and_option_in_a_skill_is_real(skill):
    assert quoted(skill.read_text())
    assert mistakes(skill.read_text()) == []


@pytest.mark.parametrize(
    "wrong", ["delivery launch", "delivery kill ID --follow", "delivery status --format yaml", "--force"]
)
def test_a_wrong_quote_would_be_noticed(wrong):
    assert mistakes(f"Use `delivery logs ID --follow`, then `{wrong}`.") == [wrong]
    assert mistakes(f"```sh\ndelivery show ID\n{wrong}  # a comment\n```") == [wrong]


@each_skill
def test_every_tool_and_argument_in_a_skill_is_real(skill):
    names = set(re.findall(r"`([a-z_]+)`", skill.read_text()))
    tools = [tool for tool in TOOLS if tool.name in names]
    assert tools
    real = {name for tool in tools for name in (tool.name, *tool.schema["properties"])}
    assert names - real <= {"delivery", "allowed_paths", "ready_to_merge"}


@each_skill
def test_a_skill_never_puts_the_users_words_on_a_command_line(skill):
    text = skill.read_text()
    root = typer.main.get_command(build())
    given = [
        root.commands[words[1]].make_context(words[1], words[2:]).params
        for words in quoted(text)
        if words[0] == "delivery"
    ]
    assert any(each.get("prompt_file") for each in given)
    assert not any(each.get(name) for each in given for name in ("words", "prompt", "message"))
