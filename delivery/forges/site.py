"""Which forge a repository lives on, read from its remotes and settings with no I/O."""

from collections.abc import Mapping
from dataclasses import dataclass

from delivery.core.errors import DeliveryError
from delivery.forges.remote import Remote, parse

HOSTED = ("github", "gitea", "gitlab")
_KNOWN_HOSTS = {"github.com": "github", "gitlab.com": "gitlab", "gitea.com": "gitea", "codeberg.org": "gitea"}


@dataclass(frozen=True)
class Site:
    forge: str  # local, github, gitea or gitlab
    url: str = ""  # the site's root with no trailing slash; empty for local
    base_remote: str | None = None  # where the base branch and the pull requests are
    push_remote: str | None = None  # where our branches go
    project: str = ""  # the path of base_remote on the site, such as owner/name
    push_project: str = ""  # that of push_remote; it differs when we push to a fork


def locate(
    remotes: Mapping[str, str],
    *,
    forge: str | None,
    forge_url: str | None,
    base_remote: str | None = None,
    push_remote: str | None = None,
) -> Site:
    """The site for these remotes, given as names and configured URLs."""
    forge = _forge_name(forge)
    _require_remotes(remotes, base_remote=base_remote, push_remote=push_remote)
    if forge == "local" or (forge is None and not remotes):
        return _local(remotes, base_remote, push_remote)
    root = _root(forge_url) if forge_url else None
    base, push = _choose(remotes, root, base_remote, push_remote)
    remote = parse(remotes[base])
    if forge is None and remote.on_disk:
        return _local(remotes, base_remote, push_remote)
    forge = forge or _detect(root or remote)
    root = root or _root_of(remote, forge)
    if (actual := known_forge(root.host)) and actual != forge:
        raise DeliveryError(f"forge={forge}, but {root.host} runs {actual}.", f"Set forge={actual} here.")
    url = "/".join((root.origin, *root.path))
    project, push_project = (_project(name, parse(remotes[name]), root, forge) for name in (base, push))
    return Site(forge, url, base, push, project, push_project)


def known_forge(host: str) -> str | None:
    return "github" if host.endswith(".ghe.com") else _KNOWN_HOSTS.get(host)


def _forge_name(setting: str | None) -> str | None:
    name = (setting or "").lower().replace("forgejo", "gitea")
    if name and name not in ("local", *HOSTED):
        raise DeliveryError(f"There is no forge named {setting!r}.", f"Use local, {', '.join(HOSTED)}.")
    return name or None


def _require_remotes(remotes: Mapping[str, str], **settings: str | None) -> None:
    for key, name in settings.items():
        if name and name not in remotes:
            raise DeliveryError(f"{key}={name} names no remote.", "See `git remote -v`.")


def _local(remotes: Mapping[str, str], base: str | None, push: str | None) -> Site:
    """Whoever picks the local forge wants nothing sent anywhere, so only a remote on disk is assumed."""
    usual = _usual(remotes)
    if usual and not parse(remotes[usual]).on_disk:
        usual = None
    return Site("local", base_remote=base or usual, push_remote=push or usual)


def _usual(remotes: Mapping[str, str]) -> str | None:
    only = next(iter(remotes)) if len(remotes) == 1 else None
    return next((name for name in ("origin", "upstream") if name in remotes), only)


def _choose(
    remotes: Mapping[str, str], root: Remote | None, base: str | None, push: str | None
) -> tuple[str, str]:
    """The remote for pull requests and the remote for pushes."""

    def beside(name: str, other: str) -> bool:
        return name in remotes and _same_site(parse(remotes[name]), parse(remotes[other]), root)

    if not remotes:
        raise DeliveryError("This repository has no remote.", "Run `git remote add`, or set forge=local.")
    if base and not push:
        push = "origin" if beside("origin", base) else base
    push = push or _usual(remotes)
    if push is None:
        if all(parse(url).on_disk for url in remotes.values()):
            return min(remotes), min(remotes)
        raise DeliveryError(
            f"No remote is named origin: there are {', '.join(sorted(remotes))}.", "Set base_remote to one."
        )
    base = base or next((name for name in ("upstream", "origin") if beside(name, push)), push)
    if not beside(base, push):
        raise DeliveryError(
            f"The remotes {base} and {push} are on different sites.", "Set base_remote and push_remote anew."
        )
    return base, push


def _same_site(one: Remote, other: Remote, root: Remote | None) -> bool:
    if one.host == other.host:
        return one.port == other.port or not (one.on_web and other.on_web)
    # An ssh host may be an alias from ~/.ssh/config, which only forge_url can place.
    return root is not None and any(
        named.host == root.host and alias.scheme == "ssh" and not known_forge(alias.host)
        for named, alias in ((one, other), (other, one))
    )


def _detect(remote: Remote) -> str:
    # A name like gitlab.example.org only earns a suggestion: a guess would send a token there.
    if forge := known_forge(remote.host):
        return forge
    likely = next((name for name in HOSTED if name in remote.host), "|".join(HOSTED))
    raise DeliveryError(
        f"Cannot tell which forge runs on {remote.host}.",
        f"Add forge={likely} and forge_url={remote.origin} to .openclaw/delivery.conf, "
        "or forge=local to keep pull requests on this machine.",
    )


def _root(forge_url: str) -> Remote:
    root = parse(forge_url)
    if not (root.on_web and root.host):
        raise DeliveryError(
            "forge_url is not a web address.", "Give the site's root, starting with https://."
        )
    return root


def _root_of(remote: Remote, forge: str) -> Remote:
    if remote.on_disk:
        raise DeliveryError(f"forge={forge}, but the remote is on disk.", "Set forge_url, or forge=local.")
    # On GitLab a sub-path looks just like a group, so there it takes forge_url.
    prefix = remote.path[:-2] if remote.on_web and forge != "gitlab" else ()
    return Remote(remote.scheme, remote.host, remote.port, prefix)


def _project(name: str, remote: Remote, root: Remote, forge: str) -> str:
    if known_forge(remote.host) and remote.host != root.host:
        raise DeliveryError(
            f"The remote {name} is on {remote.host}, but forge_url is on {root.host}.",
            "Set forge and forge_url in this repository's .openclaw/delivery.conf.",
        )
    path = remote.path
    if forge != "gitlab" or remote.on_disk:
        path = path[-2:]
    elif remote.on_web and path[: len(root.path)] == root.path:
        path = path[len(root.path) :]
    if len(path) < 2:
        raise DeliveryError(
            f"The URL of the remote {name} names no owner and repository.", "See `git remote -v`."
        )
    return "/".join(path)
