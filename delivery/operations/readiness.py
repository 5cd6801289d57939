"""Three separate facts about each agent, and whether each host has what `delivery install` gives it."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from delivery.agents import claude_program, registry
from delivery.core.errors import DeliveryError
from delivery.hosts import access
from delivery.hosts import registry as hosts
from delivery.hosts.host import Condition
from delivery.operations import installing
from delivery.runtime.settings import Settings

_SECONDS = 3
_WORDS = {True: "yes", False: "no", None: "unknown"}


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["ok", "note", "problem"]
    text: str
    facts: dict[str, bool | None] | None = None  # None for one of them is unknown


def agents(settings: Settings, root: Path, *, probe: bool) -> list[Finding]:
    names = dict.fromkeys([*registry.BUILT_IN, *settings.drivers])
    with ThreadPoolExecutor(len(names)) as pool:
        return list(pool.map(lambda name: _agent(name, settings, root, probe), names))


def wiring(settings: Settings) -> list[Finding]:
    """For each host that is on PATH, or has anything of ours. It reads files, and starts no host."""
    offer, findings = installing.offer_for(settings), []
    for host in hosts.HOSTS:
        subject, mend = f"host {host.program}", f"`delivery install {host.program}`"
        try:
            parts = host.parts(offer)
            if any(part.is_ours() for part in parts):
                wrong = [part.what for part in parts if part.condition() != Condition.OK]
                text = f"Missing or out of date: {', '.join(wrong)}. Run {mend}." if wrong else "wired"
                findings.append(Finding(subject, "note" if wrong else "ok", text, {"wired": not wrong}))
            elif shutil.which(host.program):
                findings.append(Finding(subject, "note", f"Not wired; {mend} does that.", {"wired": False}))
        except (DeliveryError, OSError) as error:
            findings.append(Finding(subject, "note", str(error), {"wired": None}))
    return findings


def _agent(name: str, settings: Settings, root: Path, probe: bool) -> Finding:
    facts: dict[str, bool | None] = dict.fromkeys(("installed", "reachable", "logged_in"))
    own = settings.driver(name)
    try:
        settings.choose_driver(name, "", root, os.environ)
    except DeliveryError as error:  # one that is switched off was not looked for
        enabled = own.enabled and settings.driver(registry.agent_of(name)).enabled
        return Finding(name, "note", str(error), facts | {"installed": False if enabled else None})
    found, remarks = access.Access(), []
    if probe and not own.command:
        try:
            env = claude_program.with_token(os.environ, settings.claude_oauth_token)
            found = access.of(registry.agent_of(name), own.model or "", env)
        except (DeliveryError, OSError) as error:
            remarks.append(str(error))
    reachable, why = _answers(str(found.url)) if found.url else (None, "")
    facts = {"installed": True, "reachable": reachable, "logged_in": found.logged_in}
    remarks += [why] if why else []
    if found.logged_in is False:
        remarks.append(f"To log in, {registry.load(name, None).login_hint}.")
    text = ", ".join(f"{fact.replace('_', ' ')}: {_WORDS[value]}" for fact, value in facts.items())
    return Finding(name, "note" if remarks else "ok", ". ".join([text, " ".join(remarks)]).strip(" ."), facts)


def _answers(url: str) -> tuple[bool | None, str]:
    """Any answer to a HEAD of the site's root counts. No key, path or password goes with it."""
    import httpx

    with suppress(httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError, ImportError, OSError):
        site = httpx.URL(scheme=httpx.URL(url).scheme, netloc=httpx.URL(url).netloc)
        try:
            httpx.head(site, timeout=_SECONDS, auth=lambda request: request)  # not even from .netrc
        except (httpx.NetworkError, httpx.TimeoutException, httpx.ProxyError, httpx.ProtocolError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):  # the agent may trust an authority that we don't
                return None, f"The certificate of {site} could not be checked."
            return False, f"{site} does not answer ({error})."
        return True, ""
    return None, ""
