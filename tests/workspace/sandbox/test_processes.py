"""How the command starts and ends."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from delivery.workspace.sandbox.launch import confined
from tests.workspace.sandbox.machine import Machine, program, put

# Output ends only when the detached child, which holds it too, has gone.
STUBBORN = "trap '' TERM HUP; setsid sleep 60 & echo started; sleep 60"
REPOSITORY = Path(__file__).parents[3]


def test_input_output_and_the_exit_code_pass_through(machine: Machine) -> None:
    with machine.start(["sh", "-c", "cat; echo problem >&2; exit 7"]) as process:
        assert process.communicate("prompt") == ("prompt", "problem\n")
    assert process.returncode == 7


def test_a_missing_program_exits_as_it_would_in_a_shell(machine: Machine) -> None:
    result = machine.run("no-such-agent")
    assert (result.returncode, result.stderr) == (127, "sandbox: no-such-agent: No such file or directory\n")


def test_the_command_has_no_capabilities_and_inherits_nothing_of_ours(machine: Machine) -> None:
    status = dict(line.split(":", 1) for line in machine.sh("cat /proc/self/status").splitlines())
    assert [int(status[name], 16) for name in ("CapEff", "CapPrm", "CapBnd", "NoNewPrivs")] == [0, 0, 0, 1]
    assert not int(status["SigIgn"], 16) & 1 << (signal.SIGPIPE - 1)
    assert machine.run("ls", "/proc/self/fd").stdout.split() == ["0", "1", "2", "3"]  # 3 is the listing


def test_the_hosts_processes_are_out_of_sight(machine: Machine) -> None:
    assert machine.sh("cd /proc; echo [0-9]*") == "1 2"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_everything_inside(machine: Machine, number: int) -> None:
    with machine.start(["sh", "-c", STUBBORN]) as process:
        assert process.stdout
        assert process.stdout.readline() == "started\n"
        process.send_signal(number)
        assert process.communicate(timeout=10)[0] == ""


def test_nothing_outlives_the_command(machine: Machine) -> None:
    with machine.start(["sh", "-c", "setsid sleep 60 & echo done"]) as process:
        assert process.communicate(timeout=10)[0] == "done\n"


def test_a_sandbox_killed_while_it_starts_runs_nothing(machine: Machine) -> None:
    for milliseconds in range(12):
        with confined(machine.policy(), ["sh", "-c", "sleep 1; touch survived"]) as command:
            process = subprocess.Popen(command.argv, env=command.env, cwd=machine.workdir, process_group=0)
            time.sleep(milliseconds / 1000)
            process.kill()
            process.wait()
            time.sleep(0.1)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    time.sleep(1.2)
    assert not (machine.workdir / "survived").exists()


def test_the_sandbox_dies_with_the_process_that_started_it(machine: Machine) -> None:
    with machine.start_from_another_process(STUBBORN) as parent:
        assert parent.stdout
        assert parent.stdout.readline() == "started\n"
        parent.kill()
        assert parent.communicate(timeout=10)[0] == ""


def test_nothing_in_the_worktree_runs_outside(machine: Machine) -> None:
    escaped = machine.root / "escaped"
    for name in ("git", "bwrap", "bin/git", "bin/bwrap"):
        program(machine.workdir / name, f"touch '{escaped}'")
    put(machine.workdir / "ctypes.py", "raise SystemExit(3)")
    put(machine.workdir / "libc.so.6", "not a library")
    machine.on_path(machine.workdir / "bin", Path())
    machine.env |= {"PYTHONPATH": "."}
    assert machine.sh("echo ran") == "ran"
    assert not escaped.exists()
    with confined(machine.policy(env=machine.env | {"LD_LIBRARY_PATH": ":/lib"}), ["true"]) as command:
        assert "LD_LIBRARY_PATH" not in command.env


@pytest.mark.slow
def test_every_promise_holds_for_the_other_kind_of_user() -> None:
    """CI runs as root and people don't. bubblewrap and file permissions treat the two differently."""
    mapping = ["--map-user=1000", "--map-group=1000"] if os.getuid() == 0 else ["--map-root-user"]
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-m",
        "not slow and not registry",
    ]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    result = subprocess.run(
        ["unshare", "--user", *mapping, *tests, str(Path(__file__).parent)],
        cwd=REPOSITORY,
        env=env,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
