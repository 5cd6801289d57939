"""A git remote's URL, in any of its spellings."""

import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from delivery.core.errors import DeliveryError

# Git takes a colon before the first slash to mean ssh, and anything else without a scheme as a path.
_SCP_LIKE = re.compile(r"(?:[^/]*@)?(?P<host>\[[^/\]]+\]|[^/:@]+):(?P<path>.*)")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_OTHER_NAMES = {
    "ssh.github.com": "github.com",
    "www.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "www.gitlab.com": "gitlab.com",
}


@dataclass(frozen=True)
class Remote:
    """Credentials in the URL are dropped, so every field is safe to print."""

    scheme: str  # http, https, ssh or file
    host: str
    port: int | None  # the web server's, where it is not the usual one
    path: tuple[str, ...]

    @property
    def on_disk(self) -> bool:
        return self.scheme == "file"

    @property
    def on_web(self) -> bool:
        return self.scheme in _DEFAULT_PORTS

    @property
    def origin(self) -> str:
        """The web server that goes with this remote. An ssh port says nothing about it."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme if self.on_web else 'https'}://{host}{f':{self.port}' if self.port else ''}"


def parse(url: str) -> Remote:
    url = url.strip()
    if "://" in url:
        return _parse_url(url)
    if match := _SCP_LIKE.fullmatch(url):
        return Remote("ssh", _host(match["host"].strip("[]")), None, _segments(match["path"]))
    return Remote("file", "", None, _segments(url))


def _parse_url(url: str) -> Remote:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        # The URL may hold a password, so it stays out of the message.
        raise DeliveryError(
            "A remote's URL or forge_url has a bad host or port.", "Check `git remote -v` and forge_url."
        ) from None
    host, path = _host(parts.hostname or ""), _segments(unquote(parts.path))
    if parts.scheme in _DEFAULT_PORTS:
        return Remote(parts.scheme, host, None if port == _DEFAULT_PORTS[parts.scheme] else port, path)
    return Remote("file" if parts.scheme == "file" else "ssh", host, None, path)


def _host(name: str) -> str:
    return _OTHER_NAMES.get(name.lower(), name.lower())


def _segments(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.rstrip("/").removesuffix(".git").split("/") if part)
