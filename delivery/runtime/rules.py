"""The settings as the core sees them."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from delivery.agents import registry
from delivery.core.errors import DeliveryError
from delivery.core.observation import Rules
from delivery.core.task import Choice, Task
from delivery.forges.site import Site
from delivery.runtime.settings import Settings

_TEAM_REVIEWER = "the team's reviewer"  # no account on a forge can have this name


def uses_workers(settings: Settings, site: Site, *, team: bool) -> bool:
    """Workers get their code from a remote. A team's tools need the database, which is only here."""
    return bool(settings.temporal_address and site.push_remote and not team)


def rules_from(
    settings: Settings, root: Path, env: Mapping[str, str], *, hosted: bool, away: bool = False
) -> Rules:
    """For a task that runs `away`, the workers' slots are the limit, and their drivers count."""

    def usable(name: str) -> Choice | None:
        with suppress(DeliveryError):
            if name.lower() != "auto":
                known = registry.agent_of(registry.canonical(name)) in registry.BUILT_IN  # else, a person
                driver = settings.choose_driver(name, "", root, env, away=away and known)
                return Choice(driver, settings.driver(driver).model or None)
        return None

    bots = {name.casefold().removesuffix("[bot]") for name in settings.trusted_bots}
    return Rules(
        hosted=hosted,
        check_command=settings.check_command,
        max_concurrent=sys.maxsize if away else settings.max_concurrent,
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
