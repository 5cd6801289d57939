import time

import pytest

from delivery.agents.events import Fault
from delivery.agents.faults import diagnose, hopeless, reset_time

NOON = time.mktime((2027, 1, 2, 12, 0, 0, 0, 0, -1))


@pytest.mark.parametrize(
    ("message", "status", "fault"),
    [
        ("You exceeded your current quota, please check your plan and billing.", 429, Fault.USAGE_LIMIT),
        ("Your credit balance is too low.", 400, Fault.USAGE_LIMIT),
        ("Project does not have access to model `x`", 403, Fault.MODEL),
        ("The 'x' model is not supported when using Codex with a ChatGPT account.", 400, Fault.MODEL),
        ("Your access token could not be refreshed. Please log out and sign in again.", None, Fault.LOGIN),
        ("Nope.", 401, Fault.LOGIN),
        ("Rate limit reached. Please try again in 2s.", 429, Fault.OUTAGE),
        ("unexpected status 502 Bad Gateway", None, Fault.OUTAGE),
        ("Nope.", 529, Fault.OUTAGE),
        ("The prompt is too long: 401503 tokens.", 400, Fault.OTHER),
    ],
)
def test_the_words_name_the_fault_before_the_status_does(
    message: str, status: int | None, fault: Fault
) -> None:
    assert diagnose(message, status).fault is fault


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Your quota will reset after 2h5m30s.", 7530),
        ("Try again in 1 day, 2 hours 3 minutes.", 93780),
        ("Please retry in 34.5s.", 34.5),
        ("Try again at 7:40 PM.", 7 * 3600 + 41 * 60),
        ("Upgrade, or try again at Jan 6th, 2027 6:02 AM.", 4 * 86400 - 6 * 3600 + 3 * 60),
        ("Try again at Foo 6th, 2027 6:02 AM.", None),
        ("Try again in 20ms.", None),
        ("Try again later.", None),
    ],
)
def test_a_named_reset_becomes_a_time(message: str, seconds: float | None) -> None:
    assert reset_time(message, NOON) == (None if seconds is None else NOON + seconds)


def test_a_cli_is_left_to_retry_what_will_pass_soon() -> None:
    quota = "You exceeded your current quota, please check your plan. Please retry in {}."

    assert hopeless("Overloaded") == hopeless(quota.format("20s")) == []
    assert [error.fault for error in hopeless(quota.format("3h"))] == [Fault.USAGE_LIMIT]
