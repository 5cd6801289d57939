"""The user's certificates and package registry settings, less their credentials."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from delivery.workspace.sandbox.credentials import scrubbed
from delivery.workspace.sandbox.routes import within_any
from delivery.workspace.sandbox.view import Kind, View

_IN_HOME = (
    *(".pip/pip.conf", "Library/Application Support/pip/pip.conf", ".npmrc", ".yarnrc", ".yarnrc.yml"),
    *(".bunfig.toml", ".condarc", ".gemrc"),
)
_IN_CONFIG = ("pip/pip.conf", "uv/uv.toml", "pnpm/rc", "go/env", "pypoetry/config.toml", "mise/config.toml")
_IN_SYSTEM = (
    *("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml"),
    *("/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"),
)
_CONFIG_VARIABLES = {
    "PIP_CONFIG_FILE",
    "UV_CONFIG_FILE",
    "NPM_CONFIG_USERCONFIG",
    "NPM_CONFIG_GLOBALCONFIG",
    "CONDARC",
}
# How the names of variables and settings end when they name certificates, wheels or constraints.
_FILE_SETTINGS = (
    *("CERT", "CERTS", "CERT_FILE", "CERTS_FILE", "CERT_DIR", "CA_BUNDLE", "CAFILE", "CAINFO", "CAPATH"),
    *("ROOTS_FILE_PATH", "FIND_LINKS", "CONSTRAINT"),
)


def share_settings(view: View, home: Path, env: Mapping[str, str], opened: Collection[Path]) -> list[Path]:
    """Show each config file without its secrets. Returns the files that they and the variables refer to."""
    referred = [path for name, value in env.items() for path in _referred(name, value)]
    for file in _config_files(home, env):
        real = _located(view, file)
        if real is None or (text := _text(view, real)) is None:
            continue
        for line in text.splitlines():
            referred += _referred(*line.partition("=")[::2])
        target = view.reach(real) if view.kind_above(real) is Kind.READ else real
        if target is None or real.resolve() in opened or (real.parent in opened and real.parent != home):
            continue
        clean = scrubbed(text)
        if clean != text or view.kind_above(target) is not Kind.READ:
            view.substitute(target, os.fsencode(clean))
    return referred


def _config_files(home: Path, env: Mapping[str, str]) -> Iterator[Path]:
    config = Path(env.get("XDG_CONFIG_HOME") or home / ".config")
    cargo = Path(env.get("CARGO_HOME") or home / ".cargo")
    yield from (home / name for name in _IN_HOME)
    yield from (config / name for name in _IN_CONFIG)
    yield from (cargo / "config.toml", cargo / "config")
    yield from map(Path, _IN_SYSTEM)
    yield from (Path(value) for name, value in env.items() if name.upper() in _CONFIG_VARIABLES)


def _located(view: View, file: Path) -> Path | None:
    """The file's name in its real folder. The file itself may be a link into the user's dotfiles."""
    folder = view.reach(file.parent) if os.access(file, os.R_OK) else None
    return folder / file.name if folder else None


def _text(view: View, file: Path) -> str | None:
    route = view.router.route(file)
    if route is None or within_any(route.real, view.router.untrusted) or not route.real.is_file():
        return None
    return os.fsdecode(route.real.read_bytes())


def _referred(name: str, value: str) -> list[Path]:
    name = name.strip().upper().replace("-", "_")
    if not name.endswith(_FILE_SETTINGS) or "CLIENT" in name:  # a client certificate comes with its key
        return []
    value = value.strip().strip("\"'").replace("file://", "")
    return [Path(word) for word in {value, *value.split(), *value.split(os.pathsep)} if word.startswith("/")]
