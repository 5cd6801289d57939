"""A typed function as a tool: its schema, the limits on its arguments, and the size of its answer.

The function's name and docstring are the tool's, and a text in `Annotated` describes an argument.
Four names are special: `repo` and `workdir` must be allowed, `timeout` is clamped, and `caller` is not an
argument but the way to report progress and to learn of a cancellation.
"""

import inspect
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from delivery.core.errors import UsageError
from delivery.operations import limits
from delivery.operations.tools import answers


@dataclass(frozen=True)
class Caller:
    tell: Callable[[str], None]
    gone: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Tool:
    function: Callable[..., answers.Answer]
    read_only: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def schema(self) -> dict[str, Any]:
        schema = self._arguments.model_json_schema(schema_generator=_PlainSchema)
        for argument in schema["properties"].values():
            argument.pop("format", None)
        return {key: value for key, value in schema.items() if key != "title"}

    def call(self, given: object, caller: Caller) -> str:
        """Run it in this process, which should do nothing else: operations own their process."""
        arguments = self.checked(given)
        if "repo" in arguments:
            arguments["repo"] = limits.require_allowed_repository(arguments["repo"])
        if "workdir" in arguments and (arguments["workdir"] or not arguments.get("conversation")):
            # A conversation has its own folder, which the run checks once it has looked it up.
            arguments["workdir"] = limits.require_allowed(arguments["workdir"])
        if "timeout" in arguments:
            arguments["timeout"] = limits.clamp(arguments["timeout"])
        if "caller" in inspect.signature(self.function).parameters:
            arguments["caller"] = caller
        return answers.render(self.function(**arguments))

    def checked(self, given: object) -> dict[str, Any]:
        if isinstance(given, Mapping):  # models fill in what they mean to leave out
            given = {name: value for name, value in given.items() if value not in (None, "")}
        try:
            return dict(vars(self._arguments.model_validate(given)))
        except ValidationError as error:
            faults = [
                f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()
            ]
            fix = f"{self.name} takes {', '.join(self._arguments.model_fields)}."
            raise UsageError(f"{'; '.join(faults)}.", fix) from None

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            if name != "caller":
                meaning = next(each for each in get_args(parameter.annotation) if isinstance(each, str))
                default = ... if parameter.default is parameter.empty else parameter.default
                fields[name] = (parameter.annotation, Field(default, description=meaning))
        config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
        return create_model(self.name, __config__=config, **fields)


class _PlainSchema(GenerateJsonSchema):
    """Some models' APIs refuse unions with null, and formats that they don't know."""

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if value is not None}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
