"""Real package managers, with this machine's registry settings in a fresh home."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.workspace.sandbox.machine import Machine, program, put

pytestmark = pytest.mark.slow
_REGISTRY_VARIABLE = re.compile(r"PIP_|UV_|NPM_CONFIG_|RUSTUP_|.*(CERT|CA_BUNDLE|PROXY)", re.IGNORECASE)


@pytest.fixture
def user(machine: Machine) -> Machine:
    machine.env |= {name: value for name, value in os.environ.items() if _REGISTRY_VARIABLE.match(name)}
    machine.env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    machine.env.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
    for name in (".npmrc", ".config/pip/pip.conf", ".config/uv/uv.toml"):
        if (Path.home() / name).exists():
            put(machine.home / name, (Path.home() / name).read_text())
    return machine


def next_attempt(user: Machine) -> dict[str, Path]:
    (user.attempts / "task 2").mkdir()
    return {"workdir": user.attempts / "task 2", "private": user.attempts / "task 2.private"}


@pytest.mark.registry
def test_pip_installs_into_a_venv(user: Machine) -> None:
    user.sh("python -m venv .venv; .venv/bin/pip install six==1.16.0")
    assert user.sh(".venv/bin/python -c 'import six; print(six.__version__)'") == "1.16.0"
    assert user.sh(".venv/bin/pip cache dir") == str(user.cache / "pip")
    assert not (user.home / ".cache").exists()


@pytest.mark.registry
def test_uv_installs_and_the_next_attempt_is_warm(user: Machine) -> None:
    script = "uv venv -q; uv pip install -q {} six==1.16.0; .venv/bin/python -c 'import six; print(six.PY3)'"
    assert user.sh(script.format("")) == "True"
    assert user.sh(script.format("--offline"), **next_attempt(user)) == "True"


@pytest.mark.registry
def test_a_tool_installed_by_the_setup_is_there_for_the_check(user: Machine) -> None:
    user.on_path(program(user.home / ".local/bin/mine", "true").parent)
    user.sh("uv tool install -q pyflakes==3.2.0")
    assert user.sh("pyflakes --version").startswith("3.2.0")
    assert [path.name for path in (user.home / ".local").rglob("*")] == ["bin", "mine"]


@pytest.mark.registry
def test_npm_installs_and_the_next_attempt_is_warm(user: Machine) -> None:
    script = (
        "echo {{}} > package.json; npm install -s {} is-number@7.0.0; node -p 'require(\"is-number\")(1)'"
    )
    assert user.sh(script.format("--no-audit")) == "true"
    assert user.sh(script.format("--offline"), **next_attempt(user)) == "true"
    assert not (user.home / ".npm").exists()


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_cargo_fetches_builds_and_installs_and_the_next_attempt_is_warm(user: Machine) -> None:
    source = user.root / "answer"
    put(source / "Cargo.toml", '[package]\nname = "answer"\nversion = "1.0.0"\nedition = "2021"\n')
    put(source / "src/lib.rs", "pub const VALUE: u8 = 42;")
    commit = "git init -q; git add -A; git -c user.name=T -c user.email=t@example.com commit -qm one"
    user.outside("sh", "-ec", commit, cwd=source)
    script = f"""
        cargo init -q --name app --vcs none
        echo 'answer = {{ git = "{source.as_uri()}" }}' >> Cargo.toml
        echo 'fn main() {{ println!("{{}}", answer::VALUE) }}' > src/main.rs
        cargo install -q --debug --path . "$@"; app
    """
    assert user.sh(script, read=(source,)) == "42"
    assert user.sh(script, "--offline", **next_attempt(user)) == "42"
    assert not (user.home / ".cargo").exists()
