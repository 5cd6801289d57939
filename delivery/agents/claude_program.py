"""Finding `claude` and logging it in, for a service that has no shell's environment."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from delivery.core.errors import DeliveryError

TOKEN = "DELIVERY_CLAUDE_OAUTH_TOKEN"  # no sandbox passes it on under this name

# Claude Desktop keeps a folder for each version of Claude Code that it has fetched.
_DESKTOP = ("Library/Application Support/Claude/claude-code", ".config/Claude/claude-code")
_IN_VERSION = ("claude", "claude.app/Contents/MacOS/claude")


def with_token(env: Mapping[str, str], token: str) -> dict[str, str]:
    """The environment for any agent. Only Claude Code's driver takes the configured token out of it."""
    return {**env, TOKEN: token} if token else dict(env)


def off_path(env: Mapping[str, str]) -> tuple[Path, ...]:
    """The first of CLAUDE_BIN, ~/bin/claude and Claude Desktop's newest; nothing leaves it to PATH."""
    home = env.get("HOME", "")
    if named := env.get("CLAUDE_BIN"):
        program = Path(home + named[1:] if named.startswith("~/") else named)
        if not (program.is_absolute() and _runs(program)):
            raise DeliveryError(
                f"CLAUDE_BIN is {named}, which is no program.", "Give its full path, or unset it."
            )
        return (program,)
    if not home:
        return ()
    versions = sorted((v for name in _DESKTOP for v in Path(home, name).glob("*")), key=_number, reverse=True)
    places = [Path(home, "bin/claude"), *(version / name for version in versions for name in _IN_VERSION)]
    return tuple(filter(_runs, places))[:1]


def _number(version: Path) -> list[int]:
    return [int(part) for part in re.findall("[0-9]+", version.name)]


def _runs(path: Path) -> bool:
    return os.access(path, os.X_OK) and path.is_file()
