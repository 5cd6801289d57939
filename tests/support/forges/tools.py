"""Where install.sh puts what the forge tests need."""

import os
from pathlib import Path

# Read on import, before any test points HOME somewhere else.
_FOLDER = Path(os.environ.get("TEST_TOOLS") or Path.home() / ".cache/openclaw-delivery-tests")


def tool(path: str) -> Path:
    found = _FOLDER / path
    if not found.exists():
        raise FileNotFoundError(f"{found} is missing. Run `tests/run --install`.")
    return found
