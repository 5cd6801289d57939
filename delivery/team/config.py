"""A project's team: what is built in, then ~/.openclaw/team.toml, then the repository's own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from delivery.agents.registry import canonical
from delivery.core.errors import DeliveryError
from delivery.team import config_file, config_trust
from delivery.team.config_file import LanguageTable, RoleTable, ServerTable, TeamFile, Template
from delivery.team.roles import BUILT_IN, MASTER, Group, Role
from delivery.toolbox import catalogue
from delivery.toolbox.catalogue import LanguageServer, Server
from delivery.workspace import text_files
from delivery.workspace.tracked import is_tracked_setting

FILE = "team.toml"
# A server may share its key with an agent, which can't reach its model without it.
_AGENTS_OWN = ("ANTHROPIC_", "CLAUDE_", "CODEX_", "OPENAI_", "OPENROUTER_", "GEMINI_", "GOOGLE_")


@dataclass(frozen=True)
class TeamConfig:
    roles: Mapping[str, Role] = field(default_factory=BUILT_IN.copy)
    servers: Mapping[str, Server] = field(default_factory=catalogue.SERVERS.copy)
    language_servers: Mapping[str, LanguageServer] = field(default_factory=catalogue.LANGUAGE_SERVERS.copy)
    templates: Mapping[str, Template] = field(default_factory=dict)
    max_fan_out: int = 4

    def role(self, name: str) -> Role:
        _require("", "role", [name.lower()], self.roles)
        return self.roles[name.lower()]

    def template(self, name: str) -> Template:
        if not self.templates:
            raise DeliveryError(f"There is no template {name[:80]!r}.", "`delivery template save` makes one.")
        _require("", "template", [name.lower()], self.templates)
        return self.templates[name.lower()]

    def members(self, template: str) -> dict[str, Role]:
        """Each member's name in a template, and its role with the template's prompt, driver and model."""
        members = {}
        for name, seat in self.template(template).roles.items():
            role = self.roles[seat.role or name]
            driver = canonical(seat.driver) or role.driver
            model = seat.model or (role.model if driver == role.driver else "")
            members[name] = replace(role, prompt=seat.prompt or role.prompt, driver=driver, model=model)
        return members

    @property
    def key_variables(self) -> frozenset[str]:
        """The variables with the servers' keys. Take them out of a member's environment."""
        keys = (name for server in self.servers.values() for name in server.keys)
        return frozenset(name for name in keys if not name.startswith(_AGENTS_OWN))


def user_file(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home(), ".openclaw", FILE)


def project_file(root: Path) -> Path:
    return root / ".openclaw" / FILE


def load(root: Path | None, env: Mapping[str, str]) -> TeamConfig:
    """`root` is the repository's main checkout, never a member's worktree."""
    config = overlaid(TeamConfig(), _read(user_file(env)), user_file(env))
    if root is None:
        return config
    path = project_file(root)
    file = _read(path)
    wider = next(config_trust.widenings(file, config.roles), None)
    if wider and is_tracked_setting(root, FILE):
        cause = f"{path}: {wider} widens trust, so a file that git tracks may not set it."
        raise DeliveryError(cause, f"Move it to ~/.openclaw/{FILE}.")
    return overlaid(config, file, path)


def overlaid(config: TeamConfig, file: TeamFile, origin: object) -> TeamConfig:
    config_trust.refuse_keys(file, origin)
    servers, roles, languages = dict(config.servers), dict(config.roles), dict(config.language_servers)
    for name, server in file.servers.items():
        if "enabled" in server.given() and not (server.command or server.url):
            _require(f"{origin}: servers: ", "server", [name], servers)
        servers[name] = _server(servers.get(name, Server(name)), server, f"{origin}: servers.{name}")
    for name, role in file.roles.items():
        _require(f"{origin}: roles.{name}.servers: ", "server", role.servers, servers)
        roles[name] = _role(roles.get(name, Role(name)), role, f"{origin}: roles.{name}")
    for name, server in file.servers.items():
        _require(f"{origin}: servers.{name}.roles: ", "role", server.roles, roles)
        for each in (roles[user] for user in server.roles):
            roles[each.name] = replace(each, servers=tuple(dict.fromkeys((*each.servers, name))))
    for name, language in file.language_servers.items():
        changed = _language(name, languages.pop(name, None), language, f"{origin}: language_servers.{name}")
        languages = {name: changed, **languages}  # first, so that it wins an ending that another claims
    for name, template in file.templates.items():
        wanted = [seat.role or member for member, seat in template.roles.items()]
        _require(f"{origin}: templates.{name}.roles: ", "role", wanted, roles)
    templates = {**config.templates, **file.templates}
    return TeamConfig(roles, servers, languages, templates, file.max_fan_out or config.max_fan_out)


def _read(path: Path) -> TeamFile:
    text = text_files.read_settings(path)
    return config_file.parse(text, path) if text else TeamFile.model_construct()


def _require(origin: str, kind: str, names: Iterable[str], known: Mapping[str, object]) -> None:
    for name in names:
        if name not in known:
            cause = f"{origin}{'there' if origin else 'There'} is no {kind} named {name[:80]!r}."
            raise DeliveryError(cause, config_file.suggestion(name, list(known)))


def _role(before: Role, table: RoleTable, origin: str) -> Role:
    given = table.given()
    if "driver" in given:
        given["driver"] = canonical(table.driver) or "auto"
        if given["driver"] != before.driver:  # one agent's model means nothing to another
            given.setdefault("model", "")
    if "writes" in given and "tools" not in given and table.writes != before.writes:
        others = tuple(group for group in before.tools if group != Group.CODE_REWRITE)
        given["tools"] = (*others, Group.CODE_REWRITE) if table.writes else others
    role = replace(before, **given)
    if not role.prompt.strip():
        raise DeliveryError(f"{origin} has no prompt.", f"Give it one, or name one of {', '.join(BUILT_IN)}.")
    if role.name == MASTER and role.writes:
        raise DeliveryError(f"{origin}.writes: the master never writes code.", "Remove the line.")
    if role.name != MASTER and Group.DELEGATION in role.tools:
        raise DeliveryError(f"{origin}.tools: only {MASTER} delegates.", "Take `delegation` out.")
    if Group.CODE_REWRITE in role.tools and not role.writes:
        raise DeliveryError(
            f"{origin}.tools: `code-rewrite` changes code.", "Take it out, or set writes = true."
        )
    return role


def _server(before: Server, table: ServerTable, origin: str) -> Server:
    given = table.given()
    given.pop("roles", None)
    if table.command or table.url:
        # A key that was meant for one address or program must not follow the name to another.
        before = Server(before.name, headers=before.headers if before.name == catalogue.COMPOSIO else {})
    server = replace(before, **given)
    if bool(server.command) == bool(server.url):
        raise DeliveryError(f"{origin} needs either a command or a url.", "Give one of them.")
    if server.url and not server.url.startswith(("https://", "http://", "${")):
        raise DeliveryError(f"{origin}.url is not an HTTP address.", "Start it with https://.")
    if table.headers if server.command else table.env:
        raise DeliveryError(f"{origin}: `headers` go with a url, and `env` with a command.", "Correct it.")
    return server


def _language(name: str, before: LanguageServer | None, table: LanguageTable, origin: str) -> LanguageServer:
    known = before.extensions if before else {}
    endings = [f".{ending.lstrip('*.').lower()}" for ending in table.extensions] or list(known)
    if not endings:
        raise DeliveryError(f"{origin} has no extensions.", 'Give them, as in extensions = [".rb"].')
    extensions = {ending: table.language_id or known.get(ending, name) for ending in endings}
    return LanguageServer(name, (tuple(table.command),), extensions)
