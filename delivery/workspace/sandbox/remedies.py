"""What to tell a person whose system gives no sandbox."""

from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.workspace.packages import install_advice

SWITCH_OFF = "set sandbox=off in ~/.openclaw/delivery.conf to run agents unconfined."

_APPARMOR = (
    "AppArmor restricts user namespaces. Allow them for bubblewrap with `echo 'abi <abi/4.0>, profile bwrap "
    "/usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap`"
)
_CONTAINER = (
    "Start this container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`"
)
_SWITCHES = {"kernel.unprivileged_userns_clone": "1", "user.max_user_namespaces": "15000"}


def install() -> str:
    return f"{install_advice('bubblewrap')}, or {SWITCH_OFF}"


def refused(complaint: str, root: Path = Path("/")) -> DeliveryError:
    said = " ".join(complaint.split()).rstrip(".") or "no reason given"
    return DeliveryError(f"bubblewrap can't start a sandbox here ({said}).", f"{_fix(root)}, or {SWITCH_OFF}")


def _fix(root: Path) -> str:
    for name, value in _SWITCHES.items():
        if _setting(root, name) == "0":
            return f"User namespaces are switched off. Run `sudo sysctl -w {name}={value}`"
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        return _CONTAINER
    if _setting(root, "kernel.apparmor_restrict_unprivileged_userns") == "1":
        return _APPARMOR
    return "Allow unprivileged user namespaces on this system"


def _setting(root: Path, name: str) -> str:
    try:
        return (root / "proc/sys" / name.replace(".", "/")).read_text().strip()
    except OSError:
        return ""
