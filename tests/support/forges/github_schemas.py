"""Holds requests to GitHub's published descriptions: its GraphQL schema and its OpenAPI document."""

import json
from functools import cache
from typing import Any

import graphql
import jsonschema

from tests.support.forges.server import Request, Response
from tests.support.forges.tools import tool

_PACKAGES = "octokit/node_modules/@octokit"
_MOST_NODES = 500_000


@cache
def schema() -> graphql.GraphQLSchema:
    text = tool(f"{_PACKAGES}/graphql-schema/schema.graphql").read_text()
    return graphql.build_schema(text, assume_valid=True, no_location=True)


@cache
def checked_query(text: str) -> tuple[graphql.DocumentNode, int]:
    """The parsed query and its cost in points, by the formula in GitHub's manual."""
    document = graphql.parse(text)
    errors = graphql.validate(schema(), document)
    assert not errors, errors
    meter = _Meter(graphql.TypeInfo(schema()))
    graphql.visit(document, graphql.TypeInfoVisitor(meter.types, meter))
    assert meter.nodes <= _MOST_NODES, f"the query asks for {meter.nodes} nodes"
    return document, max((meter.requests + 50) // 100, 1)


class _Meter(graphql.Visitor):
    """A connection takes one request for each item of the connections around it."""

    def __init__(self, types: graphql.TypeInfo) -> None:
        super().__init__()
        self.types, self.requests, self.nodes, self._around = types, 0, 0, [1]

    def enter_field(self, node: graphql.FieldNode, *_: object) -> None:
        size = 1
        if graphql.get_named_type(self.types.get_type()).name.endswith("Connection"):
            (size,) = (int(a.value.value) for a in node.arguments if a.name.value in ("first", "last"))
            assert 1 <= size <= 100
            self.requests += self._around[-1]
            self.nodes += self._around[-1] * size
        self._around.append(self._around[-1] * size)

    def leave_field(self, *_: object) -> None:
        self._around.pop()

    def enter_fragment_spread(self, *_: object) -> None:
        raise AssertionError("the meter does not follow named fragments")


@cache
def _openapi() -> dict:
    return json.loads(tool(f"{_PACKAGES}/openapi/generated/api.github.com.json").read_text())


def check_request(template: str, request: Request) -> None:
    operation = _openapi()["paths"][template][request.method.lower()]
    parameters = [_resolved(parameter) for parameter in operation["parameters"]]
    unknown = request.query.keys() - {p["name"] for p in parameters if p["in"] == "query"}
    assert not unknown, f"{template} has no parameter {unknown}"
    body = operation.get("requestBody", {})
    if request.body or body.get("required"):
        described = body["content"]["application/json"]["schema"]
        jsonschema.Draft4Validator({**described, "components": _openapi()["components"]}).validate(
            request.json
        )
        _check_names(described, request.json)


def check_response(template: str, method: str, response: Response) -> None:
    """The stand-in may leave fields out, but not make one up: then the adapter could not rely on it."""
    described = _resolved(_openapi()["paths"][template][method.lower()]["responses"][str(response.status)])
    if not isinstance(response.body, bytes):
        _check_names(described["content"]["application/json"]["schema"], response.body)


def _check_names(described: dict, value: Any) -> None:
    shapes = _shapes(described)
    if isinstance(value, list):
        for item in value:
            _check_names({"anyOf": [shape["items"] for shape in shapes if "items" in shape]}, item)
    elif isinstance(value, dict):
        for name, item in value.items():
            known = [shape["properties"][name] for shape in shapes if name in shape.get("properties", {})]
            assert known, f"GitHub describes no field {name} here"
            _check_names({"anyOf": known}, item)


def _shapes(described: dict) -> list[dict]:
    described = _resolved(described)
    parts = [part for key in ("allOf", "anyOf", "oneOf") for part in described.get(key, ())]
    return [described, *(shape for part in parts for shape in _shapes(part))]


def _resolved(described: dict) -> dict:
    if "$ref" not in described:
        return described
    _, _, kind, name = described["$ref"].split("/")
    return _openapi()["components"][kind][name]
