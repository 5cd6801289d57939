"""The lines of a log that explain its failure, and what they say about it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from delivery.evidence.cleaning import decode, uncoloured
from delivery.evidence.excerpt import blocks
from delivery.evidence.infrastructure import infrastructure, suspicion
from delivery.evidence.lines import Line, read_lines
from delivery.evidence.names import failing_files, failing_tests
from delivery.evidence.ranking import worth
from delivery.evidence.selection import select, whole
from delivery.evidence.signals import Kind, bare
from delivery.evidence.signature import signature, stable
from delivery.evidence.steps import failed_steps

BUDGET = 8192
MOST_NAMES = 20


@dataclass(frozen=True)
class Digest:
    text: str
    """Verbatim lines with secrets masked and cuts marked, within the budget."""
    tests: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    signature: str = ""
    """Equal for the same failure, whatever the budget. Empty when the log gives nothing to go on."""
    infrastructure: str = ""
    """Why the CI's machinery, and not the code, is clearly to blame; otherwise empty."""
    suspicion: str = ""
    """Why the failure may be chance; otherwise empty."""


def digest(
    log: BinaryIO, *, budget: int = BUDGET, green: BinaryIO | None = None, secrets: Collection[str] = ()
) -> Digest:
    """Read `log` once, in bounded memory. The lines of `green`, a passing log of the job, are dropped."""
    lines = read_lines(log, secrets)
    if not lines:
        return Digest("")
    steps = failed_steps(lines)
    failed = [line for step in steps for line in lines[step.first : step.last + 1]]
    text = whole(lines, budget)
    if text is None:
        usual = _usual(lines, read_lines(green, secrets)) if green else set()
        text = select(lines, worth(lines, steps, usual), max(budget, 0))
    tests = failing_tests(failed)
    return Digest(
        text=text,
        tests=tuple(tests[:MOST_NAMES]),
        files=tuple(failing_files(failed, MOST_NAMES)),
        signature=signature(failed, tests),
        infrastructure=infrastructure(lines, failed, tests),
        suspicion=suspicion(failed),
    )


def clean_copy(log: BinaryIO, out: BinaryIO, secrets: Collection[str] = ()) -> None:
    """Stream the whole log without secrets or escapes. Lines keep the numbers that a digest's marks give."""
    for block in blocks(log, secrets):
        out.write(uncoloured(decode(block), secrets).encode())


def _usual(lines: Sequence[Line], green: Sequence[Line]) -> set[int]:
    """The positions of lines that the green log has too. In a report of failure the numbers must match."""
    reports = (Kind.VERDICT, Kind.ERROR)
    shapes = {line.shape for line in green}
    known = {stable(bare(line.text)) for line in green if line.kind in reports}
    return {
        index
        for index, line in enumerate(lines)
        if line.shape in shapes and (line.kind not in reports or stable(bare(line.text)) in known)
    }
