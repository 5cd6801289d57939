"""Merges on GitHub by a method that the repository allows, or through its merge queue."""

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.forges.api import Api, Json, RefusedError, unless_refused
from delivery.forges.github import queries
from delivery.forges.github.graph import Graph
from delivery.forges.github.protection import is_hidden_protection, protection_of
from delivery.forges.hosted import require_head, segment

_METHODS = {"squash": "squashMergeAllowed", "merge": "mergeCommitAllowed", "rebase": "rebaseMergeAllowed"}
_HELD = {"BLOCKED": "is blocked by a rule on", "BEHIND": "must first be brought up to date with"}


def merge(api: Api, graph: Graph, repository: str, number: int, commit: str) -> None:
    answer = graph.ask_repository(queries.before_merge(number))
    if error := next((error for error in answer.errors if not is_hidden_protection(error)), None):
        raise graph.failure(error)
    pull = answer.data["pullRequest"]
    if pull["state"] == "MERGED":
        return
    require_head(number, pull["headRefOid"], commit)
    if pull["isInMergeQueue"]:
        return
    if pull["isMergeQueueEnabled"]:
        graph.whole(queries.ENQUEUE, pull=pull["id"], commit=commit)
        return
    # With an administrator's token GitHub would merge all the same, and not say that it broke the rule.
    if held := _HELD.get(pull["mergeStateStatus"]):
        raise DeliveryError(f"Pull request {number} {held} {pull['baseRefName']}.", "Its page says more.")
    method = _method(answer.data, _rules(api, repository, pull["baseRefName"]))
    try:
        api.send("PUT", f"{repository}/pulls/{number}/merge", sha=commit, merge_method=method)
    except RefusedError as refusal:
        if "Base branch was modified" in refusal.said:
            raise UnavailableError(f"Another merge moved {pull['baseRefName']} at the same moment.") from None
        raise


def _rules(api: Api, repository: str, base: str) -> list[Json]:
    # By REST, since an older Enterprise schema lacks the field for methods and would refuse the query.
    with unless_refused(403, 404):  # a plan without rulesets
        return list(api.items(f"{repository}/rules/branches/{segment(base)}", per_page=100))
    return []


def _method(repository: Json, rules: list[Json]) -> str:
    allowed = {method for method, switch in _METHODS.items() if repository[switch]}
    base = repository["pullRequest"]["baseRef"]
    if (base and protection_of(base).linear_history) or any(
        r["type"] == "required_linear_history" for r in rules
    ):
        allowed.discard("merge")
    for rule in rules:
        allowed &= set(rule.get("parameters", {}).get("allowed_merge_methods", _METHODS))
    for method in (repository["viewerDefaultMergeMethod"].lower(), *_METHODS):
        if method in allowed:
            return str(method)
    raise DeliveryError(
        "The repository's settings and rules leave no way to merge.", "Allow one method in both."
    )
