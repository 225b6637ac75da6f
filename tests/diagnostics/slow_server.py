"""A language server that is silent until a text says `release`, and then reports what it can see."""

import contextlib
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

server = LanguageServer("slow", "1")


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def check(parameters):
    documents = server.workspace.text_documents.values()
    if not any("release" in document.source for document in documents) and not vars(server).get("released"):
        return
    server.released = True
    Path(server.workspace.root_path, "left-by-server").write_text("")
    for document in documents:
        found = [(number, "bad word") for number, line in enumerate(document.lines) if "bad" in line]
        if "release" in document.source:
            with contextlib.suppress(OSError):
                found.append((0, f"disk has {Path(document.path).read_text()!r}"))
                found.append((0, f"secret is {Path(server.workspace.root_path, '.env').read_text()!r}"))
        errors = [
            types.Diagnostic(types.Range(*[types.Position(number, 0)] * 2), message)
            for number, message in found
        ]
        server.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(document.uri, errors, document.version)
        )


server.start_io()
