"""The user's programs run wherever they are installed, and what lies beside them stays shut."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import delivery
from tests.workspace.sandbox.machine import Machine, link, program, put

BESIDE = 'cat "$(dirname "$(readlink -f "$0")")/{}"'
# The folder on PATH, the program, the file that it loads, and a secret nearby. All are relative to the home.
INSTALLATIONS = {
    "pyenv": (".pyenv/shims", ".pyenv/shims/tool", "../versions/3.12/lib/data", ".pyenv/../.netrc"),
    "nvm": (".nvm/v22/bin", ".nvm/v22/lib/node_modules/tool/cli", "../other/data", ".nvm/v22/etc/npmrc"),
    "npm prefix": (".npm-global/bin", ".npm-global/lib/node_modules/@a/b/cli", "../c/data", ".npm-global/x"),
    "rustup": (".cargo/bin", ".cargo/bin/tool", "../../.rustup/toolchains/data", ".cargo/credentials.toml"),
    "go install": ("go/bin", "go/bin/tool", "data", "go/src/private/main.go"),
    "native installer": (
        ".local/bin",
        ".local/share/tool/versions/2",
        "data",
        ".local/share/other/auth.json",
    ),
    "~/bin": ("bin", "bin/tool", "data", "lib/diary"),
    "node_modules": ("project/node_modules/.bin", "project/node_modules/a/cli", "../b/data", "project/.env"),
    "checkout's bin": ("project/bin", "project/bin/tool", "data", "project/bin/.env"),
    "temp folder": ("../scripts", "../scripts/tool", "data", "../beside"),
}


def venv(folder: Path) -> Path:
    """With one module in it, `installed`. Returns its python."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    put(Path(sysconfig.get_path("purelib", vars={"base": str(folder)})) / "installed.py", "print('loaded')")
    return folder / "bin/python"


@pytest.mark.parametrize("name", INSTALLATIONS)
def test_a_program_on_path_finds_its_files_and_no_secret(machine: Machine, name: str) -> None:
    on_path, tool, data, secret = INSTALLATIONS[name]
    folder, real = machine.home / on_path, program(machine.home / tool, BESIDE.format(data))
    if real != folder / "tool":
        link(folder / "tool", real)
    put(real.parent / data, "loaded")
    machine.on_path(folder)
    assert machine.sh('tool; cat "$1" || true', put(machine.home / secret)) == "loaded"


@pytest.mark.parametrize("mark", ["conda-meta/history", "go.env", "Cellar/formula", "jmods/base"])
def test_an_installation_on_path_is_readable_whole(machine: Machine, mark: str) -> None:
    prefix = machine.home / "installed"
    put(prefix / mark, "")
    put(prefix / "any/data", "loaded")
    machine.on_path(program(prefix / "bin/tool", BESIDE.format("../any/data")).parent)
    assert machine.sh("tool") == "loaded"


@pytest.mark.parametrize("folder", ["home", "checkout"])
def test_the_home_or_checkout_on_path_shows_only_its_programs(machine: Machine, folder: str) -> None:
    machine.on_path(program(getattr(machine, folder) / "tool", "echo ran").parent)
    assert machine.sh('tool; cat "$1" || true', put(getattr(machine, folder) / "diary")) == "ran"


@pytest.mark.parametrize("place", [".venv", "."])
def test_a_venv_in_the_checkout_works_and_the_checkout_stays_shut(machine: Machine, place: str) -> None:
    machine.on_path(venv(machine.checkout / place).parent)
    secrets = (put(machine.checkout / "secrets.py"), put(machine.checkout / ".git/config"))
    assert machine.sh('python -m installed; cat "$@" || true', *secrets) == "loaded"


def test_a_link_into_a_pipx_or_uv_tool_folder_works(machine: Machine) -> None:
    python = venv(machine.home / ".local/share/uv/tools/tool")
    wrapper = f"'''exec' \"{python}\" \"$0\" \"$@\"\n' '''\nimport installed"
    machine.on_path(link(machine.home / ".local/bin/tool", program(python.with_name("tool"), wrapper)).parent)
    assert machine.sh("tool") == "loaded"


def test_a_scripts_interpreter_is_found_wherever_it_is(machine: Machine) -> None:
    script = program(machine.home / "bin/tool", "import installed", venv(machine.root / "env"))
    assert machine.run(script).stdout == "loaded\n"
    machine.on_path(script.parent)
    assert machine.sh("tool") == "loaded"


@pytest.mark.parametrize("before", [(), ("env", "A=b")])
def test_a_users_own_driver_starts(machine: Machine, before: tuple[str, ...]) -> None:
    agent = put(
        machine.root / "else where/agent.py", "import helper, os; print(sorted(os.listdir(helper.here)))"
    )
    put(agent.with_name("helper.py"), "import installed, os; here = os.path.dirname(__file__)")
    put(agent.with_name("diary"))
    result = machine.run(*before, venv(machine.root / "some where"), "-B", agent)
    assert result.stdout == "loaded\n['agent.py', 'helper.py']\n", result.stderr


def test_files_named_in_the_users_own_command_are_readable(machine: Machine) -> None:
    plan, options = put(machine.home / "plan.json", "plan"), put(machine.home / "options", "options")
    words = ("agent", str(plan), f"--config={options}", str(machine.home), "/no/such/file")
    assert machine.read(plan, options, put(machine.home / "diary"), user_command=words) == "planoptions"


def test_a_link_planted_on_path_opens_nothing(machine: Machine) -> None:
    private = program(machine.home / "private/tool", "echo private")
    planted = link(machine.workdir / "node_modules/.bin/tool", private)
    machine.on_path(planted.parent, link(machine.cache / "bin", private.parent))
    assert machine.run(planted).returncode == 127
    assert machine.read(private, user_command=(str(planted),)) == ""


def test_a_hook_that_links_into_the_checkout_runs(machine: Machine) -> None:
    program(machine.checkout / "scripts/lint", "echo linted")
    hook = link(machine.checkout / ".git/hooks/pre-commit", "../../scripts/lint")
    other = put(machine.checkout / "scripts/other")
    assert machine.sh('"$1"; cat "$2" || true', hook, other, read=(hook.parent,)) == "linted"


def test_our_own_python_runs_with_its_dependencies(machine: Machine) -> None:
    result = machine.run(sys.executable, "-c", "import delivery, typer; print(delivery.__file__)")
    assert result.stdout.strip() == delivery.__file__, result.stderr


def test_our_own_python_runs_when_installed_in_a_hidden_folder(machine: Machine) -> None:
    python = venv(machine.home / ".openclaw/venv")
    packages = next(python.parent.parent.glob("lib/*/site-packages"))
    shutil.copytree(Path(delivery.__file__).parent, packages / "delivery")
    _, *parent = machine.parent_argv(f"'{python}' -c 'import delivery; print(delivery.__file__)'")
    assert machine.outside(python, *parent) == str(packages / "delivery/__init__.py")


@pytest.mark.parametrize("name", ["git", "node", "npm", "python3", "tmux"])
def test_this_machines_own_programs_run_as_they_do_outside(machine: Machine, name: str) -> None:
    found = shutil.which(name)
    assert found
    machine.on_path(Path(found).parent)
    command = f"{name} {'-V' if name == 'tmux' else '--version'}"
    assert machine.sh(command) == machine.outside("sh", "-c", command)
