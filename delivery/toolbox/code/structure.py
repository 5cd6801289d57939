"""Search and rewrite by syntax, with ast-grep."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ast_grep_py import SgNode, SgRoot

from delivery.core.errors import DeliveryError
from delivery.toolbox.code import changes, files
from delivery.toolbox.code.files import Document, Edit

# ast-grep panics at a language that it doesn't have, so it is given only these.
LANGUAGES = {
    "bash": ".sh .bash",
    "c": ".c .h",
    "cpp": ".cpp .cc .cxx .hpp .hh .h",
    "csharp": ".cs",
    "css": ".css",
    "elixir": ".ex .exs",
    "go": ".go",
    "haskell": ".hs",
    "html": ".html .htm",
    "java": ".java",
    "javascript": ".js .jsx .mjs .cjs",
    "json": ".json",
    "kotlin": ".kt .kts",
    "lua": ".lua",
    "php": ".php",
    "python": ".py .pyi",
    "ruby": ".rb",
    "rust": ".rs",
    "scala": ".scala",
    "swift": ".swift",
    "tsx": ".tsx",
    "typescript": ".ts .mts .cts .tsx",
    "yaml": ".yml .yaml",
}
_ALIASES = {"py": "python", "js": "javascript", "jsx": "javascript", "ts": "typescript", "c++": "cpp"}
_HOLE = re.compile(r"(?P<hole>\${1,3}(?P<name>[A-Z][A-Z0-9_]*)|\$\$\$)(?P<comma>[ \t]*,[ \t]*)?")
_MOST_MATCHES = 100
_MOST_FILES = 500


class Search:
    def __init__(self, root: Path, top: Path, pattern: str, language: str, path: str) -> None:
        self._language = _ALIASES.get(language.lower(), language.lower())
        if self._language not in LANGUAGES:
            raise DeliveryError(
                f"There is no language {language[:40]!r}.", f"Choose from {', '.join(LANGUAGES)}."
            )
        start = files.inside(root, path)
        if not start.exists():
            raise DeliveryError(f"There is no file or folder {path[:200]}.", f"Paths are relative to {root}.")
        endings = tuple(LANGUAGES[self._language].split())
        fitting = (name for name in files.listed(root, top) if name.endswith(endings) or root / name == start)
        self._names = [name for name in fitting if (root / name).is_relative_to(start)]
        self._root, self._pattern = root, pattern
        self._skipped: list[str] = []

    def matches(self) -> dict[str, Any]:
        lines: list[str] = []
        count = 0
        for document, nodes in self._found():
            count += len(nodes)
            for node in nodes[: _MOST_MATCHES - len(lines)]:
                at, text = node.range().start, " ".join(node.text()[:2000].split())
                lines.append(f"{document.name}:{at.line + 1}:{at.column + 1}: {text[:160]}")
        return {"lines": lines, "count": count, "notes": self._notes()}

    def rewritten(self, replacement: str) -> dict[str, Any]:
        caught = {found["hole"] for found in _HOLE.finditer(self._pattern) if found["name"]}
        names = {hole.lstrip("$") for hole in caught}
        for found in _HOLE.finditer(replacement):
            if found["name"] not in names:
                fix = f"The pattern captures {', '.join(sorted(caught)) or 'nothing'}."
                raise DeliveryError(
                    f"The replacement has {found['hole']}, which the pattern does not capture.", fix
                )
        edits = {}
        for document, nodes in self._found():
            edits[document] = _edits(document, nodes, replacement)
            self._require_syntax(document, document.edited(edits[document]))
            if len(edits) > _MOST_FILES:
                raise DeliveryError(f"This would change over {_MOST_FILES} files.", "Give a narrower path.")
        return {**changes.proposed(edits), "notes": self._notes()}

    def _found(self) -> Iterator[tuple[Document, list[SgNode]]]:
        self._match(SgRoot("", self._language).root())  # a bad pattern is named even where no file fits
        for name in self._names:
            try:
                document = files.read(self._root, name)
            except (DeliveryError, OSError) as error:
                self._skipped.append(str(error))
                continue
            if nodes := self._match(self._parsed(name, document.text)):
                yield document, nodes

    def _parsed(self, name: str, text: str) -> SgNode:
        return SgRoot(text, "tsx" if name.endswith(".tsx") else self._language).root()

    def _match(self, tree: SgNode) -> list[SgNode]:
        try:
            return tree.find_all(pattern=self._pattern)
        except RuntimeError as error:
            reason = re.findall(r"\d: ([^.\n]*)", str(error).partition("Stack backtrace")[0])[-1:]
            cause = f"The pattern is not one piece of {self._language}: {''.join(reason).replace('µ', '$')}."
            raise DeliveryError(cause, "Write code that parses by itself, such as f($A, $$$REST).") from None

    def _require_syntax(self, document: Document, text: str) -> None:
        def faults(source: str) -> int:
            return len(self._parsed(document.name, source).find_all(kind="ERROR"))

        if faults(text) > faults(document.text):
            raise DeliveryError(f"{document.name} would no longer parse.", "Correct the replacement.")

    def _notes(self) -> list[str]:
        skipped = [f"{len(self._skipped)} skipped: {' '.join(self._skipped[:5])}"] if self._skipped else []
        return [f"{len(self._names)} {self._language} files were searched; ignored files are not.", *skipped]


def _edits(document: Document, nodes: list[SgNode], replacement: str) -> list[Edit]:
    """One for each outermost match. A match inside another is rewritten where that one's captures go."""
    text = document.text
    ordered = sorted(nodes, key=lambda node: (_span(node)[0], -_span(node)[1]))
    starts = [_span(node)[0] for node in ordered]

    def within(start: int, end: int, first: int) -> Iterator[Edit]:
        for number in range(max(first, bisect_left(starts, start)), bisect_left(starts, end)):
            begin, finish = _span(ordered[number])
            if start <= begin and finish <= end:
                yield begin, finish, expanded(number)
                start = finish

    def expanded(number: int) -> str:
        node = ordered[number]
        margin = _margin(text, starts[number])
        template = re.sub(r"\r?\n(?=[^\r\n])", lambda _: f"\n{margin}", replacement)

        def capture(hole: re.Match[str]) -> str:
            name, comma = hole["name"], hole["comma"] or ""
            parts = node.get_multiple_matches(name) or [*filter(None, [node.get_match(name)])]
            if comma and parts and parts[-1].kind() == ",":
                parts.pop()
            if not parts:  # an empty list takes its comma with it
                return ""
            start, end = _span(parts[0])[0], _span(parts[-1])[1]
            piece, done = "", start
            for begin, finish, new in within(start, end, number + 1):
                piece, done = piece + text[done:begin] + new, finish
            piece += text[done:end]
            wanted = _margin(margin + template, len(margin) + hole.start())
            return _moved(piece, _margin(text, start), wanted, parts) + comma

        new = _HOLE.sub(capture, template)
        # A pattern without the semicolon matches a statement with one.
        lost = text[_span(node)[1] - 1] == ";" and new.strip() and not new.rstrip().endswith((";", "}"))
        return f"{new};" if lost else new

    return list(within(0, len(text), 0))


def _moved(piece: str, old: str, new: str, parts: list[SgNode]) -> str:
    """Captured lines take the indentation of their new place, but for those inside a string."""
    if old == new or "\n" not in piece:
        return piece
    strings = [found.text() for part in parts for found in _long_strings(part)]
    kept = "|".join(map(re.escape, strings)) or "(?!)"
    return re.sub(rf"({kept})|\n{old}(?=[^\r\n])", lambda found: found[1] or f"\n{new}", piece)


def _long_strings(node: SgNode) -> Iterator[SgNode]:
    if node.range().start.line == node.range().end.line:
        return
    if re.search("string|heredoc|text_block", node.kind()):
        yield node
        return
    for child in node.children():
        yield from _long_strings(child)


def _margin(text: str, index: int) -> str:
    line = text[text.rfind("\n", 0, index) + 1 : index]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _span(node: SgNode) -> tuple[int, int]:
    return node.range().start.index, node.range().end.index
