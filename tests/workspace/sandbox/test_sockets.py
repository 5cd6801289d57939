"""The network is shared. The host's Unix sockets are not."""

import ctypes
import socket
import sys

import pytest

from tests.workspace.sandbox.machine import Machine, listening, program

LANDLOCK_VERSION = ctypes.CDLL(None).syscall(444, None, 0, 1) if sys.platform == "linux" else 0


def test_a_host_socket_is_out_of_reach_until_it_is_opened(machine: Machine) -> None:
    with listening(machine.root / "run/docker.sock") as docker, listening(machine.root / "run/ssh") as agent:
        machine.env["SSH_AUTH_SOCK"] = str(agent)
        assert not machine.connects(docker)
        assert machine.connects(docker, sockets=(docker,))
        assert not machine.connects(agent, sockets=(docker,))
        assert machine.connects(agent, sockets=(agent,))


def test_a_socket_in_a_readable_folder_is_out_of_reach(machine: Machine) -> None:
    folder = program(machine.root / "tools/tool", "true").parent
    with listening(folder / "daemon.sock") as daemon:
        assert not machine.connects(daemon, read=(folder,))
        assert machine.connects(daemon, read=(folder,), sockets=(daemon,))
        machine.on_path(folder)
        assert not machine.connects(daemon)


@pytest.mark.parametrize("opened", ["nothing", "read", "write"])
def test_the_tmux_server_is_out_of_reach(machine: Machine, opened: str) -> None:
    folder = machine.root / "sockets"
    folder.mkdir()
    machine.env["TMUX_TMPDIR"] = str(folder)
    machine.outside("tmux", "-L", "test", "-f", "/dev/null", "new-session", "-d", "sleep 60")
    try:
        path = machine.outside("tmux", "-L", "test", "display-message", "-p", "#{socket_path}")
        changes = {} if opened == "nothing" else {opened: (folder,)}
        assert machine.sh('tmux -S "$1" list-sessions || echo refused', path, **changes) == "refused"
    finally:
        machine.outside("tmux", "-L", "test", "kill-server")


@pytest.mark.skipif(LANDLOCK_VERSION < 6, reason="the kernel can't scope abstract sockets")
def test_the_hosts_abstract_sockets_are_out_of_reach(machine: Machine) -> None:
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"\0{machine.root}")
        server.listen()
        script = "import socket, sys; socket.socket(socket.AF_UNIX).connect('\\0' + sys.argv[1])"
        assert "PermissionError" in machine.run(sys.executable, "-c", script, machine.root).stderr


def test_the_sandboxs_own_sockets_ports_and_shared_memory_work(machine: Machine) -> None:
    script = """
import multiprocessing, os, socket
for family, address in [
    (socket.AF_UNIX, "/tmp/own"), (socket.AF_UNIX, "own"), (socket.AF_UNIX, b"\\0" + os.urandom(8)),
    (socket.AF_INET, ("localhost", 0)),
]:
    server = socket.socket(family)
    server.bind(address)
    server.listen()
    socket.socket(family).connect(server.getsockname())
with multiprocessing.Pool(1) as pool:
    print(pool.map(abs, [-7]))
"""
    assert machine.sh('"$1" -c "$2"', sys.executable, script) == "[7]"


def test_a_port_on_the_hosts_loopback_answers(machine: Machine) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"import socket; socket.create_connection({server.getsockname()}).send(b'hello')"
        machine.sh('"$1" -c "$2"', sys.executable, script)
        with server.accept()[0] as connection:
            assert connection.recv(5) == b"hello"
