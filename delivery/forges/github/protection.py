"""What a base branch demands, from classic branch protection and from rulesets together."""

from collections.abc import Sequence
from dataclasses import dataclass

from delivery.forges.api import Json

_CLASSIC = ("refUpdateRule", "branchProtectionRule")


@dataclass(frozen=True)
class Protection:
    exists: bool = False
    checks: frozenset[str] = frozenset()
    approvals: int = 0
    resolved_threads: bool = False
    linear_history: bool = False


def protection_of(ref: Json, rules: Sequence[Json] = ()) -> Protection:
    classic = [ref[name] for name in _CLASSIC if ref[name]]
    parameters = [rule["parameters"] for rule in rules if rule["parameters"]]
    # A classic rule keeps its names and numbers when their switch is turned off.
    names = [
        rule["requiredStatusCheckContexts"] for rule in classic if rule.get("requiresStatusChecks", True)
    ]
    names += [[check["context"] for check in p.get("requiredStatusChecks", ())] for p in parameters]
    reviewed = [rule for rule in (*classic, *parameters) if rule.get("requiresApprovingReviews", True)]
    return Protection(
        exists=bool(classic or rules),
        checks=frozenset(name for group in names for name in group or () if name),
        approvals=max((rule.get("requiredApprovingReviewCount") or 0 for rule in reviewed), default=0),
        resolved_threads=any(rule["requiresConversationResolution"] for rule in classic)
        or any(p.get("requiredReviewThreadResolution") for p in parameters),
        linear_history=any(rule["requiresLinearHistory"] for rule in classic),
    )


def is_hidden_protection(error: Json) -> bool:
    """Some tokens get an error where others get null. `mergeStateStatus` still tells of what they miss."""
    return error.get("type") == "FORBIDDEN" and error["path"][-1] in (*_CLASSIC, "rules")
