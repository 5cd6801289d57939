"""The wheel, the sdist and a git URL each give a working command, far from the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = [pytest.mark.registry, pytest.mark.slow]

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
PYTHON = Path(sys.executable).resolve()
_TOOLS = (
    *("bash", "sh", "env", "cat", "cp", "date", "diff", "dirname", "id", "ln", "mkdir", "mktemp", "mv"),
    *("readlink", "rm", "sleep", "uname", "git", "tmux", "bwrap"),
)
_FOR_THE_INDEX = (
    "PIP_",
    "UV_",
    "SSL_CERT_",
    "REQUESTS_CA_",
    "CURL_CA_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
)


class Machine:
    """A fresh home, and a PATH with only what the installer may count on: no agent or package manager."""

    def __init__(self, folder, sockets):
        self.folder = folder / "a plàce"
        self.home, self.tools = self.folder / "my hóme", self.folder / "tools"
        self.home.mkdir(parents=True)
        self.tools.mkdir()
        for name in _TOOLS:
            if found := shutil.which(name):
                (self.tools / name).symlink_to(found)
        (self.tools / "python3").symlink_to(PYTHON)
        self.env = {
            "UV_CACHE_DIR": str(Path.home() / ".cache/uv"),
            "PIP_CACHE_DIR": str(Path.home() / ".cache/pip"),
            **{name: value for name, value in os.environ.items() if name.upper().startswith(_FOR_THE_INDEX)},
            "HOME": str(self.home),
            "PATH": str(self.tools),
            "LANG": "C.UTF-8",
            "TMUX_TMPDIR": sockets,
        }
        for name in (".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"):
            if (Path.home() / name).is_file():
                (self.home / name).parent.mkdir(parents=True)
                shutil.copy(Path.home() / name, self.home / name)

    def run(self, *argv, code=0, stdin=subprocess.DEVNULL, cwd=None, env=None):
        """Both streams together, as a person sees them."""
        done = subprocess.run(
            list(map(str, argv)),
            env=self.env | (env or {}),
            cwd=cwd or self.home,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == code, done.stdout
        return done.stdout

    def copy_checkout(self):
        """The working tree, with its uncommitted files and without the ignored ones."""
        checkout = self.folder / "the chéckout"
        shutil.rmtree(checkout, ignore_errors=True)
        for name in source_files():
            (checkout / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, checkout / name)
        return checkout


def source_files():
    argv = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(argv, cwd=ROOT, text=True).split("\0")
    return [name for name in names if (ROOT / name).is_file()]


@contextmanager
def fresh_machine(folder):
    with tempfile.TemporaryDirectory(prefix="tmux") as sockets:  # a socket's path must be short
        yield Machine(folder, sockets)


@pytest.fixture
def machine(tmp_path):
    with fresh_machine(tmp_path) as machine:
        yield machine


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The sdist, the wheel that was built from it, and the files that went in."""
    with fresh_machine(tmp_path_factory.mktemp("build")) as machine:
        checkout = machine.copy_checkout()
        names = {str(path.relative_to(checkout)) for path in checkout.rglob("*") if path.is_file()}
        (checkout / "private-notes.txt").write_text("Not for publishing.\n")
        machine.run(UV, "build", "--python", PYTHON, "--out-dir", machine.home, checkout)
        shutil.rmtree(checkout)
        [sdist], [wheel] = (machine.home.glob(f"openclaw_delivery-*.{end}") for end in ("tar.gz", "whl"))
        return sdist, wheel, names


def environment(machine):
    machine.run(UV, "venv", "--python", PYTHON, machine.home / "venv")
    return machine.home / "venv/bin"


def test_the_wheel_holds_every_file_of_the_package_and_the_skills(built):
    _, wheel, names = built
    with zipfile.ZipFile(wheel) as archive:
        inside = {name for name in archive.namelist() if ".dist-info/" not in name}
    package = {name for name in names if name.startswith("delivery/")}
    assert inside == package | {f"delivery/{name}" for name in names if name.startswith("skills/")}
    assert inside >= {
        "delivery/demo/agent.py",
        "delivery/evidence/templates/retry.md",
        "delivery/hosts/openclaw_plugin/index.js",
        "delivery/skills/delivery/SKILL.md",
        "delivery/store/migrations/env.py",
        "delivery/workspace/sandbox/base.sb",
    }


def test_the_sdist_holds_the_installer_and_no_stray_file(built):
    with tarfile.open(built[0]) as archive:
        modes = {member.name.partition("/")[2]: member.mode for member in archive}
    assert modes["install.sh"] & 0o100
    assert "skills/delivery/SKILL.md" in modes
    assert "private-notes.txt" not in modes


def test_the_wheel_from_the_sdist_runs_the_demo_on_the_oldest_dependencies_allowed(built, machine):
    programs, requirements = environment(machine), ROOT / "pyproject.toml"
    install = (UV, "pip", "install", "--python", programs / "python", "--resolution", "lowest-direct")
    machine.run(*install, "--requirement", requirements, built[1])
    assert "spawn" in machine.run(programs / "delivery", "--help")
    (machine.home / ".openclaw").mkdir()
    (machine.home / ".openclaw/openclaw.json").write_text("{mcp: {}, /* JSON5 */}")
    for host in ("openclaw", "codex"):
        machine.run(programs / "delivery", "install", host)
    assert machine.run(programs / "delivery", "mcp") == ""  # it starts, and ends with its input
    assert "Merged after 2 attempts" in machine.run(programs / "delivery", "demo")


def test_pip_installs_a_working_command_from_a_git_url(machine):
    checkout, programs = machine.copy_checkout(), environment(machine)
    git = ("git", "-C", checkout, "-c", "user.name=Developer", "-c", "user.email=developer@example.org")
    for step in (("init",), ("add", "."), ("commit", "-m", "Everything")):
        machine.run(*git, *step)
    pip = (sys.executable, "-m", "pip", "--python", programs / "python")
    # uv is quicker with the dependencies, and tests/test_install.py has pip fetch them.
    machine.run(
        UV, "pip", "install", "--python", programs / "python", "--requirement", ROOT / "pyproject.toml"
    )
    machine.run(*pip, "install", "--no-compile", f"git+{checkout.as_uri()}")
    shutil.rmtree(checkout)
    machine.run("git", "init")
    assert "swarm.db" in machine.run(programs / "delivery", "init")
