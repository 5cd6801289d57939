"""What may be started from chat or MCP, where the caller is a model that anyone's text can steer.

These settings come from the user's own file and environment, never from the folder that is asked for.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.runtime import project, settings_sources
from delivery.runtime.direct.places import state_folder
from delivery.runtime.settings import Settings
from delivery.workspace.files import locked

_WHERE = f"~/.openclaw/{settings_sources.FILE}"


def from_chat(session_key: str | None = None) -> bool:
    """OpenClaw sets OPENCLAW_SHELL=exec for each command that its model runs, whatever the skill passes."""
    return session_key is not None or bool(os.environ.get("OPENCLAW_SESSION_KEY")) or _in_openclaw()


def bind_spawn(session_key: str | None) -> bool:
    """Scripts give `spawn` a session key only to say who should hear of it. So the key alone does not make
    it a chat's where the user has allowed chat no folder at all; OpenClaw's own mark does."""
    return _in_openclaw() or (from_chat(session_key) and bool(allowed_paths()))


def _in_openclaw() -> bool:
    return os.environ.get("OPENCLAW_SHELL") == "exec"


def resolved(path: Path | None) -> Path:
    """No path means the working directory."""
    try:
        return (path or Path()).expanduser().resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise DeliveryError(f"The path {path or '.'} leads nowhere: {error}.") from None


def require_allowed(path: Path | None) -> Path:
    """The real path, if it is in `allowed_paths`. Use that from here on, not the one that was given."""
    real, allowed = resolved(path), allowed_paths()
    if not allowed:
        cause = "allowed_paths is empty, so nothing may be started from chat or MCP."
        raise DeliveryError(cause, f"Name your project folders in {_WHERE}, as in allowed_paths=~/code")
    if not any(real.is_relative_to(folder) for folder in allowed):
        cause = f"{real} is outside allowed_paths ({', '.join(map(str, allowed))})."
        raise DeliveryError(cause, f"Name a folder in them; the machine's owner can add more in {_WHERE}.")
    return real


def require_allowed_repository(path: Path | None) -> Path:
    """A task gets the whole repository, so that must be allowed, and not just a folder in it."""
    real = require_allowed(path)
    require_allowed(project.find(real).root)
    return real


def allowed_paths() -> list[Path]:
    folders = []
    for name in _settings().allowed_paths:
        first, slash, rest = name.partition("/")
        folder = Path(f"~{slash}{rest}" if first in ("$HOME", "${HOME}") else name)
        if not str(folder).startswith(("/", "~")):
            raise DeliveryError(f"allowed_paths has the relative path {name}.", "Start it with / or ~/.")
        folders.append(resolved(folder))
    return folders


def clamp(seconds: float) -> float:
    return min(seconds, _settings().max_timeout_seconds)


@contextmanager
def slot() -> Iterator[None]:
    """One of `max_direct_runs`, shared by all the user's processes. A crash frees it."""
    most = _settings().max_direct_runs
    with ExitStack() as stack:
        for number in range(most):
            try:
                stack.enter_context(locked(state_folder(os.environ) / f"slot-{number}.lock", timeout=0))
            except BlockingIOError:
                continue
            yield
            return
    cause = f"There {'is' if most == 1 else 'are'} {most} direct run{'s' * (most != 1)} from chat or MCP going already."
    raise DeliveryError(cause, f"Wait for one to end, or raise max_direct_runs in {_WHERE}.")


def _settings() -> Settings:
    return settings_sources.load(None, os.environ)
