"""One team.toml as it is written: its keys, their types, and what is wrong with it."""

import difflib
import math
import re
import shlex
from collections.abc import Iterator
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError
from pydantic_core import ErrorDetails

from delivery.core.errors import DeliveryError
from delivery.team.roles import Group
from delivery.workspace import text_files

_NAME = r"^[a-z][a-z0-9_-]{0,31}$"
_NAME_RULE = "a name is up to 32 lower-case letters, digits, - and _, and starts with a letter"


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


Name = Annotated[str, StringConstraints(pattern=_NAME)]
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
Line = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]*$", strip_whitespace=True)]
Words = Annotated[list[Line], BeforeValidator(_words), Field(min_length=1)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    def given(self) -> dict[str, Any]:
        """The keys that were written, with lists as tuples."""
        values = {name: getattr(self, name) for name in self.model_fields_set}
        return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}


class RoleTable(Table):
    summary: Line = ""
    prompt: Text = ""
    driver: Line = ""
    model: Line = ""
    writes: bool = False
    tools: list[Annotated[Group, Field(strict=False)]] = []
    servers: list[Name] = []


class ServerTable(Table):
    command: Words = []
    env: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")], Text] = {}
    url: Line = ""
    headers: dict[Line, Line] = {}
    roles: list[Name] = []
    enabled: bool = True
    start_seconds: Amount = 1
    call_seconds: Amount = 1


class LanguageTable(Table):
    command: Words
    extensions: list[Line] = []
    language_id: Line = ""


class Seat(Table):
    """One member of a template. What it leaves empty is as its role has it."""

    role: Name | None = None  # by default, the role that has the seat's name
    prompt: Text = ""
    driver: Line = ""
    model: Line = ""


class Template(Table):
    summary: Line = ""
    max_minutes: Amount | None = None
    max_messages: Annotated[int, Field(gt=0)] | None = None
    max_cost_usd: Amount | None = None
    roles: Annotated[dict[Name, Seat], Field(min_length=1, max_length=8)]

    @property
    def channel_options(self) -> dict[str, int]:
        """Minutes are rounded up, since to a channel 0 is no limit."""
        return {"max_minutes": math.ceil(self.max_minutes or 0), "max_messages": self.max_messages or 0}


class TeamFile(Table):
    max_fan_out: Annotated[int, Field(ge=1, le=64)] | None = None
    roles: dict[Name, RoleTable] = {}
    servers: dict[Name, ServerTable] = {}
    language_servers: dict[Name, LanguageTable] = {}
    templates: dict[Name, Template] = {}


def parse(text: str, origin: object) -> TeamFile:
    return checked(text_files.toml(text, str(origin)), origin)


def checked(content: object, origin: object) -> TeamFile:
    try:
        return TeamFile.model_validate(content)
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise _explained(faults[0], origin) from None


def suggestion(name: str, known: list[str]) -> str:
    near = difflib.get_close_matches(name.lower(), known, n=1)
    return f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(known)}."


def _explained(fault: ErrorDetails, origin: object) -> DeliveryError:
    place = [part for part in fault["loc"] if isinstance(part, str) and part != "[key]"]
    key = ".".join(place)[:200]
    if fault["type"] == "extra_forbidden":
        known = list(_table_at(place[:-1]).model_fields)
        return DeliveryError(f"{origin}: there is no key named {key}.", suggestion(place[-1], known))
    rule = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "string_pattern_mismatch":
        rule = (
            _NAME_RULE if fault["ctx"]["pattern"] == _NAME else "it has a character that can't be used here"
        )
    rule = re.sub(r"(?i)(a valid )?dictionary( or instance of \w+)?", "a table", rule)
    # A server's values stay unprinted: one of them may be a key.
    shown = (
        place[:1] != ["servers"]
        and "[key]" not in fault["loc"]
        and isinstance(fault["input"], str | int | float)
    )
    value = f"{fault['input']!r:.80}" if shown else "missing" if fault["type"] == "missing" else "wrong"
    return DeliveryError(f"{origin}: {key} is {value}.", f"{rule[0].upper()}{rule[1:]}.")


def _table_at(place: list[str]) -> type[Table]:
    table: type[Table] = TeamFile
    for key in place[::2]:  # each key is followed by a name
        table = next(_tables_in(table.model_fields[key].annotation))
    return table


def _tables_in(annotation: object) -> Iterator[type[Table]]:
    return (each for each in get_args(annotation) if isinstance(each, type) and issubclass(each, Table))
