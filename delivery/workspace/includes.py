"""The untracked files that `.worktreeinclude` asks for, such as `.env`."""

import io
import os
import shutil
import tempfile
from pathlib import Path

from dotenv import dotenv_values

from delivery.evidence.masking import secret_values
from delivery.workspace import text_files
from delivery.workspace.git import Git

LIST = ".worktreeinclude"
_LARGEST_SECRET_FILE = 64 << 10
_SHORTEST_SECRET = 8


def listed(git: Git) -> list[str]:
    """Its patterns are those of `.gitignore`."""
    if not (patterns := text_files.read_settings(git.cwd / LIST)):
        return []
    with tempfile.NamedTemporaryFile(buffering=0) as file:  # git would misread some files, and say nothing
        file.write(patterns.encode())
        names = git.names("ls-files", "-z", "--others", "--ignored", f"--exclude-from={file.name}")
    return [name for name in names if not name.startswith(".openclaw/") and not name.endswith("/")]


def copy(git: Git, worktree: Path) -> tuple[list[str], list[str]]:
    """The names of the files copied, and the secrets that they hold."""
    copied, secrets = [], set()
    for name in listed(git):
        source, target = git.cwd / name, worktree / name
        if os.path.lexists(target) or not target.resolve().is_relative_to(worktree.resolve()):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        # A link to another copied file stays a link; one that leads elsewhere would dangle in the sandbox.
        stays = source.is_symlink() and (not source.is_file() or "node_modules" in source.parts)
        shutil.copy2(source, target, follow_symlinks=not stays)
        copied.append(name)
        if not stays and "node_modules" not in source.parts and source.stat().st_size <= _LARGEST_SECRET_FILE:
            secrets |= _secrets_in(source)
    return copied, sorted(secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)


def _secrets_in(file: Path) -> set[str]:
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if "env" in file.name.lower() or file.suffix in (".vars", ".properties"):
        values = dotenv_values(stream=io.StringIO(text), interpolate=False)
        return set(secret_values({key: value for key, value in values.items() if value}))
    if "PRIVATE KEY-----" in text:
        return {line for line in text.replace("\\n", "\n").split() if len(line) >= 60}
    words = text.split()
    return set(words) if len(words) == 1 and len(words[0]) >= 16 and words[0].isalnum() else set()
