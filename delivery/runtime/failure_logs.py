"""From a log to a failure that an agent can act on."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from delivery.core.task import Failure

if TYPE_CHECKING:
    from delivery.evidence.digest import Digest

_NAMED = 5


def examine(output: BinaryIO, log: Path, secrets: Collection[str], green: BinaryIO | None = None) -> "Digest":
    """The whole output is kept, masked, in `log`."""
    from delivery.evidence.digest import clean_copy, digest  # its patterns are slow to compile

    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w+b") as file:
        clean_copy(output, file, secrets)
        file.seek(0)
        return digest(file, green=green)


def explain(code: str, what: str, found: "Digest", log: Path) -> Failure:
    """`what` is a sentence without its full stop."""
    names = found.tests or found.files
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    where = f", in {', '.join(names[:_NAMED])}{more}" if names else ""
    return Failure(code, f"{what}{where}.", found.text, found.signature, str(log))
