"""Git as the people outside run it: none of the test's or the machine's configuration applies."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_AUTHOR_NAME": "Writer",
    "GIT_AUTHOR_EMAIL": "writer@example.invalid",
    "GIT_COMMITTER_NAME": "Writer",
    "GIT_COMMITTER_EMAIL": "writer@example.invalid",
}


class GitError(Exception):
    pass


def git(folder: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    done = subprocess.run(
        ["git", *arguments],
        cwd=folder,
        env={**ENVIRONMENT, **(env or {})},
        input=stdin,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise GitError(f"git {' '.join(arguments)}: {done.stderr}")
    return done.stdout.rstrip("\n")


def with_login(url: str, user: str, token: str) -> str:
    return url.replace("://", f"://{user}:{token}@", 1)


def commit_files(folder: Path, files: Mapping[str, str | bytes], message: str) -> None:
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)
