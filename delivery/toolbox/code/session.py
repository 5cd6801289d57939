"""One running language server, kept in step with files that the agent edits behind its back."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.client import LanguageClient

from delivery.core.errors import DeliveryError
from delivery.toolbox.catalogue import LanguageServer
from delivery.toolbox.code import files
from delivery.toolbox.code.files import Document

T = TypeVar("T")
Stamps = Mapping[str, tuple[int, int]]

SECONDS = 90
_MOST_CHANGES = 300
_SETTINGS = (
    *("pyproject.toml", "pyrightconfig.json", "tsconfig.json", "jsconfig.json", "package.json"),
    *("go.mod", "Cargo.toml"),
)
_CAPABILITIES = lsp.ClientCapabilities(
    general=lsp.GeneralClientCapabilities(position_encodings=[lsp.PositionEncodingKind.Utf16]),
    workspace=lsp.WorkspaceClientCapabilities(configuration=True, workspace_folders=True),
    text_document=lsp.TextDocumentClientCapabilities(
        document_symbol=lsp.DocumentSymbolClientCapabilities(hierarchical_document_symbol_support=True),
        publish_diagnostics=lsp.PublishDiagnosticsClientCapabilities(version_support=True),
        diagnostic=lsp.DiagnosticClientCapabilities(dynamic_registration=True),
    ),
)
# Else TypeScript answers from one file while the project loads, and fetches typings from the network.
_TYPESCRIPT = {"tsserver": {"useSyntaxServer": "never"}, "disableAutomaticTypingAcquisition": True}


class Session:
    def __init__(self, server: LanguageServer, root: Path, names: Iterable[str]) -> None:
        self.server, self.root = server, root
        self.client = LanguageClient("delivery", "1")
        self.reports: asyncio.Queue[lsp.PublishDiagnosticsParams] = asyncio.Queue()
        self._stamps = self._stamped(names)
        self._open: dict[str, Document] = {}
        self._versions = count(1)
        self._errors = b""

    async def start(self) -> None:
        command = self.server.installed(self.root, os.environ)
        self._listen()
        await self.client.start_io(*command, cwd=self.root)
        self._draining = asyncio.create_task(self._drain())
        parameters = lsp.InitializeParams(
            capabilities=_CAPABILITIES,
            root_uri=self.root.as_uri(),
            workspace_folders=[lsp.WorkspaceFolder(self.root.as_uri(), self.root.name)],
            initialization_options=_TYPESCRIPT if self.server.name == "typescript" else None,
        )
        self.abilities = (await self.ask(self.client.initialize_async(parameters))).capabilities
        self.client.initialized(lsp.InitializedParams())

    def stop(self) -> None:
        if process := self.client._server:
            with suppress(ProcessLookupError):
                process.kill()

    async def ask(self, request: Awaitable[T]) -> T:
        name = f"The {self.server.name} language server"
        try:
            return await asyncio.wait_for(request, SECONDS)
        except TimeoutError:
            raise DeliveryError(f"{name} gave no answer in {SECONDS} s.", "Ask again.") from None
        except JsonRpcException as error:
            raise DeliveryError(f"{name} says: {error.message[:600]}") from error
        except RuntimeError:
            said = " ".join(self._errors.decode(errors="replace").split())[-600:]
            raise DeliveryError(f"{name} ended. {said}") from None

    def catch_up(self, names: Iterable[str]) -> bool:
        """Tell it what changed on disk. False if it must be started afresh."""
        now = self._stamped(names)
        changed = [name for name in {*now, *self._stamps} if now.get(name) != self._stamps.get(name)]
        if self.client.stopped or len(changed) > _MOST_CHANGES or not all(map(self.handles, changed)):
            return False
        if self._stamps.keys() - now.keys():  # servers go on resolving imports to a file that is gone
            return False
        kind = {True: lsp.FileChangeType.Changed, False: lsp.FileChangeType.Created}
        if events := [lsp.FileEvent(self.uri(name), kind[name in self._stamps]) for name in changed]:
            self.client.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams(events))
        self._stamps = now
        try:  # a server's own file watcher is too slow to rely on
            for name in {*changed, *self._open}:
                self.show(files.read(self.root, name))
        except (DeliveryError, OSError):
            return False
        return True

    def show(self, document: Document, *, again: bool = False) -> lsp.TextDocumentIdentifier:
        uri, known = self.uri(document.name), self._open.get(document.name)
        if known is None:
            language = self.server.extensions[Path(document.name).suffix.lower()]
            item = lsp.TextDocumentItem(uri, language, next(self._versions), document.text)
            self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        elif again or known.digest != document.digest:
            which = lsp.VersionedTextDocumentIdentifier(version=next(self._versions), uri=uri)
            whole = lsp.TextDocumentContentChangeWholeDocument(document.text)
            self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(which, [whole]))
        self._open[document.name] = document
        return lsp.TextDocumentIdentifier(uri)

    def handles(self, name: str) -> bool:
        return Path(name).suffix.lower() in self.server.extensions

    def uri(self, name: str) -> str:
        return (self.root / name).as_uri()

    def _stamped(self, names: Iterable[str]) -> Stamps:
        wanted = (name for name in names if self.handles(name) or name.rpartition("/")[2] in _SETTINGS)
        return {name: ((it := (self.root / name).stat()).st_ctime_ns, it.st_size) for name in wanted}

    def _listen(self) -> None:
        def settings(asked: lsp.ConfigurationParams) -> list[dict[str, str]]:
            python = self.root / ".venv/bin/python"
            own = {"pythonPath": str(python)} if python.exists() else {}
            return [own if item.section == "python" else {} for item in asked.items]

        handlers: dict[str, Callable[[Any], object]] = {
            lsp.WORKSPACE_CONFIGURATION: settings,
            lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: lambda report: self.reports.put_nowait(report),
        }
        for method in (
            *(lsp.CLIENT_REGISTER_CAPABILITY, lsp.CLIENT_UNREGISTER_CAPABILITY),
            *(lsp.WORKSPACE_DIAGNOSTIC_REFRESH, lsp.WINDOW_WORK_DONE_PROGRESS_CREATE),
        ):
            handlers[method] = lambda _: None
        for method, handler in handlers.items():
            self.client.feature(method)(handler)

    async def _drain(self) -> None:
        """pygls leaves this pipe unread, and a server that fills it would stop."""
        assert self.client._server
        assert self.client._server.stderr
        while piece := await self.client._server.stderr.read(4096):
            self._errors = (self._errors + piece)[-2000:]
