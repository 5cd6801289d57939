"""Points package managers at the shared cache, and their global installs at the attempt's own home."""

import os
from collections.abc import Mapping
from pathlib import Path

from delivery.workspace.sandbox.spots import Spot
from delivery.workspace.sandbox.view import View

_CACHES = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "POETRY_CACHE_DIR": "poetry",
    "CONDA_PKGS_DIRS": "conda",
    "npm_config_cache": "npm",
    "pnpm_config_store_dir": "pnpm",
    "YARN_CACHE_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOMODCACHE": "go-modules",
    "GOCACHE": "go-build",
}
# Their usual places are on PATH, and so read-only.
_INSTALLS = {"CARGO_INSTALL_ROOT": "", "GOBIN": "bin", "UV_TOOL_BIN_DIR": "bin", "UV_TOOL_DIR": "uv"}


def variables(cache: Path, home: Path, env: Mapping[str, str]) -> dict[str, str]:
    tools = home / ".sandbox-tools"
    return {
        **{name: str(cache / folder) for name, folder in _CACHES.items()},
        **{name: str(tools / folder) for name, folder in _INSTALLS.items()},
        # Last, so that nothing installed inside can stand in for git.
        "PATH": f"{env.get('PATH', os.defpath)}{os.pathsep}{tools / 'bin'}",
        # The cache and the worktree are separate mounts, and uv warns each time that a hard link fails.
        "UV_LINK_MODE": "copy",
    }


def share_cargo(view: View, cache: Path, cargo_home: Path) -> None:
    """Cargo has no variable for its cache alone. The lock files must be shared along with what they guard."""
    folders, locks = ("registry", "git"), (".package-cache", ".package-cache-mutate")
    for name in folders:
        Spot(cache, ("cargo", name)).make_folder()
    for name in (*folders, *locks):
        if cargo_home / name not in view.mounts and (spot := view.spot(cargo_home / name)):
            spot.make_link(str(cache / "cargo" / name))
