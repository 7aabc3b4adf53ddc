"""The language server, as a process that a real client drives."""

import asyncio
import json
import subprocess
import sys

import pytest
import pytest_asyncio
import pytest_lsp
from lsprotocol import types
from support.samples import GATE, RULE, repaired

from deinplace.server.handlers import FIX_ALL

pytestmark = pytest.mark.asyncio(loop_scope="module")
SECONDS = 60
SCALE = "def scale(y):\n    y.mul_(2)\n    return y\n"
CALLER = """\
import torch
from helpers import scale


def forward(x):
    y = torch.sigmoid(x)
    z = scale(y)
    return z
"""


@pytest_lsp.fixture(
    config=pytest_lsp.ClientServerConfig([sys.executable, "-m", "deinplace", "server"]),
    scope="module",
    loop_scope="module",
)
async def client(lsp_client: pytest_lsp.LanguageClient):
    lsp_client.applied = []

    @lsp_client.feature(types.WORKSPACE_APPLY_EDIT)
    def apply(params):
        lsp_client.applied.append(params.edit)
        return types.ApplyWorkspaceEditResult(True)

    await lsp_client.initialize_session(types.InitializeParams(pytest_lsp.client_capabilities("visual-studio-code")))
    yield
    await lsp_client.shutdown_session()


class Editor:
    def __init__(self, client, root):
        self.client, self.root, self.texts, self.versions = client, root, {}, {}

    def uri(self, name):
        return (self.root / name).as_uri()

    async def type(self, name, text):
        """Opens a file or changes it, without saving, and returns its diagnostics."""
        uri = self.uri(name)
        self.versions[uri] = version = self.versions.get(uri, 0) + 1
        if uri in self.texts:
            document = types.VersionedTextDocumentIdentifier(version, uri)
            change = types.TextDocumentContentChangeWholeDocument(text)
            send = self.client.text_document_did_change, types.DidChangeTextDocumentParams(document, [change])
        else:
            item = types.TextDocumentItem(uri, "python", version, text)
            send = self.client.text_document_did_open, types.DidOpenTextDocumentParams(item)
        self.texts[uri] = text
        return await self._diagnostics_after(uri, *send)

    async def save(self, name):
        params = types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(self.uri(name)))
        return await self._diagnostics_after(self.uri(name), self.client.text_document_did_save, params)

    async def close_all(self):
        for uri in self.texts:
            params = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
            assert not await self._diagnostics_after(uri, self.client.text_document_did_close, params)

    async def actions(self, name, diagnostic):
        document, context = types.TextDocumentIdentifier(self.uri(name)), types.CodeActionContext([diagnostic])
        params = types.CodeActionParams(document, diagnostic.range, context)
        return await self.client.text_document_code_action_async(params)

    def applied(self, edit):
        """Returns the open texts after an edit. Columns count UTF-16 units."""
        texts = dict(self.texts)
        for change in edit.document_changes:
            uri = change.text_document.uri
            assert change.text_document.version == self.versions[uri]
            data = texts[uri].encode("utf-16-le")
            starts = [0, *(at + 2 for at in range(0, len(data), 2) if data[at : at + 2] == b"\n\0"), len(data)]
            for each in reversed(change.edits):
                start, end = (starts[at.line] + 2 * at.character for at in (each.range.start, each.range.end))
                data = data[:start] + each.new_text.encode("utf-16-le") + data[end:]
            texts[uri] = data.decode("utf-16-le")
        return list(texts.values())

    async def _diagnostics_after(self, uri, send, params):
        self.client.diagnostics.pop(uri, None)
        send(params)
        for _ in range(SECONDS * 100):
            if uri in self.client.diagnostics:
                return list(self.client.diagnostics[uri])
            await asyncio.sleep(0.01)
        raise TimeoutError


@pytest_asyncio.fixture(loop_scope="module")
async def editor(client, tmp_path):
    (tmp_path / "pyproject.toml").touch()
    editor = Editor(client, tmp_path)
    yield editor
    await editor.close_all()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_unsaved_text_gets_a_diagnostic_and_a_quick_fix(editor, ending):
    text = GATE.replace("y += x", "'🔥'; y += x").replace("\n\n", "\n\f\n", 1).replace("\n", ending)
    assert not await editor.type("model.py", "import torch\n")
    (found,) = await editor.type("model.py", text)
    assert (found.code, found.severity) == (RULE, types.DiagnosticSeverity.Error)
    assert found.range == types.Range(types.Position(5, 10), types.Position(5, 16))
    assert [each.location.range.start.line for each in found.related_information] == [4]

    (fix,) = await editor.actions("model.py", found)
    assert editor.applied(fix.edit) == [repaired(text)]
    assert not await editor.type("model.py", repaired(text))
    assert not (editor.root / "model.py").exists()


async def test_an_unsaved_caller_names_the_save_and_can_forbid_the_edit(editor):
    await editor.type("model.py", CALLER)
    (found,) = await editor.type("helpers.py", SCALE)
    assert [each.location.uri for each in found.related_information] == [editor.uri("model.py")]
    (fix,) = await editor.actions("helpers.py", found)
    assert "y = y.mul(2)" in fix.title

    await editor.type("model.py", CALLER.replace("return z", "return y"))
    assert not any("y = y.mul(2)" in action.title for action in await editor.actions("helpers.py", found))


async def test_a_caller_that_comes_on_disk_forbids_the_edit(editor):
    (editor.root / "model.py").write_text(CALLER)
    (found,) = await editor.type("helpers.py", SCALE)
    assert await editor.actions("helpers.py", found)
    (editor.root / "other.py").write_text(CALLER.replace("return z", "return y"))
    assert not any("y = y.mul(2)" in action.title for action in await editor.actions("helpers.py", found))


async def test_one_action_fixes_several_files(editor):
    (editor.root / "first.py").write_text("import torch\n")
    await editor.type("first.py", GATE)
    (found,) = await editor.type("second.py", GATE.rstrip())
    _, fix_all = await editor.actions("second.py", found)
    assert FIX_ALL in str(fix_all.command)
    await editor.client.workspace_execute_command_async(types.ExecuteCommandParams(FIX_ALL))
    assert editor.applied(editor.client.applied.pop()) == [repaired(GATE), repaired(GATE.rstrip())]


@pytest.mark.parametrize("setting", [f'ignore = ["{RULE}"]', 'exclude = ["model.py"]'])
async def test_configuration_and_comments_count(editor, setting):
    assert not await editor.type("model.py", GATE.replace("y += x", "y += x  # deinplace: ignore"))
    assert await editor.type("model.py", GATE)
    (editor.root / "pyproject.toml").write_text(f"[tool.deinplace]\n{setting}")
    assert not await editor.save("model.py")


async def test_bad_input_is_survived_and_no_code_is_run(editor):
    (editor.root / "pyproject.toml").write_text("[tool.deinplace]\nignor = []")
    assert not await editor.type("model.py", GATE)
    assert not await editor.type("model.py", "def (")
    await editor.save("model.py")
    (message,) = editor.client.messages
    assert "did you mean `ignore`" in message.message

    (editor.root / "pyproject.toml").write_text("[tool.deinplace]\nverify = true")
    await editor.save("model.py")
    for text in ("def (", "# coding: ascii\n'é'"):
        assert not await editor.type("model.py", text)
    (found,) = await editor.type("model.py", f"{GATE}\nopen({str(editor.root / 'ran')!r}, 'w')\n")
    assert await editor.actions("model.py", found)
    assert not (editor.root / "ran").exists()


async def test_it_exits_quietly_when_it_is_told_to():
    messages = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"id": 2, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = [json.dumps({"jsonrpc": "2.0", **message}) for message in messages]
    sent = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies).encode()
    done = subprocess.run([sys.executable, "-m", "deinplace", "server"], input=sent, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
