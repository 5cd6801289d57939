"""Where an agent's settings and logins go inside.

They are copies, because a mounted file can't be replaced by a rename, which is how agents save them.
The folders that hold them are mounted only for the agent, so a later check finds none of it.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from delivery.workspace.sandbox.policy import AgentFiles
from delivery.workspace.sandbox.routes import entries, exists, is_folder, within_any
from delivery.workspace.sandbox.spots import Spot
from delivery.workspace.sandbox.view import Kind, Mount, View


class Copy(NamedTuple):
    original: Path
    spot: Spot
    is_login: bool


def add_folders(view: View, files: AgentFiles) -> None:
    folders = [path if is_folder(path) else path.parent for path in files.settings]
    for real in filter(None, map(view.reach, (*folders, *(path.parent for path in files.logins)))):
        # The likes of /etc can't be swapped for an empty folder.
        if len(real.parts) > 2 and real not in view.mounts and not within_any(real, view.router.untrusted):
            view.own(real)


def plan_copies(view: View, files: AgentFiles) -> list[Copy]:
    copies: dict[Spot, Copy] = {}
    for path in (*_settings_files(view, files), *files.logins):
        route, folder = view.router.route(path), view.reach(path.parent)
        if route is None or folder is None:
            continue
        is_login = path in files.logins
        if spot := view.spot(folder / path.name):
            view.mounts.pop(folder / path.name, None)
            copies[spot] = Copy(route.real, spot, is_login)
        elif exists(route.real) and not is_login and view.reach(path):
            view.mounts[route.real] = Mount(Kind.READ, route.real)
    return list(copies.values())


def _settings_files(view: View, files: AgentFiles) -> Iterator[Path]:
    """A folder's own files are copied. Its subfolders can be large, as plugins are, so they are mounted."""
    for path in files.settings:
        if not is_folder(path):
            yield path
            continue
        route = view.router.route(path)
        if route is None or within_any(route.real, view.router.untrusted):
            continue
        for entry in entries(path):
            if entry.is_dir():
                view.offer(Path(entry.path))
            elif entry.is_file():
                yield Path(entry.path)
