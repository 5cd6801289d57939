"""HTTP clients that take their proxy and CA file from a given environment, built on first use."""

import ssl
import threading
from collections.abc import Mapping
from pathlib import Path

import httpx

from delivery import __version__
from delivery.core.errors import DeliveryError

# GitHub gives a query 10 s of its own, and a merge in a large repository can take longer.
_TIMEOUT = httpx.Timeout(30, connect=10)
_CA_VARIABLES = ("SSL_CERT_FILE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Connections:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._clients: dict[tuple[bool, str | None], httpx.Client] = {}
        self._lock = threading.Lock()

    def client(self, url: httpx.URL) -> httpx.Client:
        key = (url.scheme == "https", proxy_for(url, self._env))
        with self._lock:
            if key not in self._clients:
                self._clients[key] = self._build(*key)
            return self._clients[key]

    def _build(self, secure: bool, proxy: str | None) -> httpx.Client:
        # Loading certificates is most of a client's start-up. A bare context trusts nobody and is instant.
        trust = _trust(self._env) if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        headers = {"User-Agent": f"openclaw-delivery/{__version__}"}
        try:
            return httpx.Client(verify=trust, proxy=proxy, trust_env=False, timeout=_TIMEOUT, headers=headers)
        except (ImportError, ValueError, httpx.InvalidURL):
            # The proxy's URL may hold a password, so it stays out of the message.
            raise DeliveryError(
                "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used.",
                "Give an http:// or https:// URL; for SOCKS, install socksio.",
            ) from None


def proxy_for(url: httpx.URL, env: Mapping[str, str]) -> str | None:
    def setting(name: str) -> str:
        return env.get(name) or env.get(name.upper(), "")

    exempt = [entry.strip().lstrip("*.").lower() or entry.strip() for entry in setting("no_proxy").split(",")]
    names = (f".{url.host}", f".{url.host}:{url.port}")
    if url.host in _LOOPBACK or "*" in exempt or any(n.endswith(f".{e}") for e in exempt if e for n in names):
        return None
    proxy = setting(f"{url.scheme}_proxy") or setting("all_proxy")
    return (proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def _trust(env: Mapping[str, str]) -> ssl.SSLContext:
    file = next((env[name] for name in _CA_VARIABLES if env.get(name)), None)
    folder = env.get("SSL_CERT_DIR") or None
    if not (file or folder):
        # The system's bundle holds a company's own CA. Python on macOS often has none.
        file = ssl.get_default_verify_paths().openssl_cafile
        if not Path(file).is_file():
            return httpx.create_ssl_context(trust_env=False)
    try:
        return ssl.create_default_context(cafile=file, capath=folder)
    except OSError as error:
        raise DeliveryError(f"Cannot load the CA file {file}: {error}.", "Correct SSL_CERT_FILE.") from None
