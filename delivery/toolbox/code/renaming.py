"""A language server's answer to a rename, checked before any of it is used."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from delivery.core.errors import DeliveryError
from delivery.toolbox.code import files
from delivery.toolbox.code.files import Document, Edit
from delivery.toolbox.code.positions import Lines, whole_word

_NOTHING = "Nothing was changed."


def edits(
    root: Path, answer: lsp.WorkspaceEdit | None, old: str, own: Collection[str]
) -> dict[Document, list[Edit]]:
    """`own` are the files that may change: a package's or a generated one may not."""
    found: dict[Document, list[Edit]] = {}
    for uri, its in _by_file(answer):
        lines = Lines(files.read(root, to_fs_path(uri) or uri))
        document = lines.document
        if document.name not in own:
            raise DeliveryError(f"This would change {document.name}, which git ignores.", _NOTHING)
        spans = [(lines.index(each.range.start), lines.index(each.range.end), each.new_text) for each in its]
        names = [name.span() for name in re.finditer(f"#?{whole_word(old)}", document.text)]
        for start, end, _ in spans:  # some servers send only the letters that differ
            if not any(first <= start and end <= last for first, last in names):
                cause = f"The language server's edit does not fit {document.name} as it is now."
                raise DeliveryError(cause, f"{_NOTHING} Ask again.")
        found[document] = list(dict.fromkeys([*found.get(document, ()), *spans]))
    if not any(found.values()):
        raise DeliveryError(
            f"The language server can't rename {old} there.", "Is it defined in this project?"
        )
    return found


def _by_file(answer: lsp.WorkspaceEdit | None) -> list[tuple[str, Sequence[Any]]]:
    if answer is None or not answer.document_changes:
        return list(((answer and answer.changes) or {}).items())
    texts = [each for each in answer.document_changes if isinstance(each, lsp.TextDocumentEdit)]
    if len(texts) < len(answer.document_changes):
        raise DeliveryError("This rename would also move or create files.", f"{_NOTHING} Do it by hand.")
    return [(each.text_document.uri, each.edits) for each in texts]
