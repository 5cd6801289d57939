"""The real CLIs at work, in the sandbox, against the scripted model."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from delivery.agents import events
from delivery.agents.events import Result, Text, Thinking, ToolCall, ToolResult, Usage
from tests.agents.rig import INSTRUCTIONS, Rig
from tests.support.model_server import Call, Mcp, Plan, Reply, Say, Shell, Think, Write, steps

pytestmark = [pytest.mark.agents, pytest.mark.slow]

TODO = (("Look", True), ("Fix", False))


def test_an_agent_edits_unattended_and_leaves_nothing_of_its_own(rig: Rig, name: str) -> None:
    rig.env["NODE_OPTIONS"] = "--no-deprecation"
    turn = rig.turn()
    rig.server.script = steps(
        Think("Let me see.", Plan(TODO)),
        Shell(f"echo shell > a.txt; echo note > '{turn.scratch}/a.txt'; echo printed $NODE_OPTIONS."),
        Write(f"{turn.workdir}/b.txt", "edit\n"),
        Write(f"{turn.scratch}/b.txt", "note\n"),
        Say("Both files are there."),
    )

    run = rig.run(turn)

    assert run.ending == Result("Both files are there.")
    assert {p.name: p.read_text() for p in turn.workdir.iterdir() if p.name != ".git"} == {
        "a.txt": "shell\n",
        "b.txt": "edit\n",
    }
    assert [(turn.scratch / file).read_text() for file in ("a.txt", "b.txt")] == ["note\n", "note\n"]
    assert run.events[0] == events.Started(run.conversation)
    assert run.all(Text) == [Text("Both files are there.")]
    assert run.all(events.Plan) == [events.Plan(TODO)]
    assert run.all(Thinking) == ([] if name == "gemini-cli" else [Thinking("Let me see.")])
    assert [call.id for call in run.all(ToolCall)] == [
        result.id for result in run.all(ToolResult) if result.ok
    ]
    # Commands see the user's options for Node, and not those that we give Gemini.
    assert any("printed --no-deprecation." in result.output for result in run.all(ToolResult))
    assert (run.all(Usage)[-1].input_tokens, run.all(Usage)[-1].output_tokens) == (500, 100)


@pytest.mark.parametrize("sandboxed", [True, False])
def test_a_read_only_agent_reads_and_has_the_teams_tools_but_changes_nothing(
    rig: Rig, name: str, sandboxed: bool
) -> None:
    rig.sandboxed = sandboxed
    turn = rig.turn(read_only=True)
    source = turn.workdir / "source.txt"
    source.write_text("under review\n")
    rig.env["OPENCODE_CONFIG_CONTENT"] = '{"agent": {"build": {"permission": {"bash": "allow"}}}}'
    reads: dict[str, Reply] = {
        "codex": Shell(f"cat '{source}'"),
        "claudecode": Call("Read", {"file_path": str(source)}),
        "opencode": Call("read", {"filePath": str(source)}),
        "gemini-cli": Call("read_file", {"file_path": str(source)}),
    }
    rig.server.script = steps(
        reads[name],
        Mcp("ask_word"),
        Shell("echo x > a.txt"),
        Write(f"{turn.workdir}/b.txt", "x\n"),
        Say("Fine."),
    )

    assert rig.run(rig.with_tools(turn, "quince é")).ending == Result("Fine.")

    assert "ask_word" in json.dumps(rig.server.requests[0].body)
    assert "under review" in rig.server.requests[-1].results[0]
    assert "quince é" in rig.server.requests[-1].results[1]
    assert sorted(path.name for path in turn.workdir.iterdir()) == [".git", "source.txt"]


def test_the_model_and_reasoning_asked_for_get_a_330_kb_prompt_whole(rig: Rig, name: str) -> None:
    awkward = "/help --model=x $(true) `id` 'é' \"🙂\" \\n a@b.c\n  @pytest.mark.slow\n@@ -1 +1 @@\n"
    prompt = awkward + "".join(f"line {n:05} of the evidence\n" for n in range(12_300)) + "The end."
    assert len(prompt) > 330_000
    model = {
        "codex": "gpt-5.3-codex",
        "claudecode": "claude-sonnet-4-6",
        "gemini-cli": "gemini-2.5-flash-lite",
    }
    if name == "opencode":
        file = rig.home / ".config/opencode/opencode.json"
        config = json.loads(file.read_text())
        config["provider"]["scripted"]["models"]["other"] = {"variants": {"low": {"reasoningEffort": "low"}}}
        file.write_text(json.dumps(config))

    run = rig.run(rig.turn(prompt, model=model.get(name, "scripted/other"), reasoning="low"))

    assert run.ending == Result("Done.")
    (request,) = rig.server.requests
    assert awkward in request.prompt[:1000]
    assert request.prompt.count(prompt) == 1
    assert INSTRUCTIONS in request.prompt
    assert request.model == model.get(name, "other")
    assert ('effort": "low"' in json.dumps(request.body)) == (name != "gemini-cli")


def test_the_users_instructions_and_skills_are_found_where_the_variables_say(rig: Rig, name: str) -> None:
    variable, was, now, notes = {
        "codex": ("CODEX_HOME", ".codex", "", "AGENTS.md"),
        "claudecode": ("CLAUDE_CONFIG_DIR", ".claude", "", "CLAUDE.md"),
        "opencode": ("XDG_CONFIG_HOME", ".config/opencode", "opencode", "AGENTS.md"),
        "gemini-cli": ("GEMINI_CLI_HOME", ".gemini", ".gemini", "GEMINI.md"),
    }[name]
    rig.env |= {variable: str(rig.root / "elsewhere"), "XDG_DATA_HOME": str(rig.root / "data")}
    own = rig.root / "elsewhere" / now
    own.parent.mkdir(exist_ok=True)
    (rig.home / was).mkdir(exist_ok=True)
    (rig.home / was).rename(own)
    (own / notes).write_text("Always indent with tabs.\n")
    (own / "skills/yard-sweep").mkdir(parents=True)
    (own / "skills/yard-sweep/SKILL.md").write_text(
        "---\nname: yard-sweep\ndescription: Sweeps the yard.\n---\nSweep.\n"
    )

    old = rig.with_tools(rig.turn("First."), "quince")
    first = rig.run(old)
    shutil.rmtree(old.scratch.parent)  # the conversation outlives its sandbox
    rig.server.script = steps(Mcp("ask_word"))
    second = rig.run(rig.with_tools(rig.turn(conversation=first.conversation), "medlar"))

    assert second.ending == Result("Done.")
    assert "Always indent with tabs." in rig.server.requests[0].text
    assert "yard-sweep" in rig.server.requests[0].text
    assert "First." in rig.server.requests[1].text
    assert "medlar" in rig.server.requests[-1].results[0], "a resumed turn has its own server"


def test_agents_that_start_together_in_a_new_home_all_finish(rig: Rig) -> None:
    turns = [rig.turn() for _ in range(3)]

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(rig.run, turns))

    assert [run.ending for run in runs] == [Result("Done.")] * 3
    assert len({run.conversation for run in runs}) == 3
