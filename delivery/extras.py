"""The command that installs one of our extras."""

import shlex
import sys
from importlib.util import find_spec


def advice(extra: str) -> str:
    """It names our Python: install.sh, pipx and uv each keep one that the shell's `pip` does not belong to."""
    python, install = shlex.quote(sys.executable), f"pip install '.[{extra}]'"
    command = f"{python} -m {install}" if find_spec("pip") else f"uv {install} --python {python}"
    return f"In a clone of delivery, run `{command}`."
