"""A program that a user's command names and the machine lacks, which no edit of an agent's can mend."""

import re
import shutil
import subprocess
from collections.abc import Mapping

_NAME = r"[A-Za-z_][\w.+-]*"
# With one of these the command may take its programs from the worktree, where an agent can break them.
_OWN_PATH = r"PATH=|\bactivate\b|\b(?:source|eval)\s|(?:^|[\s;&(])\.\s"


def reported(command: str, output: str) -> str | None:
    """The one that the command's own shell did not find."""
    found = re.search(
        rf"^/bin/(?:ba)?sh: (?:(?:line )?\d+: )?({_NAME}): (?:command )?not found$", output, re.M
    )
    return (
        found[1]
        if found and found[1] in re.findall(_NAME, command) and not re.search(_OWN_PATH, command)
        else None
    )


def foreseen(command: str, env: Mapping[str, str]) -> str | None:
    """The command's first word, if it is neither a program nor one of the shell's own."""
    first = re.match(rf"({_NAME})(?: (?! *\()|$)", command)
    if not first or shutil.which(first[1], path=env.get("PATH")) or not (bash := shutil.which("bash")):
        return None
    known = subprocess.run([bash, "-c", 'type -t "$0"', first[1]], env={"PATH": ""}, capture_output=True)
    return first[1] if known.returncode else None
