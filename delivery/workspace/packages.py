"""How this system installs a program."""

import shutil

_INSTALLERS = {
    "apt-get": "sudo apt-get install {}",
    "dnf": "sudo dnf install {}",
    "pacman": "sudo pacman -S {}",
    "zypper": "sudo zypper install {}",
    "apk": "sudo apk add {}",
    "nix-env": "nix-env -iA nixpkgs.{}",
    "brew": "brew install {}",
}
_SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin:/run/current-system/sw/bin:/opt/homebrew/bin:/usr/local/bin"


def install_advice(package: str) -> str:
    """The first half of a sentence."""
    for manager, command in _INSTALLERS.items():
        if shutil.which(manager, path=_SYSTEM_PATH):
            return f"Run `{command.format(package)}`"
    return f"Install {package} with your package manager"
