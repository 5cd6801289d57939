"""Definitions, references, symbols, diagnostics and renames, from each language's server."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from delivery.core.errors import DeliveryError
from delivery.toolbox.catalogue import LanguageServer
from delivery.toolbox.code import changes, diagnostics, files, renaming
from delivery.toolbox.code.files import Document
from delivery.toolbox.code.positions import Lines, whole_word
from delivery.toolbox.code.session import Session

Answer = dict[str, Any]
Place = tuple[str, lsp.Position, str]  # a URI, a position, and what to say in place of the line there

_MOST_LINES = 100
_MOST_OPENED = 500


class Intelligence:
    def __init__(self, root: Path, top: Path, servers: Sequence[LanguageServer]) -> None:
        self._root, self._top, self._servers = root, top, servers
        self._sessions: dict[str, Session] = {}
        self._names: list[str] = []

    async def definition(self, path: str, line: int, symbol: str, column: int | None) -> Answer:
        session, which, position = await self._at(path, line, symbol, column)
        return self._listing(await self._definitions(session, which, position))

    async def references(self, path: str, line: int, symbol: str, column: int | None) -> Answer:
        session, which, position = await self._at(path, line, symbol, column)
        self._show_all(session, whole_word(symbol))
        asked = lsp.ReferenceParams(lsp.ReferenceContext(include_declaration=True), which, position)
        found = await session.ask(session.client.text_document_references_async(asked))
        return self._listing((each.uri, each.range.start, "") for each in found or ())

    async def symbols(self, path: str, query: str) -> Answer:
        if not (start := files.inside(self._root, path)).is_dir():
            session, document = await self._open(path)
            asked = lsp.DocumentSymbolParams(session.show(document))
            found = await session.ask(session.client.text_document_document_symbol_async(asked))
            places = _flattened(found or (), asked.text_document.uri)
            return self._listing(place for place in places if query.lower() in place[2].lower())
        if not query:
            raise DeliveryError(
                "A folder has too many symbols to list.", "Give a query, or a file as the path."
            )
        return await self._search(start, query)

    async def diagnostics(self, path: str) -> Answer:
        session, document = await self._open(path)
        places = []
        for each in await diagnostics.of(session, document):
            severity = lsp.DiagnosticSeverity(each.severity or 1)
            if severity != lsp.DiagnosticSeverity.Hint:
                said = f"{severity.name.lower()}: {each.message}{f' [{each.code}]' if each.code else ''}"
                places.append((session.uri(document.name), each.range.start, said))
        return self._listing(places)

    async def rename(self, path: str, line: int, symbol: str, column: int | None, new_name: str) -> Answer:
        if not re.fullmatch(r"#?(?!\d)[\w$]+[?!']?", new_name):
            raise DeliveryError(f"{new_name[:80]!r} is not a name.")
        session, which, position = await self._at(path, line, symbol, column)
        having = self._show_all(session, whole_word(symbol))
        # From where it is used, TypeScript would only import it under the new name.
        for uri, start, _ in (await self._definitions(session, which, position))[:1]:
            lines = self._lines(uri)
            if lines and re.match(whole_word(symbol), lines.document.text[lines.index(start) :]):
                which, position = session.show(lines.document), start
        asked = lsp.RenameParams(text_document=which, position=position, new_name=new_name)
        edit = await session.ask(session.client.text_document_rename_async(asked))
        edits = renaming.edits(self._root, edit, symbol, set(self._names))
        left = [
            each.name for each in having if re.search(whole_word(symbol), each.edited(edits.get(each, ())))
        ]
        notes = [f"The word {symbol} is still in {', '.join(left[:20])}."] if left else []
        if taken := [each.name for each in edits if re.search(whole_word(new_name), each.text)]:
            notes.append(f"Check for a clash: {new_name} is in {', '.join(taken[:20])} already.")
        return {**changes.proposed(edits), "notes": notes}

    def stop(self) -> None:
        for session in self._sessions.values():
            session.stop()

    async def _search(self, start: Path, query: str) -> Answer:
        self._names = files.listed(self._root, self._top)
        endings = {
            Path(name).suffix.lower() for name in self._names if (self._root / name).is_relative_to(start)
        }
        places: list[Place] = []
        notes = []
        for server in (each for each in self._servers if endings & each.extensions.keys()):
            try:
                session = await self._session(server)
                if self._show_all(session, f"(?i){re.escape(query)}"):
                    asked = session.client.workspace_symbol_async(lsp.WorkspaceSymbolParams(query))
                    found = await session.ask(asked)
                    places += _flattened(found or (), "")
            except DeliveryError as error:
                notes.append(str(error))
        here = (place for place in places if Path(to_fs_path(place[0]) or "").is_relative_to(start))
        return {**self._listing(here), "notes": notes}

    async def _definitions(
        self, session: Session, which: lsp.TextDocumentIdentifier, position: lsp.Position
    ) -> list[Place]:
        asked = session.client.text_document_definition_async(lsp.DefinitionParams(which, position))
        found = await session.ask(asked)
        return [
            (each.uri, each.range.start, "")
            if isinstance(each, lsp.Location)
            else (each.target_uri, each.target_selection_range.start, "")
            for each in ([found] if isinstance(found, lsp.Location) else found or ())
        ]

    async def _at(
        self, path: str, line: int, symbol: str, column: int | None
    ) -> tuple[Session, lsp.TextDocumentIdentifier, lsp.Position]:
        position = Lines(files.read(self._root, path)).find(line, symbol, column)
        session, document = await self._open(path)
        return session, session.show(document), position

    async def _open(self, path: str) -> tuple[Session, Document]:
        document = files.read(self._root, path)
        ending = Path(document.name).suffix.lower()
        server = next((each for each in self._servers if ending in each.extensions), None)
        if server is None:
            fix = "Add one under [language_servers] in team.toml."
            raise DeliveryError(f"No language server is set for {ending or document.name} files.", fix)
        self._names = files.listed(self._root, self._top)
        return await self._session(server), document

    async def _session(self, server: LanguageServer) -> Session:
        if (session := self._sessions.pop(server.name, None)) and not session.catch_up(self._names):
            session.stop()
            session = None
        if session is None:
            session = Session(server, self._root, self._names)
            try:
                await session.start()
            except BaseException:
                session.stop()
                raise
        return self._sessions.setdefault(server.name, session)

    def _show_all(self, session: Session, pattern: str) -> list[Document]:
        """A server may search only the files that it has loaded so far, and says nothing of the others."""
        having = []
        for name in filter(session.handles, self._names):
            with suppress(DeliveryError, OSError):
                if re.search(pattern, (document := files.read(self._root, name)).text):
                    having.append(document)
        for document in having[:_MOST_OPENED]:
            session.show(document)
        return having

    def _lines(self, uri: str) -> Lines | None:
        with suppress(DeliveryError, OSError):
            return Lines(files.read(self._root, to_fs_path(uri) or uri))
        return None

    def _listing(self, places: Iterable[Place]) -> Answer:
        ordered = sorted({(uri, at.line, at.character, said) for uri, at, said in places})
        lines_of, shown = cache(self._lines), []
        for uri, line, character, said in ordered[:_MOST_LINES]:
            if lines := lines_of(uri):
                place = f"{lines.document.name}:{line + 1}:{lines.column(lsp.Position(line, character)) + 1}"
                shown.append(f"{place}: {' '.join(said.split())[:400] or lines.text(line).strip()[:160]}")
            else:
                shown.append(f"{to_fs_path(uri) or uri}:{line + 1}: (not one of the project's files)")
        return {"lines": shown, "count": len(ordered)}


def _flattened(symbols: Iterable[Any], uri: str, parent: str = "") -> Iterator[Place]:
    for each in symbols:
        said = f"{lsp.SymbolKind(each.kind).name.lower()} {parent}{each.name}"
        if isinstance(each, lsp.DocumentSymbol):
            yield uri, each.selection_range.start, said
            if each.kind not in (lsp.SymbolKind.Function, lsp.SymbolKind.Method):  # without their locals
                yield from _flattened(each.children or (), uri, f"{parent}{each.name}.")
        elif isinstance(each.location, lsp.Location):
            yield each.location.uri, each.location.range.start, said
