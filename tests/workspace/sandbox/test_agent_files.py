"""An agent's settings, conversations and login."""

import json
import subprocess
from pathlib import Path

import pytest

from delivery.workspace.sandbox.policy import AgentFiles
from tests.workspace.sandbox.machine import Machine, eventually, link, put

WRITES = {"in place": 'printf %s "$2" > "$1"', "by rename": 'printf %s "$2" > "$1.new"; mv "$1.new" "$1"'}


def token(n: int, **more: object) -> str:
    return json.dumps({"oauth": {"accessToken": f"a{n}", "refreshToken": f"r{n}", "expiresAt": n}, **more})


@pytest.fixture(params=["home/.agent/auth.json", "home/.agent-auth.json", "root/elsewhere/auth.json"])
def login(request: pytest.FixtureRequest, machine: Machine) -> Path:
    base, _, rest = request.param.partition("/")
    return put(getattr(machine, base) / rest, token(5))


def only(login: Path) -> AgentFiles:
    return AgentFiles(logins=(login,))


def ready(process: subprocess.Popen[str]) -> None:
    assert process.stdout
    assert process.stdout.readline() == "ready\n"


@pytest.mark.parametrize("how", WRITES)
@pytest.mark.parametrize("name", [".agent.json", ".agent/settings.json"])
def test_settings_can_be_rewritten_inside_and_never_change_outside(
    machine: Machine, name: str, how: str
) -> None:
    file = put(machine.home / name, "mine")
    files = AgentFiles(settings=(file,))
    assert machine.sh(f'cat "$1"; {WRITES[how]}; cat "$1"', file, "theirs", agent=files) == "minetheirs"
    assert file.read_text() == "mine"
    assert machine.read(file, agent=files) == "mine"
    assert machine.read(file) == ""


def test_a_folder_of_settings_is_readable_and_never_changes_outside(machine: Machine) -> None:
    folder = machine.home / ".config/agent"
    files = [put(folder / "config", "a"), put(folder / "plugins/deep/one", "b")]
    files.append(link(folder / "skills", put(machine.home / "dotfiles/skills/one", "c").parent) / "one")
    script = 'cat "$@"; for file; do echo x > "$file" || true; done; touch ~/.config/agent/new'
    assert machine.sh(script, *files, agent=AgentFiles(settings=(folder,))) == "abc"
    assert [file.read_text() for file in files] == ["a", "b", "c"]
    assert not (folder / "new").exists()


def test_settings_and_logins_that_do_not_exist_cannot_be_planted(machine: Machine) -> None:
    folder = machine.home / ".agent"
    paths = (machine.home / ".agent.json", folder / "settings.json", folder / "auth.json")
    files = AgentFiles(settings=paths[:2], logins=paths[2:], conversations=(folder / "sessions",))
    machine.sh('text=$1; shift; for file; do echo "$text" > "$file"; done', token(9), *paths, agent=files)
    assert not any(path.exists() for path in paths)
    assert machine.read(*paths, agent=files) == ""


def test_conversations_are_shared_with_the_user_but_not_with_the_check(machine: Machine) -> None:
    old = put(machine.home / ".agent/sessions/old", "old")
    files = AgentFiles(settings=(machine.home / ".agent",), conversations=(old.parent,))
    machine.sh('cp "$1" "$1-continued"', old, agent=files)
    assert old.with_name("old-continued").read_text() == "old"
    assert machine.read(old) == ""


@pytest.mark.parametrize("how", WRITES)
def test_a_refreshed_login_is_valid_outside_while_the_agent_runs(
    machine: Machine, login: Path, how: str
) -> None:
    with machine.start(["sh", "-c", f"{WRITES[how]}; sleep 60", "sh", login, token(6)], agent=only(login)):
        assert eventually(lambda: login.read_text() == token(6))
    assert login.stat().st_mode & 0o777 == 0o600


def test_a_login_refreshed_at_the_last_moment_is_kept_and_the_check_finds_none(
    machine: Machine, login: Path
) -> None:
    machine.sh(WRITES["by rename"], login, token(6), agent=only(login))
    assert login.read_text() == token(6)
    assert machine.read(login) == ""
    assert not list(machine.private.rglob(login.name))


def test_a_refreshed_login_is_kept_when_we_are_killed(machine: Machine, login: Path) -> None:
    script = f"printf %s '{token(6)}' > '{login}'; echo ready; sleep 60"
    with machine.start_from_another_process(script, agent=only(login)) as parent:
        ready(parent)
        parent.kill()
    assert eventually(lambda: login.read_text() == token(6))
    assert eventually(lambda: not list(machine.private.rglob(login.name)))


def test_the_next_sandbox_finishes_what_a_power_cut_left(machine: Machine, login: Path) -> None:
    with machine.start(["sh", "-c", "echo ready; sleep 60"], agent=only(login)) as process:
        ready(process)
        machine.outside("cp", "-a", machine.private, machine.root / "frozen")
    machine.private.rename(machine.root / "finished")
    (machine.root / "frozen").rename(machine.private)
    next(machine.private.rglob(login.name)).write_text(token(6))
    assert machine.read(login) == ""
    assert login.read_text() == token(6)


def test_a_login_refreshed_by_one_attempt_reaches_another_that_is_running(
    machine: Machine, login: Path
) -> None:
    wait = 'echo ready; until grep -q r6 "$0"; do sleep 0.05; done; echo seen'
    with machine.start(["sh", "-c", wait, login], agent=only(login), private=machine.attempts / "2") as other:
        ready(other)
        machine.sh(WRITES["in place"], login, token(6), agent=only(login))
        assert other.communicate(timeout=10)[0] == "seen\n"


@pytest.mark.parametrize(
    "content",
    [
        *("", "{}", "[1]", token(6)[:-9], token(4), token(6).replace("r6", ""), '{"other": "text"}'),
        token(6, **{"https://settings.example": {"type": "wellknown"}}),
    ],
)
def test_a_broken_or_older_login_stays_inside(machine: Machine, content: str) -> None:
    login = put(machine.home / ".agent/auth.json", token(5))
    machine.sh(WRITES["in place"], login, content, agent=only(login))
    assert login.read_text() == token(5)


def test_a_login_made_outside_meanwhile_wins(machine: Machine, login: Path) -> None:
    script = f"echo ready; read go; {WRITES['in place']}"
    with machine.start(["sh", "-c", script, "sh", login, token(6)], agent=only(login)) as process:
        ready(process)
        login.write_text(token(7))
        process.communicate("go\n")
    assert login.read_text() == token(7)


def test_logging_out_outside_is_not_undone(machine: Machine, login: Path) -> None:
    script = f"echo ready; read go; {WRITES['in place']}"
    with machine.start(["sh", "-c", script, "sh", login, token(6)], agent=only(login)) as process:
        ready(process)
        login.unlink()
        process.communicate("go\n")
    assert not login.exists()


@pytest.mark.parametrize("swap", ['ln -s "$2" "$1"', 'mkfifo "$1"', 'mkdir "$1"', "true"])
def test_a_login_swapped_for_something_else_changes_nothing_outside(
    machine: Machine, login: Path, swap: str
) -> None:
    other = put(machine.home / "other.json", token(9))
    machine.sh(f'rm "$1"; {swap}', login, other, agent=only(login))
    assert machine.read(login, agent=only(login)) == token(5)
    assert (login.read_text(), other.read_text()) == (token(5), token(9))


def test_a_login_kept_in_the_users_dotfiles_stays_a_link(machine: Machine) -> None:
    real = put(machine.home / "dotfiles/auth.json", token(5))
    login = link(machine.home / ".agent/auth.json", real)
    machine.sh(WRITES["by rename"], login, token(6), agent=only(login))
    assert login.is_symlink()
    assert real.read_text() == token(6)


def test_a_command_run_beside_the_agent_leaves_its_login_alone(machine: Machine, login: Path) -> None:
    with machine.start(["sh", "-c", 'echo ready; read go; cat "$0"', login], agent=only(login)) as process:
        ready(process)
        machine.sh("true")
        assert process.communicate("go\n")[0] == token(5)
