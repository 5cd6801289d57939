"""The README's picture, from a real `delivery demo` in a terminal: python -m tests.picture"""

import io
import re
import shlex
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

from tests.manual import ROOT
from tests.support.user import COMMAND, User, eventually

WIDTH = 104


def main():
    with tempfile.TemporaryDirectory() as folder, User(Path(folder)) as user:
        typed = f"echo '$ delivery demo'; {shlex.quote(str(COMMAND))} demo; sleep 60"
        user.tmux("new-session", "-d", "-x", str(WIDTH), "-y", "60", typed)
        screen = eventually(
            lambda: "Next, in" in (shown := user.tmux("capture-pane", "-ep").stdout) and shown, seconds=180
        )
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    console.print(Text.from_ansi(screen.rstrip()))
    picture = console.export_svg(title="delivery", unique_id="demo")
    # The picture is to load no font from elsewhere.
    (ROOT / "reference/demo.svg").write_text(re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.DOTALL))


if __name__ == "__main__":
    main()
