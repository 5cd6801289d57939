"""`delivery install`, on settings files as people keep them."""

import json
import os
import subprocess
import tomllib

import json5
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delivery.core.errors import DeliveryError
from delivery.hosts import json_text
from delivery.operations.installing import install, install_skills
from tests.support.user import COMMAND

JSONC = """\
// My settings
{
\t"theme": "dårk // not a comment", /* why */
\t"%s": {
\t\t"other": { "command": "x" } // keep this
\t\t// "old": {}
\t}
}
"""
JSON5 = """\
{
  gateway: { port: 0x4965, mode: 'local', }, // mine
  plugins: {
    allow: ['telegram', /* 'slack' */],
    load: { paths: [
      '~/mine', // first
    ] },
  },
}
"""
TOML = """\
model = "m"  # mine

[mcp_servers.other]
command = 'x'

# About the profile
[profiles.p]
model = "n"
"""
# The file, a text for it, and the keys of the servers.
HOSTS = {
    "claude": (".claude.json", '{\n  "numStartups": 3,\n  "projects": {}\n}', ["mcpServers"]),
    "codex": (".codex/config.toml", TOML, ["mcp_servers"]),
    "gemini": (".gemini/settings.json", JSONC % "mcpServers", ["mcpServers"]),
    "opencode": (".config/opencode/opencode.jsonc", JSONC % "mcp", ["mcp"]),
    "openclaw": (".openclaw/openclaw.json", JSON5, ["mcp", "servers"]),
}


@pytest.fixture
def home(newcomer, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(newcomer.env))
    return newcomer.home


def write(home, host, text):
    file = home / HOSTS[host][0]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file


def entry(home, host):
    name, _, keys = HOSTS[host]
    found = (tomllib if host == "codex" else json5).loads((home / name).read_text(encoding="utf-8-sig"))
    for key in (*keys, "delivery"):
        found = found[key]
    return found


def outcomes(done):
    return {step.outcome for step in done.steps}


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("host", HOSTS)
def test_installing_only_adds_and_removing_gives_back_every_byte(home, host, windows):
    text = "\ufeff" + HOSTS[host][1].replace("\n", "\r\n") if windows else HOSTS[host][1]
    link = write(home, host, text)
    link.symlink_to(real := link.rename(home / "dotfile"))
    real.chmod(0o640)
    before = files(home)

    assert outcomes(install(host, "check")) == {"missing"}
    assert files(home) == before
    assert outcomes(install(host, accept_capabilities=True)) == {"installed"}
    assert str(COMMAND) in entry(home, host)["command"]
    after = real.read_bytes().decode()
    rest = iter(after)
    assert all(character in rest for character in text)
    assert after.count("\r\n") == after.count("\n") * windows
    assert outcomes(install(host)) == {"unchanged"}
    assert outcomes(install(host, "check")) == {"ok"}

    assert outcomes(install(host, "remove")) == {"removed"}
    assert files(home) == before
    assert (link.readlink(), real.stat().st_mode & 0o777) == (real, 0o640)
    assert install(host, "remove").steps == []


def test_hooks_are_repaired_among_the_users_own_and_an_edited_command_is_kept(home):
    mine = {"type": "command", "command": "say done"}
    file, command = home / ".claude/settings.json", home / ".claude/commands/delivery-channel.md"
    file.parent.mkdir()
    file.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [mine]}]}}))
    install("claude")
    moved = json.loads(file.read_text().replace(str(COMMAND), "/gone/delivery"))
    moved["hooks"]["PreToolUse"][0]["hooks"].append(mine)
    file.write_text(json.dumps(moved))
    command.write_text("My words")

    gone = moved["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    done = subprocess.run(gone, shell=True, input=b"x" * 200_000, capture_output=True, env=os.environ)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert outcomes(install("claude")) == {"unchanged", "updated"}
    assert (file.read_text().count(str(COMMAND)), file.read_text().count("/gone/")) == (6, 0)
    install("claude", "remove")
    left = json.loads(file.read_text())["hooks"]
    assert {event: [group["hooks"] for group in groups] for event, groups in left.items()} == {
        "Stop": [[mine]],
        "PreToolUse": [[mine]],
    }
    assert [path.read_text() for path in command.parent.iterdir()] == ["My words"]


def test_a_repair_keeps_what_the_user_added_or_raised(home, newcomer):
    mine = '[mcp_servers.delivery]\ncommand = "/gone/delivery"\nstartup_timeout_sec = 99  # slow disk\n'
    file = write(home, "codex", f'{mine}tool_timeout_sec = 5\nenv_vars = ["MINE"]\n\n# Next\n[tui]\n')
    newcomer.configure(max_timeout_seconds=1000)
    assert "Not up to date: skill coding, skill delivery, MCP server" in newcomer.refused(
        "install", "codex", "--check"
    )
    install("codex")
    found = entry(home, "codex")
    assert (found["command"], found["args"], found["tool_timeout_sec"]) == (str(COMMAND), ["mcp"], 1060)
    assert found["env_vars"][:2] == ["MINE", "GH_TOKEN"]
    assert "startup_timeout_sec = 99  # slow disk\n" in file.read_text()
    install("codex", "remove")
    assert file.read_text() == "\n# Next\n[tui]\n"


@pytest.mark.parametrize(
    ("host", "text", "complaint"),
    [
        ("gemini", '{\n"a": 1\n"b": 2}', "line 3"),
        ("gemini", "{}".encode("utf-16"), "not UTF-8"),
        ("claude", "[]", "no table"),
        ("claude", '{"mcpServers": []}', "table at mcpServers"),
        ("claude", '{"mcpServers": {"delivery": {"command": "parcels"}}}', "another server"),
        ("gemini", '{"hooks": {"AfterAgent": {}}}', "not a list"),
        ("codex", "model = \n", "line 1"),
        ("openclaw", "{plugins: {load: {paths: 'x'}}}", "not a list"),
    ],
)
def test_a_file_that_is_not_understood_stops_everything(home, host, text, complaint):
    file, before = write(home, host, text), files(home)
    with pytest.raises(DeliveryError, match=complaint) as refusal:
        install(host, accept_capabilities=True)
    assert str(file) in str(refusal.value)
    assert files(home) == before


def test_openclaw_loads_the_plugin_only_on_the_users_word_and_says_what_is_left(home, newcomer):
    switches = "commands: {text: false, native: 'auto'}, channels: {slack: {commands: {nativeSkills: false}}}"
    file = write(home, "openclaw", f"{{{switches}}}")
    said = newcomer.run("install", "openclaw").stdout
    assert "plugins" not in json5.loads(file.read_text())
    for advice in (
        "--accept-capabilities",
        "- commands.text is",
        "slack.commands.nativeSkills is",
        "allowed_paths=",
    ):
        assert advice in said
    assert "commands.native is" not in said

    assert "--accept-capabilities" not in str(install("openclaw", accept_capabilities=True).to_do)
    file.write_text(file.read_text().replace('"enabled": true', '"enabled": false'))
    assert outcomes(again := install("openclaw")) == {"unchanged"}
    assert "The plugin is off" in str(again.to_do)


def test_the_command_that_openclaw_is_given_works_with_nothing_but_a_home(home, newcomer):
    (home / "bin").mkdir()
    (home / "bin/git").write_text("#!/bin/sh\necho 'the git of the shell' >&2; exit 1\n")
    (home / "bin/git").chmod(0o755)
    os.environ["PATH"] = f"{home}/bin"
    newcomer.configure(allowed_paths=newcomer.repo)
    install("openclaw")
    found = entry(home, "openclaw")
    argv = [found["command"], *found["args"], "--call", "delivery_status"]
    given, bare = json.dumps({"repo": str(newcomer.repo)}), {"HOME": str(home), "PATH": "/nowhere"}
    done = subprocess.run(argv, env=bare, cwd="/", input=given, capture_output=True, text=True)
    assert "the git of the shell" in json.loads(done.stdout)["error"]


def test_an_older_skill_is_replaced_and_an_edited_one_is_kept(home, monkeypatch):
    target = home / "skills"
    with monkeypatch.context() as older:
        older.setattr("delivery.hosts.folders.files_in", lambda folder: {"SKILL.md": b"Old", "gone.md": b""})
        install_skills(target)
    (target / "coding").rename(home / "dotfiles")
    (target / "coding").symlink_to(home / "dotfiles")
    (target / "delivery/SKILL.md").write_text("Mine")

    assert outcomes(install_skills(target)) == {"updated"}
    assert outcomes(install_skills(target, "check")) == {"ok"}
    assert (target / "coding").is_symlink()
    assert [path.read_text() for path in target.glob("*.bak.*/SKILL*")] == ["Mine"]
    assert {path.parent.name for path in target.glob("*/SKILL.md")} == {"coding", "delivery"}

    (target / "coding/notes.md").write_text("Also mine")
    install_skills(target, "remove")
    assert not list(target.glob("*/SKILL.md"))
    assert [path.read_text() for path in target.glob("coding.bak.*/notes.md")] == ["Also mine"]


GAPS = st.sampled_from(["", " ", "\n  ", " // c, }\n", "/* , { */", "\r\n\t"])
KEYS = st.sampled_from(["a", '"b"', "'c}'", "$d"])
VALUES = st.sampled_from(["1", "0x1F", ".5", "'x,'", '"//"', "null", "[1,]", '{"k": [2]}', "{k:{}}", "NaN"])


@settings(max_examples=60, deadline=None, database=None)
@given(
    st.lists(st.tuples(GAPS, KEYS, GAPS, VALUES, GAPS), unique_by=lambda each: each[1]), st.booleans(), GAPS
)
def test_any_json5_layout_keeps_its_values_and_comments(members, trailing, end):
    body = ",".join(f"{before}{key}{gap}:{gap}{value}{after}" for before, key, gap, value, after in members)
    text = "{" + body + "," * (trailing and bool(members)) + end + "}"
    data = json_text.parse(text)
    longer = json_text.put(text, ["ours"], {"n": [1]})
    assert json_text.parse(longer) == data | {"ours": {"n": [1]}}
    assert "".join(json_text.delete(longer, ["ours"]).split()) == "".join(text.split())
    for key in data:
        assert json_text.parse(json_text.delete(text, [key])) == {k: v for k, v in data.items() if k != key}
