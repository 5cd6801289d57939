"""What a forge's headers say about how soon we may ask again."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

_FIRST_WAIT = 60.0  # GitHub's advice when it names no time
_LONGEST_WAIT = 3600.0
_LOW_SHARE = 0.25
_POINTS_A_REQUEST = 2  # our dearest GraphQL query


@dataclass(frozen=True)
class _Quota:
    limit: float
    remaining: float
    reset: float  # by time.time()


class Limits:
    def __init__(self) -> None:
        self._quotas: dict[str, _Quota] = {}
        self._barred_until = 0.0
        self._strikes = 0
        self._requests = 0

    def start_pass(self) -> None:
        self._requests = 0

    def note(self, headers: Mapping[str, str]) -> None:
        self._requests += 1
        if quota := _quota(headers):
            self._quotas[headers.get("x-ratelimit-resource", "")] = quota

    def succeeded(self) -> None:
        self._strikes = 0

    def bar(self, headers: Mapping[str, str]) -> float:
        """We hit a limit. Returns the seconds for which no request may be made."""
        quota = _quota(headers)
        wait = retry_after(headers)
        if not wait and quota and quota.remaining == 0:
            wait = max(quota.reset - time.time(), 1)
        wait = min(wait or _FIRST_WAIT * 2 ** min(self._strikes, 4), _LONGEST_WAIT)
        self._strikes += 1
        self._barred_until = time.monotonic() + wait
        return wait

    def barred_for(self) -> float:
        return max(self._barred_until - time.monotonic(), 0)

    def pause(self) -> float:
        """Nothing while there is plenty. Then what is left is spread over the time until it is renewed."""
        cost = max(self._requests, 1) * _POINTS_A_REQUEST
        low = (quota for quota in self._quotas.values() if quota.remaining < quota.limit * _LOW_SHARE)
        waits = ((quota.reset - time.time()) / max(quota.remaining / cost, 1) for quota in low)
        return min(max((self.barred_for(), *waits)), _LONGEST_WAIT)


def exhausted(headers: Mapping[str, str]) -> bool:
    quota = _quota(headers)
    return "retry-after" in headers or (quota is not None and quota.remaining == 0)


def retry_after(headers: Mapping[str, str]) -> float:
    value = headers.get("retry-after", "").strip()
    if value.isdecimal():
        return max(float(value), 1)
    moment = _moment(value)
    return max(moment - site_time(headers), 1) if moment else 0


def site_time(headers: Mapping[str, str]) -> float:
    """The time by the site's clock, which ours may differ from."""
    return _moment(headers.get("date", "")) or time.time()


def _moment(text: str) -> float | None:
    parts = parsedate_tz(text)
    return mktime_tz(parts) if parts else None


def _quota(headers: Mapping[str, str]) -> _Quota | None:
    for prefix in ("x-ratelimit", "ratelimit"):
        values = [headers.get(f"{prefix}-{name}", "") for name in ("limit", "remaining", "reset")]
        if all(value.isdecimal() for value in values):
            limit, remaining, reset = map(float, values)
            return _Quota(limit, remaining, time.time() + reset - site_time(headers))
    return None
