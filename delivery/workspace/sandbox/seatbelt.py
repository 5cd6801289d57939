"""macOS: a view as a Seatbelt profile.

There are no mounts. The sandbox's own folders are used where they lie, with variables pointing at them and
symlinks in them to what the view opens. Paths reach the profile only as parameters.
"""

import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.workspace.sandbox import caches, environment, remedies
from delivery.workspace.sandbox.layout import Layout
from delivery.workspace.sandbox.policy import Command, Policy
from delivery.workspace.sandbox.scripts import script
from delivery.workspace.sandbox.view import Kind, Mount, View

PROGRAM = "/usr/bin/sandbox-exec"
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/opt", "/etc", "/etc/resolv.conf", "/nix/store", "/Applications", "/Library"),
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select"),
)

# Of the rules that match an operation, the last one decides.
_FIRST = Path(__file__).with_name("base.sb")
_LAST = (
    "(allow file-read-metadata)",  # realpath needs it on every folder above an open one
    "(deny file-ioctl (ioctl-command 2147578994))",  # TIOCSTI, which types into a terminal
)
_KEYCHAIN = (
    '(allow mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.securityd.xpc"))'
)
_CERTIFICATES = "/private/etc/ssl/cert.pem"
_NAMES_A_FOLDER = re.compile(r".*_HOME|.*CONFIG.*|GOPATH|CONDARC", re.IGNORECASE)


def require() -> None:
    argv = (PROGRAM, "-p", "(version 1) (allow default)", "/usr/bin/true")
    try:
        subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=20)
    except (OSError, subprocess.SubprocessError) as error:
        raise DeliveryError(
            f"{PROGRAM}, which comes with macOS, can't start a sandbox here.",
            f"Run delivery outside any other sandbox, or {remedies.SWITCH_OFF}",
        ) from error


def command(policy: Policy, layout: Layout, argv: Sequence[str], *, terminal: bool) -> Command:
    view = layout.view
    _link_into_own_folders(view)
    profile, parameters = _profile(layout)
    words = (
        *((*script("terminal.py"), "give") if terminal else ()),
        *(PROGRAM, "-p", profile, *(f"-D{name}={path}" for name, path in parameters.items()), "--", *argv),
    )
    return Command(words, _environment(policy, layout))


def _environment(policy: Policy, layout: Layout) -> Mapping[str, str]:
    view = layout.view
    home, temp = _kept_at(view, layout.home), _kept_at(view, Path("/tmp").resolve())
    moved = {
        name: str(_kept_at(view, Path(value).resolve()))
        for name, value in environment.confined(policy, {}).items()
        if value.startswith("/") and _NAMES_A_FOLDER.fullmatch(name) and name.lower() != "npm_config_cache"
    }
    ours = {"HOME": str(home), "TMPDIR": str(temp), "TMPPREFIX": f"{temp}/zsh", "GIT_CONFIG_NOSYSTEM": "1"}
    ours["CLAUDE_CODE_TMPDIR"] = str(temp)  # on macOS it ignores TMPDIR, and takes /tmp
    if not (_has_keychain(layout) or policy.env.get("SSL_CERT_FILE")):
        ours["SSL_CERT_FILE"] = _CERTIFICATES  # Codex looks for its CAs in the keychain
    return environment.confined(policy, moved | ours | caches.variables(policy.cache, home, policy.env))


def _has_keychain(layout: Layout) -> bool:
    return layout.home / "Library/Keychains" in layout.opened


def _kept_at(view: View, real: Path) -> Path:
    if mount := view.mounts.get(real):
        return mount.source
    spot = view.spot(real)
    return spot.path if spot else real


def _link_into_own_folders(view: View) -> None:
    for path in (*view.mounts, *view.links):
        if spot := view.spot(path):
            spot.make_link(str(_kept_at(view, path.resolve())))


def _profile(layout: Layout) -> tuple[str, dict[str, Path]]:
    grants = sorted(_grants(layout.view), key=lambda grant: grant[0].parts)
    parameters = {f"P{n}": path for n, (path, _) in enumerate(grants)}
    rules = [rule for name, (_, kind) in zip(parameters, grants, strict=True) for rule in _rules(name, kind)]
    # Every forge's command keeps its token in the keychain, so it is shut unless the user opened its files.
    if _has_keychain(layout):
        rules.append(_KEYCHAIN)
    return "\n".join((_FIRST.read_text(), *rules, *_LAST)), parameters


def _grants(view: View) -> Iterator[tuple[Path, Kind]]:
    for path, mount in view.ordered():
        yield from _grant(view, path, mount)


def _grant(view: View, path: Path, mount: Mount) -> Iterator[tuple[Path, Kind]]:
    if mount.kind is Kind.OWN:
        yield from ((path, Kind.HIDDEN), (mount.source, Kind.WRITE))
    elif mount.kind is Kind.STAND_IN:
        # A replaced pointer stays readable. A config file that was replaced for its secrets must not.
        yield path, Kind.READ if path.name == ".git" else Kind.HIDDEN
    else:
        yield path, mount.kind


def _rules(name: str, kind: Kind) -> Iterator[str]:
    below = f'(subpath (param "{name}"))'
    yield f"({'deny' if kind is Kind.HIDDEN else 'allow'} file-read* file-map-executable {below})"
    yield f"({'allow' if kind is Kind.WRITE else 'deny'} file-write* {below})"
    connect = "allow" if kind in (Kind.WRITE, Kind.SOCKET) else "deny"
    yield f"({connect} network-outbound (remote unix-socket {below}))"
    if kind is Kind.WRITE:
        yield f"(allow network-bind network-inbound (local unix-socket {below}))"
        # Or the folder could be moved away with its frozen files, or swapped for a link.
        yield f'(deny file-write-unlink (literal (param "{name}")))'
