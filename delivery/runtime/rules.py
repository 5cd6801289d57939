"""The settings as the core sees them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.core.observation import Rules
from delivery.core.task import Choice, Task
from delivery.runtime.settings import Settings

_TEAM_REVIEWER = "the team's reviewer"  # no account on a forge can have this name


def rules_from(settings: Settings, root: Path, env: Mapping[str, str], *, hosted: bool) -> Rules:
    def usable(name: str) -> Choice | None:
        with suppress(DeliveryError):
            if name.lower() != "auto":
                driver = settings.choose_driver(name, "", root, env)
                return Choice(driver, settings.driver(driver).model or None)
        return None

    bots = {name.casefold().removesuffix("[bot]") for name in settings.trusted_bots}
    return Rules(
        hosted=hosted,
        check_command=settings.check_command,
        max_concurrent=settings.max_concurrent,
        ci_grace_seconds=settings.ci_grace_seconds,
        ci_timeout_seconds=settings.ci_timeout_minutes * 60,
        required_reviews=settings.required_reviews,
        trusted_bots=settings.trusted_bots,
        require_screenshot=settings.require_screenshot,
        auto_merge=settings.auto_merge,
        max_cost_usd=settings.max_cost_usd or None,
        fallbacks=tuple(filter(None, map(usable, settings.fallback_drivers))),
        reviewers={
            name: choice
            for name in settings.required_reviews
            if name.casefold() not in bots and (choice := usable(name))
        },
    )


def for_task(rules: Rules, task: Task) -> Rules:
    if task.parent and not task.seat:  # each entrant of a race is there for its own driver
        return replace(rules, fallbacks=())
    if not task.lead:
        return rules
    if task.lead.in_place:  # nothing is merged or shown to others
        rules = replace(rules, required_reviews=(), reviewers={}, require_screenshot=False, auto_merge=False)
    return replace(
        rules,
        required_reviews=(*rules.required_reviews, _TEAM_REVIEWER),
        reviewers={**rules.reviewers, _TEAM_REVIEWER: task.lead.reviewer},
        max_cost_usd=rules.max_cost_usd or task.lead.max_cost_usd,
    )
