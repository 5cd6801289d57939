"""The user's git settings as one flat file, with nothing in it that signs or logs in."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from delivery.workspace.sandbox.credentials import is_git_credential
from delivery.workspace.sandbox.programs import trusted
from delivery.workspace.sandbox.view import View

# Includes are already followed. The rest needs keys or daemons that stay outside.
_OUTSIDE_ONLY = re.compile(
    r"include(?:if)?\.|maintenance\.|core\.fsmonitor|.*\.(?:gpgsign|forcesignannotated)$|url\.(?:ssh://|[\w-]+@)"
)
_FILE_KEYS = re.compile(
    r"core\.(?:excludesfile|attributesfile|hookspath)|commit\.template|http\..*sslca(?:info|path)"
)
_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")

Setting = tuple[str, str | None]  # a key with no value means true


def share_settings(view: View, home: Path, env: Mapping[str, str], workdir: Path) -> list[Path]:
    """Write ~/.gitconfig afresh, so that no sandbox steers the next one's git. Returns the files it names."""
    settings = [
        (key, value)
        for key, value in _user_settings(view, env, workdir)
        if not is_git_credential(key, value or "") and not _OUTSIDE_ONLY.match(key)
    ]
    if home / ".gitconfig" not in view.mounts:
        view.substitute(home / ".gitconfig", os.fsencode(as_text(settings)))
    config = Path(env.get("XDG_CONFIG_HOME") or home / ".config") / "git"
    view.hide(config / "config")
    if (folder := view.reach(config)) and (planted := view.spot(folder / "config")):
        planted.remove()
    view.hide(Path("/etc/gitconfig"))
    named = [value for key, value in settings if value and _FILE_KEYS.fullmatch(key)]
    files = [home / value[2:] if value.startswith("~/") else Path(value) for value in named]
    return [*files, config / "ignore", config / "attributes"]


def as_text(settings: Iterable[Setting]) -> str:
    return "".join(map(_entry, settings))


def _user_settings(view: View, env: Mapping[str, str], workdir: Path) -> list[Setting]:
    git = trusted("git", env.get("PATH", os.defpath), view.router.untrusted)
    if git is None:
        return []
    # In the worktree, git also follows the includes that depend on the repository, such as a work identity.
    listing = _listing(git, env, workdir) or _listing(git, env, Path("/"))
    fields = os.fsdecode(listing).split("\0")
    scoped = [
        (scope, *entry.partition("\n")) for scope, entry in zip(fields[::2], fields[1::2], strict=False)
    ]
    return [
        (key, value if given else None)
        for scope, key, given, value in scoped
        if scope in ("system", "global")
    ]


def _listing(git: str, env: Mapping[str, str], folder: Path) -> bytes:
    try:
        return subprocess.run(
            [git, "config", "--list", "--includes", "--show-scope", "--null"],
            cwd=folder,
            env={name: env[name] for name in _VARIABLES if name in env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=5,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return b""


def _entry(setting: Setting) -> str:
    key, value = setting
    section, _, rest = key.partition(".")
    subsection, dot, name = rest.rpartition(".")
    header = f"[{section} {_quoted(subsection)}]" if dot else f"[{section}]"
    return f"{header}\n\t{name}\n" if value is None else f"{header}\n\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
