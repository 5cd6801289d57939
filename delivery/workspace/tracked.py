"""Whether a settings file came with the repository, and so may have been written by a stranger."""

import subprocess
from pathlib import Path


def is_tracked_setting(root: Path, name: str) -> bool:
    """Whether git tracks `.openclaw/<name>` in the checkout at `root`."""
    query = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--", ":(icase).openclaw"]
    tracked = subprocess.run(query, cwd=root, capture_output=True, check=True).stdout.lower().split(b"\0")
    # The folder itself is listed if it is a link or a submodule.
    return b".openclaw" in tracked or f".openclaw/{name}".encode() in tracked
