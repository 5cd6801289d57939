"""Where there is no sandbox, the error names both ways out."""

import subprocess
import sys
from pathlib import Path

import pytest

from delivery.core.errors import DeliveryError
from delivery.workspace.sandbox import remedies
from delivery.workspace.sandbox.launch import require
from tests.workspace.sandbox.machine import put

REQUIRE = "from delivery.workspace.sandbox.launch import require; require(); print('available')"


def test_this_machine_has_a_sandbox() -> None:
    assert subprocess.check_output([sys.executable, "-c", REQUIRE], text=True) == "available\n"


def test_a_missing_bubblewrap_names_the_install_command(
    monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DeliveryError, match=r"not installed.*`.*bubblewrap`.*sandbox=off in ~/.openclaw/"):
        require()


def test_a_system_that_refuses_namespaces_is_reported_on_one_line() -> None:
    refusing = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--cap-drop", "ALL", "--disable-userns"]
    result = subprocess.run([*refusing, sys.executable, "-c", REQUIRE], capture_output=True, text=True)
    error = result.stderr.splitlines()[-1]
    assert "DeliveryError: bubblewrap can't start a sandbox here (bwrap: " in error
    assert "sandbox=off" in error


@pytest.mark.parametrize(
    ("file", "value", "fix"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", "apparmor_parser"),
        ("proc/sys/kernel/unprivileged_userns_clone", "0", "kernel.unprivileged_userns_clone=1"),
        ("proc/sys/user/max_user_namespaces", "0", "user.max_user_namespaces="),
        (".dockerenv", "", "seccomp=unconfined"),
    ],
)
def test_each_restriction_gets_its_own_fix(tmp_path: Path, file: str, value: str, fix: str) -> None:
    assert fix not in remedies.refused("denied", tmp_path).fix
    put(tmp_path / file, f"{value}\n")
    assert fix in remedies.refused("denied", tmp_path).fix
