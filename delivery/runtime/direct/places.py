"""Where direct runs keep their records, and where they may work."""

from collections.abc import Mapping
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.runtime.settings_sources import home_of


def state_folder(env: Mapping[str, str]) -> Path:
    """In the home, because a workdir need not be a repository. No sandbox sees ~/.openclaw."""
    folder = home_of(env).resolve() / ".openclaw" / "delivery"
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    return folder


def require_workdir(real: Path, env: Mapping[str, str]) -> None:
    fix = "Name a project's folder with --workdir."
    if not real.is_dir():
        raise DeliveryError(f"There is no folder {real}.", fix)
    home = home_of(env).resolve()
    openclaw = (home / ".openclaw").resolve()
    if home.is_relative_to(real) or openclaw.is_relative_to(real):
        raise DeliveryError(f"{real} holds your whole home, with its keys and start-up files.", fix)
    ours = real.is_relative_to(openclaw)
    parts = real.relative_to(openclaw).parts if ours else real.parts
    # OpenClaw's agents keep their own files in ~/.openclaw/workspace*.
    if {".git", ".openclaw"} & {part.lower() for part in parts} or (
        ours and not parts[0].startswith("workspace")
    ):
        raise DeliveryError(f"{real} belongs to git or to delivery, and no agent may work there.", fix)
