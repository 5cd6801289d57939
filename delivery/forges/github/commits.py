"""Reads all the checks of one exact commit on GitHub."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from delivery.core.errors import UnavailableError
from delivery.core.pulls import Check
from delivery.forges.api import Json
from delivery.forges.github import queries
from delivery.forges.github.actions import Actions
from delivery.forges.github.graph import Graph, every_node
from delivery.forges.github.runs import to_checks


@dataclass(frozen=True)
class Checked:
    checks: tuple[Check, ...]
    complete: bool  # False where the token sees only Actions and statuses


def is_hidden_check(error: Json) -> bool:
    return error.get("type") == "FORBIDDEN" and bool({"statusCheckRollup", "checkSuites"} & {*error["path"]})


class Commits:
    def __init__(self, graph: Graph, actions: Actions) -> None:
        self._graph = graph
        self._actions = actions

    def fetch(self, commit: str, number: int | None = None, required: Collection[str] = ()) -> Checked:
        answer = self._graph.ask_repository(queries.commit(queries.checks(number)), commit=commit)
        if error := next((error for error in answer.errors if not is_hidden_check(error)), None):
            raise self._graph.failure(error)
        if not answer.data["object"]:
            raise UnavailableError(f"GitHub does not have the commit {commit[:12]} yet.")
        return self.complete(answer.data["object"], answer.errors, number, required)

    def complete(
        self, commit: Json, errors: Sequence[Json], number: int | None, required: Collection[str]
    ) -> Checked:
        """Goes on from the first pages, which came with another answer."""
        if any(map(is_hidden_check, errors)):
            return Checked(to_checks(*self._actions.contexts_and_suites(commit["oid"]), required), False)

        def more(fields: str, after: str) -> Json:
            found = self._graph.repository(queries.commit(fields), commit=commit["oid"], after=after)
            return dict(found["object"])

        def more_contexts(after: str) -> Json:
            return dict(more(queries.contexts(number, paged=True), after)["statusCheckRollup"]["contexts"])

        rollup = commit["statusCheckRollup"]
        contexts = every_node(rollup["contexts"], more_contexts) if rollup else []
        suites = every_node(
            commit["checkSuites"], lambda at: more(queries.suites(paged=True), at)["checkSuites"]
        )
        return Checked(to_checks(contexts, suites, required), True)
