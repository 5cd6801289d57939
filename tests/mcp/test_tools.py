"""What holds for every tool in the table."""

import json
import os
import re
from pathlib import Path

import jsonschema
import pytest

from delivery.core.errors import DeliveryError
from delivery.forges.tokens import TOKEN_VARIABLES
from delivery.operations.tools import answers, environment
from delivery.operations.tools.table import TOOLS
from delivery.operations.tools.tool import Caller

BY_NAME = {tool.name: tool for tool in TOOLS}


@pytest.fixture
def call(user, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(user.env))
    monkeypatch.chdir(user.repo)
    return lambda name, arguments: BY_NAME[name].call(arguments, Caller(print))


def test_no_tool_does_what_is_a_persons_to_do():
    names = [name for tool in TOOLS for name in (tool.name, *tool.schema["properties"])]
    assert [
        name for name in names if re.search("merge|accept|approve(?!d)|review|permission|force", name)
    ] == []


def test_the_manual_lists_exactly_the_tools():
    manual = (Path(__file__).parents[2] / "reference/mcp.md").read_text()
    assert set(re.findall(r"`((?:delivery|claude|claw_whatsapp)_\w+)`", manual)) == set(BY_NAME)


def test_the_schemas_are_described_and_plain_enough_for_every_model():
    for tool in TOOLS:
        jsonschema.Draft202012Validator.check_schema(tool.schema)
        assert tool.description
        for field in tool.schema["properties"].values():
            assert {"type", "description"} <= field.keys()
            assert not field.keys() & {"anyOf", "$ref", "format"}


def test_every_tool_that_reaches_a_folder_is_refused_outside_allowed_paths(user, call):
    inside, lookalike = user.repo / "docs", user.repo / "docs-private"
    for folder in (inside, lookalike):
        folder.mkdir()
    (inside / "link").symlink_to(lookalike)
    placeless = []
    for tool in TOOLS:
        place = next((name for name in ("repo", "workdir") if name in tool.schema["properties"]), None)
        if place is None:
            placeless.append(tool.name)
            continue
        needed = dict.fromkeys(tool.schema.get("required", ()), "t")
        user.configure(allowed_paths="")
        with pytest.raises(DeliveryError, match="allowed_paths is empty"):
            call(tool.name, needed | {place: str(inside)})
        user.configure(allowed_paths=inside)
        outside = [lookalike, inside / "..", inside / "link", "~"]
        outside += [] if place in needed else [""]  # left out
        outside += [inside] if place == "repo" else []  # in a repository that is not allowed as a whole
        for folder in outside:
            with pytest.raises(DeliveryError, match="outside allowed_paths"):
                call(tool.name, needed | {place: str(folder)})
    assert [name for name in placeless if "whatsapp" not in name] == ["delivery_conversations"]
    assert "claw_whatsapp_receive_on" not in placeless
    with pytest.raises(DeliveryError, match="outside allowed_paths"):
        call("delivery_exec", {"task": "t", "conversation": "not-begun"})
    assert not (user.repo / ".openclaw").exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({}, "task: Field required"),
        ({"task": "t", "cwd": "/"}, "cwd: Extra inputs"),
        ({"task": "t", "timeout": -1}, "timeout: Input should be greater than 0"),
        ({"task": "t", "timeout": "nan"}, "timeout: Input should be"),
        (["t"], "arguments: Input should be"),
    ],
)
def test_a_wrong_argument_is_named_with_the_right_ones(call, arguments, complaint):
    with pytest.raises(DeliveryError, match=f"{complaint}.* claude_plan takes task, workdir, timeout"):
        call("claude_plan", arguments)


def test_hosts_pass_on_every_forge_token_and_an_unset_one_is_not_an_empty_one(monkeypatch):
    assert set(TOKEN_VARIABLES) - set(environment.VARIABLES) == {"DELIVERY_GIT_TOKEN"}  # which is ours to set
    monkeypatch.setattr(os, "environ", {"PATH": "/a", "ANTHROPIC_API_KEY": "", "GH_TOKEN": "t"})
    environment.settle("/b:/a")
    assert os.environ == {"PATH": "/a:/b", "GH_TOKEN": "t"}


def test_a_huge_answer_stays_json_and_keeps_both_ends():
    text = answers.render(
        {"answer": f"Start {'word ' * 50_000} end", "files": [f"file {n}" for n in range(9000)]}
    )
    assert len(text) <= answers.LONGEST
    answer = json.loads(text)
    assert re.fullmatch(r"Start .*characters left out.* end", answer["answer"], re.DOTALL)
    assert answer["files"][-1] == f"[{9001 - len(answer['files'])} more]"
