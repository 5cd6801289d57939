"""The host's Unix sockets. A read-only mount doesn't stop connect(), so those in view must be covered."""

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from delivery.workspace.sandbox.view import Kind, View


def hide_sockets(view: View, env: Mapping[str, str]) -> None:
    for path in (*_tmux(env), *_tmux(os.environ)):
        view.hide(path)
    for name in _bound():
        route = view.router.route(Path(name))
        if route and view.kind_above(route.real) is Kind.READ:
            view.hide(route.real)


def _tmux(env: Mapping[str, str]) -> Iterator[Path]:
    # The whole folder, because a server may start there later.
    yield from (Path(folder, f"tmux-{os.getuid()}") for folder in ("/tmp", env.get("TMUX_TMPDIR")) if folder)
    if env.get("TMUX"):
        yield Path(env["TMUX"].rsplit(",", 2)[0])


def _bound() -> set[str]:
    try:
        table = os.fsdecode(Path("/proc/net/unix").read_bytes())
    except OSError:
        return set()  # macOS, where the profile refuses every socket that it doesn't name
    names = {line[line.index(" /") + 1 :] for line in table.split("\n") if " /" in line and "\0" not in line}
    return set(filter(_is_socket, names))


def _is_socket(name: str) -> bool:
    try:
        return stat.S_ISSOCK(os.lstat(name).st_mode)
    except OSError:
        return False
