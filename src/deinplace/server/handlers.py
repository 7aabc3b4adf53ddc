"""Answers an editor's requests."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from deinplace.project.errors import InputError
from deinplace.project.notebook import is_notebook
from deinplace.project.roots import INSTALLED
from deinplace.project.source import Script, encoded
from deinplace.server.documents import Documents, Remark
from deinplace.server.messages import SOURCE, Page, title
from deinplace.version import __version__

FIX_ALL = "deinplace.fixOpenFiles"
_PAUSE_SECONDS = 0.03
"""Long enough to read the keystrokes that came during an analysis, so that only the last is answered."""


class Server(LanguageServer):
    def __init__(self) -> None:
        # pygls puts partial changes on the wrong line after a form feed, so it is sent whole texts.
        super().__init__(SOURCE, __version__, types.TextDocumentSyncKind.Full)
        self.documents = Documents()
        self.uris: dict[Path, str] = {}
        self.published: dict[Path, list[Remark]] = {}
        self._due: set[Path] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._complaints: set[str] = set()

    def take(self, uri: str) -> Path | None:
        """Notes a document's latest text, and returns its path if it is one to judge."""
        if path := _path(uri):
            self.uris[path] = uri
            try:
                self.documents.contents[path] = encoded(self.workspace.get_text_document(uri).source)[0]
            except InputError:
                self.documents.contents[path] = b"\0"  # It counts as a file that cannot be read.
        return path

    def schedule(self, paths: Iterable[Path]) -> None:
        self._due.update(paths)
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._publish)

    def page(self, path: Path) -> Page:
        return Page(self.workspace.get_text_document(self.uris[path]).source, self.workspace.position_codec)

    def edit(self, changes: dict[Path, list[types.TextEdit]]) -> types.WorkspaceEdit:
        """Names the versions of the texts, so that an editor which can will refuse the edit after more typing."""
        by_uri = {self.uris[path]: edits for path, edits in changes.items()}
        able = self.client_capabilities.workspace
        if not (able and able.workspace_edit and able.workspace_edit.document_changes):
            return types.WorkspaceEdit(by_uri)
        named = (types.OptionalVersionedTextDocumentIdentifier(uri, self._version(uri)) for uri in by_uri)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(each, by_uri[each.uri]) for each in named])

    def _version(self, uri: str) -> int | None:
        return self.workspace.get_text_document(uri).version

    def _publish(self) -> None:
        due, self._due = self._due & self.uris.keys(), set()
        for path in sorted(due):
            self.published[path], page, uri = self.documents.remarks(path), self.page(path), self.uris[path]
            found = [page.diagnostic(remark, self.uris) for remark in self.published[path]]
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, self._version(uri)))
        complaints = {f"{SOURCE}: {file.path}: {file.error}" for file in self.documents.failures}
        for complaint in complaints - self._complaints:
            self.window_show_message(types.ShowMessageParams(types.MessageType.Error, complaint))
        self._complaints = complaints


server = Server()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    if path := server.take(params.text_document.uri):
        server.schedule([path])


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _saved(params: types.DidSaveTextDocumentParams) -> None:
    server.documents.refresh()
    server.schedule(server.uris)  # One file's change may make or end an error in another.


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    if (path := _path(params.text_document.uri)) in server.uris:
        del server.uris[path], server.documents.contents[path]
        server.published.pop(path, None)
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
def _quick_fixes(params: types.CodeActionParams) -> list[types.CodeAction]:
    def is_asked_for(remark: Remark) -> bool:
        return remark.finding.fixable and params.range.start.line < remark.finding.line <= params.range.end.line + 1

    path, kind = _path(params.text_document.uri), types.CodeActionKind.QuickFix
    # Editors ask whenever the cursor moves, so a line without a finding must cost nothing.
    if path is None or not any(map(is_asked_for, server.published.get(path, ()))):
        return []
    page = server.page(path)
    actions = [
        types.CodeAction(
            title(remark.finding),
            kind,
            [page.diagnostic(remark, server.uris)],
            is_preferred=True,
            edit=server.edit({path: page.edits(remark.finding)}),
        )
        for remark in filter(is_asked_for, server.documents.remarks_with_edits(path))
    ]
    if actions and sum(remark.finding.fixable for each in server.published.values() for remark in each) > 1:
        name = "Make every safe deinplace edit in the open files"
        actions.append(types.CodeAction(name, kind, command=types.Command(name, FIX_ALL)))
    return actions


@server.command(FIX_ALL)
def _fix_open_files() -> None:
    texts = {file.path: Script(file.change.new).text for file in server.documents.fixed() if file.change}
    edit = server.edit({path: server.page(path).edits_to(text) for path, text in texts.items()})
    server.workspace_apply_edit(types.ApplyWorkspaceEditParams(edit, SOURCE))


def _path(uri: str) -> Path | None:
    """Returns a script's real path. A notebook's cell has none: alone, it would hide who sees its writes."""
    name = to_fs_path(uri) if uri.startswith("file:") else None
    path = Path(name).resolve() if name else None
    return path if path and not is_notebook(path) and set(path.parts).isdisjoint(INSTALLED) else None
