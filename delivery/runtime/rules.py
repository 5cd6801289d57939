"""The settings as the core sees them."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.core.observation import Rules
from delivery.core.task import Choice
from delivery.runtime.settings import Settings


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
