"""Failures of the CI's machinery, which no change to the code would mend, and those that may be chance."""

import re
from collections.abc import Sequence

from delivery.evidence.lines import Line
from delivery.evidence.signals import Kind

_RUNNER_LOST = re.compile(
    r"(?:##\[error\])?(?:The runner has received a shutdown signal"
    r"|The (?:self-)?hosted runner\b.{0,120}(?:lost communication|encountered an error)"
    r"|We stopped hearing from agent|ERROR: Job failed \(system failure\)"
    r"|(?:FATAL: |ERROR: )?(?:Agent went offline during the build|hudson\.remoting\.ChannelClosedException))"
)
_CAUSES = {
    "the disk is full": r"no space left on device|not enough space on the disk|disk quota exceeded",
    "a service limited the rate of requests": (
        r"toomanyrequests|429:? too many requests|api rate limit exceeded|secondary rate limit|\be429\b"
        r"|returned error: 429"
    ),
    "a remote service was down": (
        r"\b50[234]\b[ :(-]{1,3}(?:server error: )?"
        r"(?:bad gateway|service (?:temporarily )?unavailable|gateway time)"
        r"|returned error: 50[0234]|(?:status code|http error|http response):? 50[234]\b|\be50[234]\b"
    ),
    "the network failed": (
        r"temporary failure (?:in name resolution|resolving)|could not resolve host|\beai_again\b"
        r"|tls handshake timeout|network is unreachable|npm (?:err!|error) (?:code )?(?:econnreset|etimedout)"
        r"|esockettimedout|readtimeouterror|dial tcp \S+ i/o timeout|rpc failed; curl"
        r"|could not transfer artifact.*(?:timed out|connection reset)|failed to connect to \S+ port 443"
    ),
}
# A server on the job's own machine is the project's, and a request that is retried may yet succeed.
_NOT_AN_OUTAGE = re.compile(
    r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|retrying(?! \(retry\(total=0)|will retry"
)
_CODE_FAILED = re.compile(
    r"Assertion|\.\w+(?::\d+|:\[\d+|\(\d+,)|^\s*\d+:\d+ |error\[|\d+ (?:failed|failing)"
)
_OWN_ERROR = re.compile(r"\s*(?:Syntax|Type|Name|Reference|Import|ModuleNotFound|Attribute|Key|Value)Error\b")
# What tools print after an outage. Any other error in between means that the job got past it.
_AFTERMATH = re.compile(
    r"exit|fetch|download|network|connect|proxy|request|clone|\bpull|failed to solve|\*\*\*|log of this run"
    r"|errno|syscall|\bcode e|caused by|build fail|\[help 1\]|re-run maven|more information|resume the build"
    r"|mvn <|^\W*(?:npm )?err(?:or)?\W*$"
)
_NEAR_END = 40
_CHANCE = {
    "something timed out": (
        r"timed? ?out (?:after|waiting|while|in|of)|timeout (?:of )?\d+ ?m?s? exceeded|exceeded (?:the )?timeout"
        r"|timeout(?:error|exception|expired)\b|\btimeout >"
        r"|deadline exceeded|(?:read|connect(?:ion)?|operation) timed out"
        r"|\betimedout\b|exceeded the maximum execution time|no output has been received"
    ),
    "a connection was dropped": r"connection (?:reset|aborted)|\beconnreset\b|socket hang up|remotedisconnected",
    "a port was taken": r"address already in use|\beaddrinuse\b",
    "two things raced": r"deadlock (?:detected|found)|database is locked|stale ?element|text file busy|\bebusy\b",
    "a process was lost": (
        r"exit code (?:137|143)\b|oomkilled|(?:browser|page|target|worker '?\w*'?) (?:has been closed|crashed)"
    ),
    "it calls itself flaky": r"(?<![a-z])(?:flaky|intermittent)",
}


def infrastructure(lines: Sequence[Line], failed: Sequence[Line], tests: Sequence[str]) -> str:
    """Why the machinery is to blame, or nothing. Any sign that the code failed too wins."""
    if tests or any(_blames_code(line) for line in failed):
        return ""
    if any(_RUNNER_LOST.match(line.text) for line in [*failed[-_NEAR_END:], *lines[-_NEAR_END:]]):
        return "the runner was lost"
    last = [line for line in failed if line.kind not in (Kind.ROUTINE, Kind.FRAME) and not line.script]
    unrelated = False
    for line in reversed(last[-_NEAR_END:]):
        text = line.text[:2000].lower()
        # pip reports an outage as a warning that its retries ran out, then as a package that it can't find.
        gave_up = "retry(total=0" in text
        if gave_up or not (unrelated or line.kind is Kind.WARNING):
            for reason, pattern in _CAUSES.items():
                if re.search(pattern, text) and not _NOT_AN_OUTAGE.search(text):
                    return reason
        unrelated = unrelated or (line.kind in (Kind.VERDICT, Kind.ERROR) and not _AFTERMATH.search(text))
    return ""


def suspicion(failed: Sequence[Line]) -> str:
    """Why another run may pass, or nothing. It only ever costs a re-run, so it need not be certain."""
    if any(_OWN_ERROR.match(line.text.removeprefix("E ")) for line in failed):
        return ""
    reports = [
        line for line in failed if line.kind in (Kind.VERDICT, Kind.ERROR, Kind.MENTION) and not line.script
    ]
    text = "\n".join(line.text[:400] for line in reports[-10 * _NEAR_END :]).lower()
    return next((reason for reason, pattern in _CHANCE.items() if re.search(pattern, text)), "")


def _blames_code(line: Line) -> bool:
    if line.kind is Kind.VERDICT:
        return "://" not in line.text and bool(_CODE_FAILED.search(line.text, 0, 400))
    return bool(_OWN_ERROR.match(line.text))
