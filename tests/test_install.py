"""install.sh, in a fresh home. Package managers and sudo are stand-ins that record their calls."""

import json
import os
import pty
import shutil
import subprocess
import sysconfig
import tomllib

import pytest

from tests.test_packaging import PYTHON, ROOT, fresh_machine

INSTALLER = ROOT / "install.sh"
DATA = ".local/share/openclaw-delivery"


def stand_in(machine, name, script):
    (machine.tools / name).unlink(missing_ok=True)  # never write through a link to the real program
    (machine.tools / name).write_text(f"#!/bin/sh\n{script}\n")
    (machine.tools / name).chmod(0o755)


def recorder(machine, name, then=""):
    stand_in(machine, name, f'echo "{name} $*" >> "$HOME/../calls"\n{then}')


def calls(machine):
    record = machine.folder / "calls"
    return record.read_text().splitlines() if record.exists() else []


def without(machine, *names):
    for name in names:
        (machine.tools / name).unlink(missing_ok=True)


@pytest.fixture
def machine(tmp_path):
    """Linux, and a user who has sudo."""
    with fresh_machine(tmp_path) as machine:
        stand_in(machine, "uname", "echo Linux")
        stand_in(machine, "id", "echo 1000")
        stand_in(machine, "bwrap", "")
        recorder(machine, "sudo", then='exec "$@"')
        yield machine


def test_help_names_every_option(machine):
    text = machine.run(INSTALLER, "--help")
    assert all(option in text for option in ("--yes", "--link-bin", "--demo", "--target DIR"))


@pytest.mark.parametrize("arguments", [["--nope"], ["--yes", "stray"], ["--target"], ["--target", "--yes"]])
def test_wrong_usage_exits_2_and_changes_nothing(machine, arguments):
    assert machine.run(INSTALLER, *arguments, code=2).startswith("error: ")
    assert not (machine.home / ".local").exists()


def test_a_copy_outside_the_checkout_says_so(machine):
    assert "checkout" in machine.run(shutil.copy(INSTALLER, machine.home), "--yes", code=1)


@pytest.mark.parametrize(
    ("manager", "call"),
    [
        ("apt-get", "apt-get install -y -qq git tmux bubblewrap python3 python3-venv"),
        ("dnf", "dnf install -y git tmux bubblewrap python3.12"),
        ("pacman", "pacman -S --needed --noconfirm git tmux bubblewrap python"),
        ("zypper", "zypper --non-interactive install git tmux bubblewrap python311"),
        ("apk", "apk add git tmux bubblewrap python3"),
    ],
)
def test_what_is_missing_is_asked_of_the_package_manager_and_looked_for_again(machine, manager, call):
    without(machine, "git", "tmux", "bwrap", "python3")
    recorder(machine, manager)
    assert "Still missing or too old: git tmux bubblewrap python" in machine.run(INSTALLER, "--yes", code=1)
    assert calls(machine)[-1] == call
    assert calls(machine)[-2].startswith("sudo ")


def test_a_mac_needs_neither_sudo_nor_bubblewrap(machine):
    without(machine, "tmux", "bwrap")
    stand_in(machine, "uname", "echo Darwin")
    recorder(machine, "brew")
    machine.run(INSTALLER, "--yes", code=1)
    assert calls(machine) == ["brew install tmux"]


def test_root_needs_no_sudo(machine):
    without(machine, "tmux")
    stand_in(machine, "id", "echo 0")
    recorder(machine, "apt-get")
    machine.run(INSTALLER, "--yes", code=1)
    assert calls(machine) == ["apt-get update -qq", "apt-get install -y -qq tmux"]


@pytest.mark.parametrize(
    ("version", "asked"), [("2.37.9", "git tmux"), ("2.38.0", "tmux"), ("3.0.1 (Apple Git-200)", "tmux")]
)
def test_only_a_git_older_than_2_38_counts_as_missing(machine, version, asked):
    without(machine, "tmux")
    stand_in(machine, "git", f"echo 'git version {version}'")
    recorder(machine, "apk")
    machine.run(INSTALLER, "--yes", code=1)
    assert calls(machine)[-1] == f"apk add {asked}"


def test_a_usable_python_is_found_behind_one_that_is_not(machine):
    without(machine, "tmux")
    (machine.tools / "python3").rename(machine.tools / "python3.12")
    stand_in(machine, "python3", "exit 1")
    assert "Missing: tmux. " in machine.run(INSTALLER, "--yes", code=1)


def test_with_no_terminal_and_no_consent_it_stops_and_says_what_to_run(machine):
    without(machine, "tmux")
    recorder(machine, "dnf")
    assert "Pass --yes, or first run: sudo dnf install -y tmux" in machine.run(INSTALLER, code=1)
    assert calls(machine) == []
    assert not (machine.home / ".local").exists()


@pytest.mark.parametrize(("answer", "installs"), [(b"y\n", True), (b"n\n", False), (b"\n", False)])
def test_at_a_terminal_it_asks_first(machine, answer, installs):
    without(machine, "tmux")
    recorder(machine, "dnf")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    text = machine.run(INSTALLER, code=1, stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    assert "Run `sudo dnf install -y tmux`? [y/N]" in text
    assert bool(calls(machine)) == installs


def test_without_sudo_it_says_what_root_must_run(machine):
    without(machine, "tmux", "sudo")
    recorder(machine, "apk")
    assert "as root, then start again: apk add tmux" in machine.run(INSTALLER, "--yes", code=1)
    assert calls(machine) == []


def test_a_failing_package_manager_stops_the_install(machine):
    without(machine, "tmux")
    recorder(machine, "apk", then="exit 7")
    assert "error: apk failed" in machine.run(INSTALLER, "--yes", code=1)
    assert not (machine.home / ".local").exists()


@pytest.mark.parametrize(
    "packages", [(), ("neonize",), ("temporalio", "pyautogui", "slack_sdk", "neonize", "webview")]
)
def test_an_upgrade_asks_pip_for_the_extras_that_were_installed(machine, packages):
    for name in packages:
        (machine.home / DATA / "current/lib/python3.11/site-packages" / name).mkdir(parents=True)
    recorder(machine, "new-python", then="exit 1")
    stand_in(
        machine, "python3", '[ "$3" != venv ] || { mkdir "$4/bin"; cp "${0%/*}/new-python" "$4/bin/python"; }'
    )
    machine.run(INSTALLER, "--yes", code=1)
    every = sorted(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"])
    assert (
        calls(machine)[-1].split()[-1]
        == {0: ".", 1: ".[whatsapp]", 5: f".[{','.join(every)}]"}[len(packages)]
    )


@pytest.fixture(scope="module")
def first_install(tmp_path_factory):
    """A home with no tmux, an older skill and a stranger's `delivery`, after the one command."""
    with fresh_machine(tmp_path_factory.mktemp("install")) as machine:
        machine.checkout = machine.copy_checkout()
        (machine.tools / "tmux").rename(machine.folder / "tmux")
        recorder(machine, "apk", then='mv "$HOME/../tmux" "$HOME/../tools/"')
        recorder(machine, "sudo", then='exec "$@"')
        for name, text in {
            ".openclaw/skills/delivery/SKILL.md": "Older",
            ".local/bin/delivery": "Theirs",
        }.items():
            (machine.home / name).parent.mkdir(parents=True)
            (machine.home / name).write_text(text)
        machine.said = machine.run(machine.checkout / "install.sh", "--yes", "--link-bin", "--demo")
        lend_dependencies(machine)
        yield machine


def lend_dependencies(machine):
    """Only the first install fetches and compiles them. Later environments find those of the tests."""
    lend = f'echo "{sysconfig.get_path("purelib")}" > "$(echo "$4"/lib/*/site-packages)/lent.pth"'
    stand_in(machine, "lender", f'"{PYTHON}" "$@" || exit\n[ "$3" != venv ] || {lend}')
    machine.env["PYTHON"] = "lender"


@pytest.fixture
def installed(first_install):
    """The tests share one install, which takes a while. Each starts from an unedited checkout."""
    first_install.copy_checkout()
    return first_install


def version(machine):
    return machine.run(machine.home / ".local/bin/delivery", "--version")


def environments(machine):
    return set((machine.home / DATA).glob("env.*"))


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.registry
@pytest.mark.slow
class TestInstalling:
    def test_one_command_installs_what_is_missing_and_runs_the_demo(self, installed):
        assert calls(installed)[-1] == "apk add tmux"
        assert "Merged after 2 attempts" in installed.said

    def test_it_says_how_to_get_an_agent_and_to_extend_path(self, installed):
        assert "note: No coding agent is installed" in installed.said
        assert "npm install -g" in installed.said
        assert f"{installed.home}/.local/bin is not on PATH" in installed.said

    def test_the_command_is_a_byte_compiled_copy_of_the_checkout(self, installed):
        [packages] = (installed.home / DATA).glob("current/lib/python*/site-packages")
        [origin] = packages.glob("openclaw_delivery-*.dist-info/direct_url.json")
        assert json.loads(origin.read_text()) == {"url": installed.checkout.as_uri(), "dir_info": {}}
        assert list(packages.glob("delivery/forges/gitlab/__pycache__/adapter.*.pyc"))
        shutil.rmtree(installed.checkout)
        assert version(installed).startswith("delivery ")

    def test_what_stood_in_the_way_is_kept_and_is_no_second_skill(self, installed):
        skills = installed.home / ".openclaw/skills"
        [skill], [program] = skills.glob("delivery.bak.*"), installed.home.glob(".local/bin/delivery.bak.*")
        assert {path.name: path.read_text() for path in skill.iterdir()} == {"SKILL.md.bak": "Older"}
        assert program.read_text() == "Theirs"
        assert (skills / "delivery/SKILL.md").read_text().startswith("---\nname: delivery\n")

    def test_a_host_is_given_the_command_that_outlasts_an_upgrade(self, installed):
        installed.run(installed.home / ".local/bin/delivery", "install", "claude")
        entry = json.loads((installed.home / ".claude.json").read_text())["mcpServers"]["delivery"]
        assert entry["command"] == str(installed.home / DATA / "current/bin/delivery")
        assert (installed.home / ".claude/skills/coding/SKILL.md").is_file()

    def test_repeating_it_upgrades_and_removes_only_environments_that_nothing_uses(self, installed):
        data, skills = installed.home / DATA, installed.home / "other skïlls"
        previous, unused, busy = (data / "current").resolve(), data / "env.unused", data / "env.busy"
        linked = installed.home / "dotfiles"
        for folder in (unused, busy, skills, linked):
            folder.mkdir()
        (linked / "SKILL.md").write_text("Mine")
        (skills / "delivery").symlink_to(linked)
        for folder in (installed.checkout / "skills/same", skills / "same"):
            folder.mkdir()
            (folder / "SKILL.md").write_text("Unchanged")
        append(installed.checkout / "delivery/__init__.py", '__version__ = "99.0"\n')
        on_path = {"PATH": f"{installed.home}/.local/bin:{installed.tools}"}

        with subprocess.Popen([f"{busy}/bin/python"], executable="cat", stdin=subprocess.PIPE):
            arguments = ("--link-bin", "--target", skills.name)
            said = installed.run(f"../{installed.checkout.name}/install.sh", *arguments, env=on_path)

        assert version(installed) == "delivery 99.0\n"
        assert environments(installed) == {previous, busy, (data / "current").resolve()}
        assert "PATH" not in said
        assert len(list(installed.home.glob(".local/bin/*.bak.*"))) == 1
        assert [path.read_text() for path in skills.glob("*.bak.*/*")] == ["Mine"]
        assert (linked / "SKILL.md").read_text() == "Mine"
        assert not (skills / "delivery").is_symlink()

    def test_a_failed_upgrade_leaves_the_working_install_working(self, installed):
        before = version(installed), environments(installed)
        append(installed.checkout / "delivery/__init__.py", '__version__ = "100.0"\n')
        for file, damage, cause in (
            ("delivery/store/upgrade.py", "raise RuntimeError", "The demo failed"),
            ("pyproject.toml", "[not toml", "could not be installed"),
        ):
            append(installed.checkout / file, damage)
            said = installed.run(installed.checkout / "install.sh", "--link-bin", "--demo", code=1)
            assert cause in said
            assert "The earlier install is unchanged" in said
            assert (version(installed), environments(installed)) == before
        assert "Merged after" in installed.run(installed.home / ".local/bin/delivery", "demo")

    def test_a_sandbox_that_cannot_start_fails_with_the_fix(self, machine):
        stand_in(machine, "bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
        lend_dependencies(machine)
        said = machine.run(INSTALLER, "--link-bin", "--demo", code=1)
        assert "No permissions to create new namespace" in said
        assert "sandbox=off" in said
        assert version(machine).startswith("delivery ")
        assert calls(machine) == []
