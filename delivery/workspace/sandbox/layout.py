"""Turns a policy into a view of the file system, the same on every system."""

import os
import pwd
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from delivery.core.errors import DeliveryError
from delivery.workspace.sandbox import agentfiles, caches, gitconfig, registries
from delivery.workspace.sandbox.agentfiles import Copy
from delivery.workspace.sandbox.credentials import secret_paths
from delivery.workspace.sandbox.policy import Policy
from delivery.workspace.sandbox.programs import Programs
from delivery.workspace.sandbox.routes import Router, entries, exists, within
from delivery.workspace.sandbox.sockets import hide_sockets
from delivery.workspace.sandbox.view import Kind, Mount, View

_TEMP = {"/tmp": "tmp", "/var/tmp": "var-tmp"}
_HOME_VARIABLES = (
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "CARGO_HOME",
    "GOPATH",
    "GRADLE_USER_HOME",
)
# Folders in a home that hold a little of everything.
_MIXED = (
    ".config",
    ".cache",
    ".cargo",
    ".local/share",
    ".local/state",
    "Library",
    "Desktop",
    "Documents",
    "Downloads",
)


class Layout(NamedTuple):
    view: View
    home: Path
    opened: set[Path]  # what the policy named for reading
    copies: list[Copy]  # the agent's files, still to be put in place


def arrange(policy: Policy, argv: Sequence[str], system: Iterable[str]) -> Layout:
    """Order matters: what is said first about a path stands, but for `policy.hidden` and frozen files."""
    view = _writable_view(policy)
    home = _add_own_folders(view, policy)
    agentfiles.add_folders(view, policy.agent)
    opened = _open_named(view, policy)
    closed = _hide_secrets(view, policy, home)
    _open_contents(view, opened)
    copies = agentfiles.plan_copies(view, policy.agent)
    for folder in system:
        view.offer(Path(folder))
    programs = Programs(view, home, [*closed, *_mixed_folders(view, home)])
    _add_programs(programs, policy, argv)
    for path in registries.share_settings(view, home, policy.env, opened):
        programs.offer(path)
    for path in gitconfig.share_settings(view, home, policy.env, policy.workdir):
        programs.offer(path)
    if cargo_home := view.reach(Path(policy.env.get("CARGO_HOME") or home / ".cargo")):
        caches.share_cargo(view, policy.cache.resolve(), cargo_home)
    hide_sockets(view, policy.env)
    _freeze(view, policy)
    view.settle()
    return Layout(view, home, opened, copies)


def _writable_view(policy: Policy) -> View:
    for folder in (policy.private, policy.cache):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    view = View(Router(), policy.private.resolve())
    # Outermost first, so that a link planted in one is distrusted before a path through it is resolved.
    others = sorted((*policy.write, *policy.agent.conversations), key=lambda path: len(path.parts))
    for path in (policy.workdir, policy.cache, *others):
        real = view.reach(path)
        if real and path in policy.agent.conversations and not exists(real):
            real.mkdir(0o700, parents=True, exist_ok=True)
        if real and exists(real):
            shut = policy.read_only and within(real, policy.workdir.resolve())
            view.mounts[real] = Mount(Kind.READ if shut else Kind.WRITE, real)
            view.router.distrust(real)
    view.router.distrust(view.private)
    return view


def _add_own_folders(view: View, policy: Policy) -> Path:
    """Returns the home, which keeps its path so that every path in the user's settings still holds."""
    named = Path(policy.env.get("HOME") or _account_home())
    home = view.reach(named)
    if home is None or not home.name:
        home = Path("/home/sandbox")
    for path, name in {**_TEMP, str(home): "home"}.items():
        if (real := view.reach(Path(path))) and real not in view.mounts:
            view.own(real, name)
    for variable in _HOME_VARIABLES:
        real = view.reach(Path(policy.env.get(variable, "").partition(os.pathsep)[0]))
        if real and real.name and real not in view.mounts and view.kind_above(real) is None:
            view.own(real)
    return home


def _account_home() -> str:
    with suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_dir
    return "/"


def _open_named(view: View, policy: Policy) -> set[Path]:
    opened = set()
    for kind, paths in ((Kind.SOCKET, policy.sockets), (Kind.READ, policy.read)):
        for real in filter(None, map(view.reach, paths)):
            opened.add(real)
            if real not in view.mounts and exists(real):
                view.mounts[real] = Mount(kind, real)
    return opened


def _open_contents(view: View, opened: set[Path]) -> None:
    """An opened folder such as the home must stay the sandbox's own, so what it holds is opened instead."""
    own = [path for path in opened if path in view.mounts and view.mounts[path].kind is Kind.OWN]
    for entry in (entry for folder in own for entry in entries(folder) if entry.name != ".gitconfig"):
        if entry.is_dir(follow_symlinks=False) or entry.is_file(follow_symlinks=False):
            view.offer(Path(entry.path))


def _hide_secrets(view: View, policy: Policy, home: Path) -> list[Path]:
    """Returns the places that must not be opened for a program's sake."""
    account = Path(_account_home())
    folders = [view.private, *_checkouts(policy), *([account] if len(account.parts) > 2 else [])]
    for path in (*folders, *secret_paths(home, policy.env)):
        if not within(Path("/usr/bin"), path):
            view.hide(path)
    for path in policy.hidden:
        view.hide(path, firmly=True)
    return [path.resolve() for path in (*folders, *policy.hidden, account, policy.workdir, policy.cache)]


def _checkouts(policy: Policy) -> Iterator[Path]:
    """The user's checkout is known by the hidden folder in it, and by the git directory that is read."""
    yield from {path.parent for path in policy.hidden if exists(path.parent / ".git")}
    yield from {Path(*path.parts[: path.parts.index(".git")]) for path in policy.read if ".git" in path.parts}


def _mixed_folders(view: View, home: Path) -> list[Path]:
    own = [path for path, mount in view.mounts.items() if mount.kind is Kind.OWN]
    return [
        *own,
        *(home / name for name in _MIXED),
        *map(Path, ("/run/user", "/var/lib", "/dev/shm", "/proc")),
    ]


def _add_programs(programs: Programs, policy: Policy, argv: Sequence[str]) -> None:
    programs.add_environment(policy.env)
    programs.add_our_python()
    programs.add_command(argv)
    programs.add_named((*policy.user_command, *map(str, policy.agent.programs)))
    for path in policy.read:
        if path.name == "hooks":  # git silently skips a hook that is a dangling link
            programs.add_folder(path)


def _freeze(view: View, policy: Policy) -> None:
    for path in (*policy.frozen, *policy.replaced):
        real = view.reach(path)
        if real is None:
            raise DeliveryError(
                f"{path} must be read-only in the sandbox, but a symbolic link is in its place or above it.",
                "Remove the link, or run `delivery retry` for a fresh worktree.",
            )
        if path in policy.replaced:
            view.mounts[real] = Mount(Kind.STAND_IN, policy.replaced[path].resolve())
        elif exists(real) and view.kind_above(real) is Kind.WRITE:
            view.mounts[real] = Mount(Kind.READ, real)
