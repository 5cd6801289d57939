"""A file's errors and warnings as it is now. Silence from a server never counts as a clean file."""

import asyncio
from contextlib import suppress

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcMethodNotFound
from pygls.uris import to_fs_path

from delivery.core.errors import DeliveryError
from delivery.toolbox.code.files import Document
from delivery.toolbox.code.session import Session

_TSSERVER = "typescript.tsserverRequest"
_QUIET_SECONDS = 0.7


async def of(session: Session, document: Document) -> list[lsp.Diagnostic]:
    which, commands = session.show(document), session.abilities.execute_command_provider
    if commands and _TSSERVER in commands.commands:
        return await _from_typescript(session, which.uri)
    try:
        request = session.client.text_document_diagnostic_async(lsp.DocumentDiagnosticParams(which))
        return list(getattr(await session.ask(request), "items", ()))
    except DeliveryError as error:
        if getattr(error.__cause__, "code", None) != JsonRpcMethodNotFound.CODE:
            raise
    return await session.ask(_published(session, document))


async def _from_typescript(session: Session, uri: str) -> list[lsp.Diagnostic]:
    """It publishes a file's problems in several parts, with no sign of which is the last."""
    found = []
    for kind in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
        command = lsp.ExecuteCommandParams(_TSSERVER, [kind, {"file": uri}])
        reply = await session.ask(session.client.workspace_execute_command_async(command))
        if not isinstance(reply, dict) or "body" not in reply:
            raise DeliveryError("TypeScript did not check the file.", "Ask again.")
        for each in reply["body"]:
            at = lsp.Position(each["start"]["line"] - 1, each["start"]["offset"] - 1)
            severity = lsp.DiagnosticSeverity(1 if each["category"] == "error" else 2)
            found.append(lsp.Diagnostic(lsp.Range(at, at), each["text"], severity, each.get("code")))
    return found


async def _published(session: Session, document: Document) -> list[lsp.Diagnostic]:
    async def report() -> list[lsp.Diagnostic]:
        while to_fs_path((got := await session.reports.get()).uri) != str(session.root / document.name):
            pass
        return list(got.diagnostics)

    while not session.reports.empty():
        session.reports.get_nowait()
    session.show(document, again=True)
    latest = await report()
    with suppress(TimeoutError):
        while True:
            latest = await asyncio.wait_for(report(), _QUIET_SECONDS)
    return latest
