"""The macOS profile as text. Nothing here runs it."""

import re
from pathlib import Path
from typing import Any

from delivery.workspace.sandbox import loan, seatbelt
from delivery.workspace.sandbox.layout import arrange
from delivery.workspace.sandbox.policy import AgentFiles
from delivery.workspace.sandbox.routes import within
from tests.workspace.sandbox.machine import SECRET, Machine, listening, put


class Profile:
    def __init__(self, machine: Machine, **changes: Any) -> None:
        policy = machine.policy(**changes)
        self.layout = arrange(policy, ["agent"], seatbelt.SYSTEM)
        self.command = seatbelt.command(policy, self.layout, ["agent", "-p"], terminal=False)
        self.text = self.command.argv[2]
        pairs = (word[2:].split("=", 1) for word in self.command.argv[3:-3])
        self.parameters = {name: Path(path) for name, path in pairs}

    def allows(self, operation: str, path: Path) -> bool:
        """By the generated rules, of which the last to match decides."""
        verdict = "deny"
        rule = r'^\((allow|deny) ([^(]*).*\((subpath|literal) \(param "(\w+)"\)'
        for action, operations, reach, name in re.findall(rule, self.text, re.MULTILINE):
            target = self.parameters[name]
            if operation in operations.split() and (
                path == target or (reach == "subpath" and within(path, target))
            ):
                verdict = action
        return verdict == "allow"


def test_paths_are_parameters_and_never_part_of_the_profile(machine: Machine) -> None:
    odd = put(machine.root / 'x") (allow default) ("=\n/file').parent
    profile = Profile(machine, read=(odd,))
    assert odd in profile.parameters.values()
    assert str(machine.root) not in profile.text
    assert "(allow default)" not in profile.text
    assert set(re.findall(r'\(param "(\w+)"\)', profile.text)) == profile.parameters.keys()
    assert profile.command.argv[-3:] == ("--", "agent", "-p")


def test_the_profile_is_closed_by_default_and_its_rules_are_balanced(machine: Machine) -> None:
    code = re.sub(r";.*", "", Profile(machine).text).strip()
    assert code.startswith("(version 1)\n(deny default)")
    assert all(rule.count("(") == rule.count(")") for rule in re.split(r"\n(?=\()", code))


def test_the_rules_say_what_the_policy_says(machine: Machine) -> None:
    blob, secret = put(machine.checkout / ".git/objects/blob"), put(machine.checkout / ".env")
    pointer, frozen = put(machine.workdir / ".git"), put(machine.workdir / "sub/.git")
    key, conf = put(machine.home / ".ssh/id"), put(machine.home / ".openclaw/delivery.conf")
    profile = Profile(
        machine, read=(blob.parent,), frozen=(frozen,), replaced={pointer: put(machine.root / "p")}
    )
    writable = [machine.workdir / "sub/file", machine.cache / "file", machine.private / "home/file"]
    paths = [*writable, blob, pointer, frozen, secret, key, conf, machine.private / "lent.json"]
    assert [path for path in paths if profile.allows("file-write*", path)] == writable
    assert [path for path in paths if profile.allows("file-read*", path)] == [
        *writable,
        blob,
        pointer,
        frozen,
    ]
    pinned = re.findall(r'\(deny file-write-unlink \(literal \(param "(\w+)"', profile.text)
    assert frozen.parent in {profile.parameters[name] for name in pinned}


def test_a_read_only_workdir_and_its_pointer_can_be_read_but_not_written(machine: Machine) -> None:
    paths = [put(machine.workdir / "build/file"), put(machine.workdir / ".git")]
    replaced = {paths[1]: put(machine.root / "p")}
    profile = Profile(machine, read_only=True, write=(paths[0].parent,), replaced=replaced)
    assert all(profile.allows("file-read*", path) for path in paths)
    assert not any(profile.allows("file-write*", path) for path in paths)


def test_only_opened_sockets_and_the_sandboxs_own_can_be_reached(machine: Machine) -> None:
    with listening(machine.root / "run/a") as opened, listening(machine.root / "run/b") as other:
        profile = Profile(machine, sockets=(opened,), read=(opened.parent,))
    own = machine.private / "tmp/own"
    assert [path for path in (opened, other, own) if profile.allows("network-outbound", path)] == [
        opened,
        own,
    ]


def test_variables_lead_to_the_agents_files_and_the_users_settings(machine: Machine) -> None:
    login, chat = (
        put(machine.root / "codex/auth.json", "login"),
        put(machine.root / "codex/sessions/one", "chat"),
    )
    settings = put(machine.home / ".agent/settings", "settings")
    put(machine.home / ".npmrc", f"fund=false\n_auth={SECRET}\n")
    machine.env |= {"CODEX_HOME": str(login.parent), "GH_TOKEN": SECRET}
    profile = Profile(machine, agent=AgentFiles((settings,), (chat.parent,), (login,)))
    env = profile.command.env
    names = [("CODEX_HOME", "auth.json"), ("CODEX_HOME", "sessions/one"), ("HOME", ".agent/settings")]
    files = [Path(env[variable], name).resolve() for variable, name in (*names, ("HOME", ".npmrc"))]
    with loan.lent(machine.private, profile.layout.copies):
        assert [file.read_text() for file in files] == ["login", "chat", "settings", "fund=false\n"]
    assert all(profile.allows("file-write*", file) for file in (*files, Path(env["TMPDIR"])))
    assert not profile.allows("file-read*", login)
    assert not Profile(machine).allows("file-read*", files[0])
    assert "GH_TOKEN" not in env


def test_the_keychain_is_shut_unless_it_is_opened(machine: Machine) -> None:
    keychains = put(machine.home / "Library/Keychains/login").parent
    assert "SecurityServer" not in Profile(machine).text
    assert "SecurityServer" in Profile(machine, read=(keychains,)).text


def test_agents_are_led_away_from_the_keychain_and_from_tmp(machine: Machine) -> None:
    profile = Profile(machine)
    assert profile.allows("file-write*", Path(profile.command.env["CLAUDE_CODE_TMPDIR"]))
    assert profile.command.env["SSL_CERT_FILE"] == "/private/etc/ssl/cert.pem"
    machine.env["SSL_CERT_FILE"] = own = str(put(machine.root / "company.pem"))
    assert Profile(machine).command.env["SSL_CERT_FILE"] == own
