"""Finds a repository's forge and connects to it. Light to import: httpx loads only in `connect`."""

from collections.abc import Mapping
from importlib import import_module

from delivery.forges.forge import Forge
from delivery.forges.site import Site, locate
from delivery.forges.tokens import find_token

__all__ = ["Site", "connect", "locate"]

_ADAPTERS = {
    "github": "delivery.forges.github.adapter:GitHub",
    "gitea": "delivery.forges.gitea.adapter:Gitea",
    "gitlab": "delivery.forges.gitlab.adapter:GitLab",
}


def connect(site: Site, env: Mapping[str, str]) -> Forge:
    """The adapter for a hosted site. Tokens, proxies and CA files come from `env`. Makes no request."""
    token = find_token(site, env)
    module, _, name = _ADAPTERS[site.forge].partition(":")
    forge: Forge = getattr(import_module(module), name)(site, token, env)
    return forge
