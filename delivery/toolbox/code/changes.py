"""What a rewrite or a rename would do: a diff for the agent, and the new contents for `writer`."""

import base64
import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from delivery.toolbox.code.files import Document, Edit

_LONGEST_DIFF = 12_000


def proposed(edits: Mapping[Document, Sequence[Edit]]) -> dict[str, Any]:
    texts = {old: new for old, its in edits.items() if (new := old.edited(its)) != old.text}
    diff = ""
    for line in _diff(texts):
        if len(diff) + len(line) > _LONGEST_DIFF:
            diff += "[the rest of the diff is left out]\n"
            break
        diff += line
    writes = [
        {"name": old.name, "digest": old.digest, "content": base64.b64encode(old.encoded(new)).decode()}
        for old, new in texts.items()
    ]
    return {"edits": sum(len(edits[old]) for old in texts), "diff": diff, "writes": writes}


def _diff(texts: Mapping[Document, str]) -> Iterator[str]:
    for old, new in texts.items():
        before, after = old.text.splitlines(), new.splitlines()
        for line in difflib.unified_diff(before, after, old.name, old.name, n=1, lineterm=""):
            yield f"{line[:500]}\n"
