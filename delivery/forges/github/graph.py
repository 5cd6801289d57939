"""GitHub's GraphQL endpoint, where a failure is an HTTP 200 with a list of errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.forges.api import MOST_PAGES, Api, Json, ServerError

_STATUSES = {"NOT_FOUND": 404, "FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403, "UNPROCESSABLE": 422}


@dataclass(frozen=True)
class Answer:
    data: Json
    errors: Sequence[Json]


class Graph:
    def __init__(self, api: Api, url: str, project: str) -> None:
        self._api = api
        self._url = url
        self._owner, _, self._name = project.partition("/")

    def ask(self, query: str, **variables: object) -> Answer:
        """The answer, which may be partial."""
        response = self._api.request("POST", self._url, json={"query": query, "variables": variables})
        body = self._api.decode(response) or {}
        errors = body.get("errors") or []
        if any(error.get("type", "").startswith("RATE_LIMIT") for error in errors):
            raise self._api.limited(response.headers)
        if not body.get("data"):
            raise self.failure(errors[0] if errors else {"message": "the answer is empty"})
        return Answer(body["data"], errors)

    def whole(self, query: str, **variables: object) -> Json:
        answer = self.ask(query, **variables)
        if answer.errors:
            raise self.failure(answer.errors[0])
        return answer.data

    def ask_repository(self, fields: str, **variables: str | None) -> Answer:
        """Fields of the repository. Error paths are given from there. Each variable must be a String."""
        declared = "".join(f", ${name}: String" for name in variables)
        query = f"query($owner: String!, $name: String!{declared}) "
        query += f"{{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        answer = self.ask(query, owner=self._owner, name=self._name, **variables)
        # An error that names no field could have spoiled any of them.
        general = [error for error in answer.errors if len(error.get("path") or ()) < 2]
        if general or not answer.data["repository"]:
            raise self.failure(general[0] if general else {"message": "the answer is empty"})
        return Answer(answer.data["repository"], [e | {"path": e["path"][1:]} for e in answer.errors])

    def repository(self, fields: str, **variables: str | None) -> Json:
        answer = self.ask_repository(fields, **variables)
        if answer.errors:
            raise self.failure(answer.errors[0])
        return answer.data

    def failure(self, error: Json) -> DeliveryError:
        said = error.get("message", "")
        if status := _STATUSES.get(error.get("type", "")):
            return self._api.refusal("a query", status, said)
        if error.get("extensions", {}).get("code") == "undefinedField":
            return DeliveryError(
                f"{self._api.host} is too old: {self._api.quote(said)}.", "Upgrade the server."
            )
        return ServerError(f"{self._api.host} answered only in part: {self._api.quote(said).rstrip('.')}.")


def every_node(first: Json | None, after: Callable[[str], Json]) -> list[Json]:
    """All of a connection, given its first page and a way to get the page after a cursor."""
    nodes: list[Json] = []
    page = first
    for _ in range(MOST_PAGES):
        if page is None or None in page["nodes"]:
            break
        nodes += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            return nodes
        page = after(page["pageInfo"]["endCursor"])
    raise UnavailableError("GitHub left part of a list out.")
