"""The folders outside the repository that attempts use, and what the sandbox may reach."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.runtime.project import Project
from delivery.runtime.settings import Settings
from delivery.runtime.settings_sources import home_of
from delivery.workspace.worktree import Access


def worktree_base(project: Project, settings: Settings, env: Mapping[str, str]) -> Path:
    folder = _path(settings.worktree_base or f"~/code-worktrees/{project.root.name}", project, env)
    closed = (project.state, project.repository, home_of(env).resolve() / ".openclaw")
    if folder == project.root or any(folder.is_relative_to(place) for place in closed):
        cause = f"Worktrees can't go in {folder}: the sandbox must be kept out of there."
        raise DeliveryError(cause, "Set worktree_base to another folder.")
    return folder


def access(project: Project, settings: Settings, env: Mapping[str, str]) -> Access:
    def resolved(names: tuple[str, ...]) -> list[str]:
        return [str(_path(name, project, env)) for name in names]

    caches = Path(env.get("XDG_CACHE_HOME") or home_of(env) / ".cache") / "openclaw-delivery"
    key = resolved((settings.temporal_tls_key,)) if settings.temporal_tls_key else []
    return Access(
        enabled=settings.sandbox,
        # One for each repository, so that one project's code can't poison the packages of another.
        cache=str(caches / hashlib.sha256(bytes(project.root)).hexdigest()[:16]),
        hidden=[str(project.state), str(home_of(env) / ".openclaw"), *key],
        read=resolved(settings.sandbox_allow_read),
        write=resolved(settings.sandbox_allow_write),
        sockets=resolved(settings.sandbox_allow_socket),
        env=list(settings.sandbox_allow_env),
    )


def _path(name: str, project: Project, env: Mapping[str, str]) -> Path:
    first, _, rest = name.partition("/")
    return (home_of(env) / rest if first in ("~", "$HOME", "${HOME}") else project.root / name).resolve()
