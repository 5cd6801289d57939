"""Linux: a view as bubblewrap's arguments."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.workspace.sandbox import caches, environment, remedies
from delivery.workspace.sandbox.layout import Layout
from delivery.workspace.sandbox.policy import Command, Policy
from delivery.workspace.sandbox.programs import trusted
from delivery.workspace.sandbox.routes import is_folder, within_any
from delivery.workspace.sandbox.scripts import script
from delivery.workspace.sandbox.view import Kind, Mount, View

# Not /run, /var or /home: that is where the host's sockets and other people's files are.
SYSTEM = (
    *("/usr", "/etc", "/opt", "/sys", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"),
    *("/nix/store", "/gnu/store", "/run/current-system", "/snap"),
    *("/var/lib/dpkg", "/var/lib/ca-certificates", "/var/cache/fontconfig"),
    *("/etc/resolv.conf", "/etc/hosts", "/etc/localtime"),  # often links that lead out of /etc
)
_ISOLATION = (
    *("--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--unshare-cgroup-try"),
    *("--cap-drop", "ALL", "--die-with-parent", "--new-session"),
)
# Killed in its first few milliseconds, bubblewrap leaves the sandbox running. So the process that we start is
# the only one to hold a pipe's writing end, and entry.py looks at the other end before it runs anything.
_WITH_LIFELINE = 'exec "$@" 9<>"$0" 8<"$0"'
_SHELL_OPTIONS = ("SHELLOPTS", "BASHOPTS", "BASH_ENV", "ENV")
_DEVICES = ("--dev", "/dev", "--proc", "/proc")
_BIND = {
    Kind.READ: "--ro-bind-try",  # a program may be uninstalled while we look
    Kind.SOCKET: "--ro-bind",
    Kind.STAND_IN: "--ro-bind",
    Kind.WRITE: "--bind",
    Kind.OWN: "--bind",
}


def require() -> None:
    argv = (_program(os.environ.get("PATH", os.defpath), ()), *_ISOLATION, "--ro-bind", "/", "/", *_DEVICES)
    try:
        probe = subprocess.run(
            (*argv, "/bin/sh", "-c", ":"), cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=20
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise remedies.refused(str(error)) from error
    if probe.returncode != 0:
        raise remedies.refused(probe.stderr.decode(errors="replace"))


def command(policy: Policy, layout: Layout, argv: Sequence[str], *, terminal: bool) -> Command:
    view = layout.view
    ours = {"HOME": _home(policy, layout), "TMPDIR": "/tmp", "GIT_CONFIG_NOSYSTEM": "1"}
    env = environment.confined(policy, ours | caches.variables(policy.cache, layout.home, policy.env))
    search_path = os.pathsep.join((os.environ.get("PATH", os.defpath), policy.env.get("PATH", "")))
    loader = list(_take_loader_variables(env))
    words = (
        *((*script("terminal.py"), "leave") if terminal else ()),
        *("/bin/sh", "-c", _WITH_LIFELINE, str(_lifeline(view.private))),
        *(_program(search_path, view.router.untrusted), *_ISOLATION, "--json-status-fd", "9"),
        *(*loader, *_file_system(view)),
        *("--chdir", str(policy.workdir), "--"),
        *(*script("entry.py"), "terminal" if terminal else "plain", *argv),
    )
    return Command(words, _past_shell(env))


def _lifeline(private: Path) -> Path:
    with suppress(FileExistsError):
        os.mkfifo(private / "lifeline", 0o600)
    return private / "lifeline"


def _take_loader_variables(env: dict[str, str]) -> Iterator[str]:
    """bubblewrap itself starts in the worktree, where an empty entry in LD_LIBRARY_PATH finds libraries."""
    for name in [name for name in env if name.startswith("LD_")]:
        yield from ("--setenv", name, env.pop(name))


def _past_shell(env: dict[str, str]) -> dict[str, str]:
    """A shell drops names like `npm_config_@scope:registry`, and acts on others. entry.py unwraps them."""
    odd = [name for name in env if not (name.isascii() and name.isidentifier()) or name in _SHELL_OPTIONS]
    wrapped = {f"DELIVERY_WRAPPED_{n}": f"{name}={env[name]}" for n, name in enumerate(odd)}
    return {name: value for name, value in env.items() if name not in odd} | wrapped


def _home(policy: Policy, layout: Layout) -> str:
    named = policy.env.get("HOME", "")
    return named if named and Path(named).resolve() == layout.home else str(layout.home)


def _program(search_path: str, untrusted: Sequence[Path]) -> str:
    program = trusted("bwrap", search_path, untrusted)
    if program is None:
        raise DeliveryError("The sandbox needs bubblewrap, which is not installed.", remedies.install())
    return program


def _file_system(view: View) -> Iterator[str]:
    mounts = view.ordered()
    root = [(path, mount) for path, mount in mounts if not path.name]
    for path, mount in root:
        yield from _mount(view, path, mount)
    yield from _DEVICES
    # Root needs no capability to change the kernel's settings, and bubblewrap leaves them open.
    if os.access("/proc/sys/kernel/core_pattern", os.W_OK):
        yield from ("--ro-bind", "/proc/sys", "/proc/sys")
    for path, mount in mounts[len(root) :]:
        yield from _mount(view, path, mount)
    for path, text in view.links.items():
        yield from _link(view, path, text)
    # Only now, because the mount points in them had to be made first.
    for path, mount in mounts:
        if mount.kind is Kind.HIDDEN and is_folder(path):
            yield from ("--remount-ro", str(path))
    if not root:
        yield from ("--remount-ro", "/")


def _mount(view: View, path: Path, mount: Mount) -> tuple[str, ...]:
    folder = is_folder(mount.source)
    # bubblewrap would follow a link that an earlier sandbox left where the mount point belongs.
    if spot := view.spot(path):
        spot.make_folder() if folder else spot.make_file()
    if mount.kind is not Kind.HIDDEN:
        return (_BIND[mount.kind], str(mount.source), str(path))
    if folder:
        return ("--tmpfs", str(path))
    # Not /dev/null, which can't be opened through such a mount.
    (view.private / "empty").touch()
    return ("--ro-bind", str(view.private / "empty"), str(path))


def _link(view: View, path: Path, text: str) -> tuple[str, ...]:
    if spot := view.spot(path):
        spot.make_link(text)
    elif view.kind_above(path) in (None, Kind.HIDDEN) and not within_any(path, (Path("/dev"), Path("/proc"))):
        return ("--symlink", text, str(path))
    return ()
