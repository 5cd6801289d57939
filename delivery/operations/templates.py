"""Saved teams: listing them, and keeping them in team.toml with the file's comments."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from delivery.core.errors import DeliveryError
from delivery.hosts import toml_text
from delivery.operations.roles import require_drivers, team_at
from delivery.runtime import project as projects
from delivery.runtime.project import Project
from delivery.team import config, config_file
from delivery.workspace import text_files
from delivery.workspace.files import locked, write_private
from delivery.workspace.tracked import is_tracked_setting


def listed(repo: Path | None, name: str | None = None) -> list[dict[str, Any]]:
    """Each with its members as they would be started."""
    team = team_at(repo)
    return [
        {
            "name": each,
            **team.template(each).model_dump(exclude={"roles"}),
            "members": [
                {**vars(role), "name": seat, "role": role.name} for seat, role in team.members(each).items()
            ],
        }
        for each in ([name.lower()] if name else team.templates)
    ]


def save(
    repo: Path | None, name: str, template: Mapping[str, Any], *, user: bool = False, replace: bool = False
) -> Path:
    """`template` has the keys of a `[templates.NAME]` table. With `user`, it is for every project."""
    checked = config_file.checked({"templates": {name.lower(): template}}, "The template")
    below = config.load(None, os.environ) if user else team_at(repo)
    require_drivers(repo, config.overlaid(below, checked, "The template").members(name))
    table = checked.templates[name.lower()].model_dump(exclude_defaults=True)
    return _change(repo, name.lower(), table, user=user, replace=replace)


def delete(repo: Path | None, name: str, *, user: bool = False) -> Path:
    return _change(repo, name.lower(), None, user=user, replace=True)


def _change(repo: Path | None, name: str, table: dict[str, Any] | None, *, user: bool, replace: bool) -> Path:
    path = config.user_file(os.environ) if user else _project_file(projects.find(repo))
    with locked(config.user_file(os.environ).with_name("team.lock")):
        text = text_files.read_settings(path)
        exists = name in config_file.parse(text, path).templates
        if table is None and not exists:
            fix = "`delivery template list` shows them; --user means those in ~/.openclaw/team.toml."
            raise DeliveryError(f"{path} has no template {name[:80]!r}.", fix)
        if exists and not replace:
            raise DeliveryError(f"{path} has a template {name} already.", "Pass --replace to change it.")
        before = toml_text.parse(text)
        others = {key: value for key, value in before.get("templates", {}).items() if key != name}
        wanted = {**before, "templates": others | ({name: table} if table else {})}
        for changed in _candidates(text, name, before.get("templates", {}).get(name), table):
            with suppress(ValueError):
                if {"templates": {}, **toml_text.parse(changed)} == wanted:
                    _write(path.resolve(), changed)
                    return path
    raise DeliveryError(f"{path} can't be changed without changing something else in it.", "Edit it by hand.")


def _candidates(text: str, name: str, old: Any, new: Any) -> Iterator[str]:
    """First by lines, which keeps every comment; a prompt with a line like `[x]` in it defeats that."""
    with suppress(ValueError, LookupError):
        yield _edited(text, ("templates", name), old, new)
    document: Any = tomlkit.parse(text)
    if new is None:
        del document["templates"][name]
    else:
        document.setdefault("templates", tomlkit.table(is_super_table=True))[name] = new
    changed = tomlkit.dumps(document)
    kept = set(changed.splitlines())
    prompts = "\n".join(seat.get("prompt", "") for seat in (old or {}).get("roles", {}).values()).splitlines()
    lost = [
        line for line in text.splitlines() if line.lstrip().startswith("#") and line not in {*kept, *prompts}
    ]
    yield changed + "".join(f"{line}\n" for line in lost)


def _edited(text: str, keys: Sequence[str], old: Any, new: Any) -> str:
    if old == new:
        return text
    if new is None:
        return toml_text.delete(text, keys)
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return toml_text.put(text, keys, new)
    for key in {**new, **old}:
        text = _edited(text, (*keys, key), old.get(key), new.get(key))
    return text


def _project_file(project: Project) -> Path:
    path = config.project_file(project.root)
    if path.resolve() != path and is_tracked_setting(project.root, config.FILE):
        raise DeliveryError(f"{path} is a link that came with the repository.", "Pass --user, or remove it.")
    project.prepare()
    return path


def _write(path: Path, text: str) -> None:
    old = (path.read_bytes(), path.stat().st_mode) if path.exists() else (b"", 0o600)
    write_private(path, text.replace("\n", "\r\n") if b"\r\n" in old[0] else text)
    path.chmod(old[1])
