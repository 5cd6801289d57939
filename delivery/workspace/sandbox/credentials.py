"""What counts as a credential: in a variable, in git's settings, in a config file, on disk."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_FORGES = frozenset(
    {"GH", "GHE", "GITHUB", "GL", "GLAB", "GITLAB", "GITEA", "TEA", "FORGEJO", "CODEBERG", "BITBUCKET"}
    | {"GIT", "FORGE", "CI", "ACTIONS"}
)
# OpenClaw's gateway listens on loopback, and makes an operator of whoever has its token. It has had other names.
_OURS = frozenset({"DELIVERY", "OPENCLAW", "CLAWDBOT", "MOLTBOT"})
_OTHERS = (
    "CI_REPOSITORY_URL",
    "SLACK_BOT_TOKEN",
    "SLACK_APP_TOKEN",
)  # the app token hears the bridge's chats
_SECRET_WORDS = frozenset({"TOKEN", "PAT", "PASSWORD", "PASS", "SECRET", "JWT", "KEY", "CREDENTIALS", "AUTH"})
_USER_IN_URL = re.compile(r"(https?://)[^/\s'\"]+@", re.IGNORECASE)
_SECRET_KEY = r"token|passw|passphrase|secret|_auth|authident|api[-_]?key"
_SECRET_LINE = re.compile(
    rf"""\s*["']?(?://\S*?:)?[\w.@/-]*(?:{_SECRET_KEY})[\w.-]*["']?\s*[=:\s]|\s*key\s*=""", re.I
)
_SECRET_INLINE = re.compile(rf"""([{{,]\s*[\w-]*(?:{_SECRET_KEY})[\w-]*\s*=\s*)(?:"[^"]*"|'[^']*')""", re.I)
_FROM_VARIABLE = re.compile(r"""[=:\s]["']?\$\{\w+\}["']?\s*$""")
_SECRET_GIT_KEY = re.compile(
    rf"^credential\.|^sendemail\.|\.(?:extraheader|cookiefile|sslkey|askpass|sshcommand|[^.]*(?:{_SECRET_KEY})[^.]*)$",
    re.I,
)

_IN_HOME = (
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".git-credential-cache", ".pypirc", ".tea"),
    *(".aws", ".azure", ".kube", ".docker", ".gem/credentials", ".local/share/keyrings", "Library/Keychains"),
)
_IN_CONFIG = ("gh", "glab-cli", "tea", "hub", "git/credentials", "gcloud", "github-copilot")
_IN_SYSTEM = (
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssl/private",
    "/etc/apt/auth.conf",
)
_PATH_VARIABLES = ("GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "NETRC", "GNUPGHOME", "DOCKER_CONFIG", "SSH_AUTH_SOCK")


def is_withheld(variable: str) -> bool:
    """A secret of a forge's, the gateway's or our own."""
    words = set(variable.upper().split("_"))
    return bool(words & (_FORGES | _OURS) and words & _SECRET_WORDS) or variable in _OTHERS


def is_git_credential(key: str, value: str) -> bool:
    return bool(_SECRET_GIT_KEY.search(key) or _USER_IN_URL.search(f"{key} {value}"))


def is_secret_name(name: str) -> bool:
    """For the files that lie among programs."""
    return name in (".env", ".git", ".netrc", ".npmrc", ".envrc") or name.startswith(
        (".env.", "credentials.")
    )


def scrubbed(config: str) -> str:
    """An INI, TOML or YAML file less its secrets. A line that only refers to a variable holds none."""
    lines = config.splitlines(keepends=True)
    kept = "".join(line for line in lines if not _SECRET_LINE.match(line) or _FROM_VARIABLE.search(line))
    return _SECRET_INLINE.sub(r'\1""', _USER_IN_URL.sub(r"\1", kept))


def secret_paths(home: Path, env: Mapping[str, str]) -> Iterator[Path]:
    """Few of these are ever mounted. They are listed for the day that a folder above them is."""
    yield from (home / name for name in _IN_HOME)
    for config in {home / ".config", Path(env.get("XDG_CONFIG_HOME") or home / ".config")}:
        yield from (config / name for name in _IN_CONFIG)
    cargo = Path(env.get("CARGO_HOME") or home / ".cargo")
    yield from (cargo / "credentials", cargo / "credentials.toml")
    yield from map(Path, _IN_SYSTEM)
    yield from (Path(f"/etc/ssh/ssh_host_{kind}_key") for kind in ("rsa", "ecdsa", "ed25519"))
    yield Path("/etc/apt/auth.conf.d")
    yield from (Path(env[name]) for name in _PATH_VARIABLES if env.get(name))
