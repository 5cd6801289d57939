"""Tells from a CLI's own error report whose fault a failure is. Never give it tool output or prose."""

import re
import time
from datetime import datetime, timedelta

from delivery.agents.events import Error, Fault

# The first match wins. A spent quota and a forbidden model come with the statuses of other faults.
_WORDS = {
    Fault.USAGE_LIMIT: r"usage.?limit|hit your .{0,30}limit|exceed your account's rate limit|daily quota"
    r"|quota will reset|insufficient.(quota|balance|credits)|credit balance|out of credits"
    r"|spend(ing)? (cap|limit)"
    r"|usage exceeded|(exceeded your current quota.|quota exceeded\.) (please )?check your plan",
    Fault.MODEL: r"model.?not.?found|(unknown|invalid|unsupported) model|not have access to model"
    r"|\bmodels?\b.{0,100} (does not exist|is not found|was not found|is not supported when using)",
    Fault.LOGIN: r"not logged in|(invalid|incorrect|missing) (x-)?api.?key"
    r"|api.?key (is )?(not valid|missing|expired)"
    r"|missing environment variable|(sign|log) in again|token refresh failed|invalid_grant|status 40[13]\b",
    Fault.OUTAGE: r"status:? (429|5\d\d)\b|high demand|overloaded|at capacity|rate limit|stream disconnected"
    r"|connection (failed|error|refused|reset)|(cannot|unable to) connect|fetch failed|error sending request"
    r"|request timed out|\b(ECONN[A-Z]+|ENOTFOUND|EAI_AGAIN|ETIMEDOUT)\b",
}
_STATUSES = {401: Fault.LOGIN, 402: Fault.USAGE_LIMIT, 403: Fault.LOGIN, 408: Fault.OUTAGE, 429: Fault.OUTAGE}
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PERIOD = r"(\d{1,9}(?:\.\d+)?) ?(d|h|m(?!s)|s)[a-z]*"
_LONGEST = 2000
_WORTH_WAITING = 60  # seconds; Google words a limit per minute like one per day


def diagnose(message: str, status: int | None = None) -> Error:
    """For a failure that the CLI has given up on."""
    message = message.strip()[:_LONGEST]
    fault = next((fault for fault, words in _WORDS.items() if re.search(words, message, re.I)), None)
    if status is not None and fault in (None, Fault.OUTAGE):
        fault = Fault.OUTAGE if status >= 500 else _STATUSES.get(status, fault)
    reset = reset_time(message, time.time()) if fault is Fault.USAGE_LIMIT else None
    return Error(message, fault or Fault.OTHER, reset)


def hopeless(message: str) -> list[Error]:
    """For a failure that the CLI means to retry: the error, if retrying can't help."""
    error = diagnose(message)
    brief = error.resets_at is not None and error.resets_at < time.time() + _WORTH_WAITING
    return [] if brief or error.fault in (Fault.OTHER, Fault.OUTAGE) else [error]


def reset_time(message: str, now: float) -> float | None:
    """Reads "reset after 2h5m", "try again at 7:40 PM" and "try again at Jan 6th, 2027 6:02 AM"."""
    if wait := re.search(rf"(?:again|resets?|retry) (?:in|after) ((?:{_PERIOD},? ?)+)", message, re.I):
        return now + sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_PERIOD, wait[1].lower()))
    moment = re.search(r"again at (?:(\w{3} \d\d?)\w\w, (\d{4}) )?(\d\d?:\d\d [AP]M)", message)
    if moment is None:
        return None
    day = f"{moment[1]} {moment[2]}" if moment[1] else time.strftime("%b %d %Y", time.localtime(now))
    try:
        named = datetime.strptime(f"{day} {moment[3]}", "%b %d %Y %I:%M %p").astimezone()
        # The seconds are cut off, and a minute early would meet the same limit.
        return (named + timedelta(minutes=1)).timestamp()
    except (ValueError, OverflowError):
        return None
