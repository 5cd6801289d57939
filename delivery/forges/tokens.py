"""Where a site's token comes from, and how git gets to use it."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field

from delivery.core.errors import DeliveryError
from delivery.forges.remote import parse
from delivery.forges.site import Site, known_forge

_GITHUB_CLOUD = ("GH_TOKEN", "GITHUB_TOKEN")
_VARIABLES = {
    "github": ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    "gitea": ("GITEA_TOKEN", "FORGEJO_TOKEN"),
    "gitlab": ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"),
}
SCOPES = {
    "github": "the repo and workflow scopes",
    "gitea": "the write:repository, write:issue and read:organization scopes",
    "gitlab": "the api scope",
}
_GIT_VARIABLE = "DELIVERY_GIT_TOKEN"
TOKEN_VARIABLES = (*_GITHUB_CLOUD, *(name for names in _VARIABLES.values() for name in names), _GIT_VARIABLE)


@dataclass(frozen=True)
class Token:
    secret: str = field(repr=False)
    source: str  # what the user must change when it is refused


def find_token(site: Site, env: Mapping[str, str]) -> Token:
    root = parse(site.url)
    cloud = site.forge == "github" == known_forge(root.host)
    names = _GITHUB_CLOUD if cloud else _VARIABLES[site.forge]
    for name in names:
        if secret := env.get(name, "").strip():
            return _checked(Token(secret, name))
    fix = f"Set {names[0]} to a token with {SCOPES[site.forge]}"
    if site.forge == "github":
        host = root.origin.partition("://")[2]
        if secret := _stored_by_gh(host, env):
            return _checked(Token(secret, "gh's login"))
        fix += f", or run `gh auth login --hostname {host}`"
    raise DeliveryError(f"There is no token for {site.url}.", f"{fix}.")


def _checked(token: Token) -> Token:
    # An HTTP library would quote the bad header, token and all, in its error.
    if not all("!" <= character <= "~" for character in token.secret):
        raise DeliveryError(
            f"The token in {token.source} has a character that no token has.", "Copy it again."
        )
    return token


def _stored_by_gh(host: str, env: Mapping[str, str]) -> str:
    gh = shutil.which("gh", path=env.get("PATH", os.defpath))
    if gh is None:
        return ""
    # Some versions of gh answer with a github.com variable whatever the host.
    without_tokens = {name: value for name, value in env.items() if name not in TOKEN_VARIABLES}
    try:
        done = subprocess.run(
            [gh, "auth", "token", "--hostname", host],
            env=without_tokens,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=15,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""


def git_variables(site: Site, token: Token, username: str, env: Mapping[str, str]) -> dict[str, str]:
    """A credential helper for this site that asks the user's own helpers first, and else gives the token.

    Git offers a password that worked to every helper in its list, to store. So ours replaces the list, and
    consults the user's in a git of its own, which is shown only the variables that came before ours.
    """
    inherited = env.get("GIT_CONFIG_COUNT", "")
    count = int(inherited) if inherited.isdecimal() else 0
    theirs = f"GIT_CONFIG_COUNT={count} GIT_TERMINAL_PROMPT=0 GIT_ASKPASS= git credential fill 2>/dev/null"
    ours = f"printf 'username=%s\\npassword=%s\\n' {username} \"${_GIT_VARIABLE}\""
    helper = f'!f() {{ test "$1" = get || return 0; {_GIT_VARIABLE}= {theirs} || {ours}; }}; f'
    variables = {"GIT_CONFIG_COUNT": str(count + 2), _GIT_VARIABLE: token.secret}
    for index, value in enumerate(("", helper), count):
        variables[f"GIT_CONFIG_KEY_{index}"] = f"credential.{parse(site.url).origin}.helper"
        variables[f"GIT_CONFIG_VALUE_{index}"] = value
    return variables
