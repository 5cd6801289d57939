"""Reading a reviewing agent's verdict. Anything short of one clear verdict is none."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from delivery.core.opinions import FINDING_PREFIX
from delivery.core.pulls import Comment, Verdict
from delivery.core.task import Opinion

_VERDICTS = {"approve": Verdict.APPROVED, "request_changes": Verdict.CHANGES_REQUESTED}
_MOST_FINDINGS, _LONGEST = 30, 2000
_OPENING = re.compile(r'\{\s*"(?:verdict|summary|findings)"')


def opinion_in(words: str, reviewer: str, commit: str) -> Opinion:
    given = [each for each in _objects(words[-200_000:]) if str(each.get("verdict")).lower() in _VERDICTS]
    # Of two that differ, one may be quoted from the code under review.
    if len({each["verdict"].lower() for each in given}) != 1:
        return Opinion(reviewer, commit, None, "Its answer held no single verdict that could be read.")
    answer = given[-1]
    listed = answer.get("findings") or []
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        return Opinion(reviewer, commit, None, "Its findings could not be read.")

    summary = " ".join(_text(answer.get("summary")).split())[:_LONGEST]
    blocking = [each for each in listed if each.get("blocking") is not False]
    if _VERDICTS[answer["verdict"].lower()] == Verdict.APPROVED and not blocking:
        return Opinion(reviewer, commit, Verdict.APPROVED, summary)
    findings = tuple(
        Comment(
            f"{FINDING_PREFIX}{reviewer}-{commit[:12]}-{number}",
            reviewer,
            _text(each.get("message") or summary or "Changes are needed.")[:_LONGEST],
            can_write=False,
            bot=True,
            path=_text(each.get("file"))[:300],
            line=each["line"] if type(each.get("line")) is int else None,
        )
        for number, each in enumerate((blocking or listed or [{}])[:_MOST_FINDINGS])
    )
    return Opinion(reviewer, commit, Verdict.CHANGES_REQUESTED, summary or findings[0].body, findings)


def _text(value: object) -> str:
    """JSON can spell half of a surrogate pair, which can't be stored."""
    return str(value or "").encode(errors="replace").decode()


def _objects(text: str) -> Iterator[dict[str, Any]]:
    for opening in list(_OPENING.finditer(text))[-100:]:
        with suppress(ValueError, RecursionError):
            yield json.JSONDecoder().raw_decode(text, opening.start())[0]
