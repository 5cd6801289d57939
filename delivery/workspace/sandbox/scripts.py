"""How the sandbox's two helper programs are started."""

import sys
from pathlib import Path

from delivery.workspace.sandbox.programs import PACKAGE


def script(name: str) -> tuple[str, ...]:
    # Isolated and without site: the working directory is the worktree, and nothing there may be imported.
    return (str(Path(sys.executable).resolve()), "-I", "-S", str(PACKAGE / "workspace/sandbox" / name))
