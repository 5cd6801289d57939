"""What a team.toml may not hold: a key, or more trust than a stranger should be able to give."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import parse_qsl

from delivery.core.errors import DeliveryError
from delivery.evidence.masking import mask, secret_values
from delivery.team.config_file import ServerTable, TeamFile
from delivery.team.roles import Role
from delivery.toolbox.catalogue import VARIABLE


def widenings(file: TeamFile, roles: Mapping[str, Role]) -> Iterator[str]:
    """The keys that give more than `roles` had. Taking away needs no trust."""
    for name, server in file.servers.items():
        if server.given() != {"enabled": False}:
            yield f"servers.{name}"
    yield from (f"language_servers.{name}" for name in file.language_servers)
    for name, table in file.roles.items():
        before = roles.get(name, Role(name))
        more = {
            "writes": table.writes and not before.writes,
            "tools": set(table.tools) - set(before.tools),
            "servers": set(table.servers) - set(before.servers),
        }
        yield from (f"roles.{name}.{key}" for key, added in more.items() if added)


def refuse_keys(file: TeamFile, origin: object) -> None:
    prompts = {f"roles.{name}": role.prompt for name, role in file.roles.items()}
    for name, template in file.templates.items():
        prompts |= {
            f"templates.{name}.roles.{member}": seat.prompt for member, seat in template.roles.items()
        }
    for key, prompt in prompts.items():
        # Word by word, so that only a key's own shape counts, and not a sentence about passwords.
        if any(mask(word) != word for word in re.findall(r"[\w.-]{20,}", prompt)):
            raise DeliveryError(f"{origin}: {key}.prompt seems to hold a key.", "Name its variable instead.")
    for name, server in file.servers.items():
        for key in _literal_keys(server):
            raise DeliveryError(
                f"{origin}: servers.{name}.{key} seems to hold a key, and keys are never kept in this file.",
                "Put it in a variable, and write ${THE_VARIABLE} in `env`, `headers` or `url`.",
            )
        if any(map(VARIABLE.search, server.command)):
            raise DeliveryError(
                f"{origin}: servers.{name}.command names a variable, and every process can read a command line.",
                "Pass it in `env`.",
            )


def _literal_keys(server: ServerTable) -> Iterator[str]:
    query = dict(parse_qsl(server.url.partition("?")[2]))
    for table, values in (("env.", server.env), ("headers.", server.headers), ("url?", query)):
        for name, value in values.items():
            literal = VARIABLE.sub("", value)
            if secret_values({name.replace("-", "_"): literal}) or mask(literal) != literal:
                yield table + name
    for key, text in (("url", server.url), ("command", " ".join(server.command))):
        if mask(literal := VARIABLE.sub("", text)) != literal:
            yield key
