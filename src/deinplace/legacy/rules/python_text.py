"""Keeps text and bytes apart, which were one type on Python 2."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.inference.library import TEXT_FILE
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.names import tests_python
from deinplace.legacy.patterns.nodes import argument, is_spread, own_nodes
from deinplace.legacy.patterns.text import names_utf_8, undecoded
from deinplace.legacy.rulings import Rulings
from deinplace.transforms.cst.arguments import Arguments

_FILE_POSITIONS = {
    f"{module}.{name}": at for module in ("pickle", "cPickle") for at, name in enumerate(("load", "dump"))
}
_FILE_POSITIONS |= dict.fromkeys(("csv.reader", "csv.writer", "csv.DictReader", "csv.DictWriter"), 0)


def _propose(file: OldFile) -> Rulings:
    for call in file.each(ast.Call):
        dotted = file.dotted(call.func)
        stream = argument(call, _FILE_POSITIONS[dotted], "file") if dotted in _FILE_POSITIONS else None
        if stream and (opening := _opening(file, stream)) and not tests_python(file, opening):
            yield from _mode(file, opening, needs_bytes=not dotted.startswith("csv."))
    for call, receiver, name in file.methods("decode", "encode"):
        if not names_utf_8(call) or tests_python(file, call):
            continue
        if name == "decode" and (file.facts[receiver].kind, file.facts[receiver].ref) == ("text", TEXT_FILE):
            yield undecoded(file, call)
        elif name == "encode" and file.python_2 == "surely":
            reason = (
                "as a key, or to be joined or printed, it was a string, so drop the call; for a binary file it stays"
            )
            yield file.report(call, "gives bytes, which no longer equal any string", reason)


def _opening(file: OldFile, stream: ast.expr) -> ast.Call | None:
    """Returns the `open(...)` that gives a stream: the expression itself, or the last one that was given its name."""
    sources = [stream]
    for node in own_nodes(file.scope_of(stream).body) if isinstance(stream, ast.Name) else ():
        match node:
            case ast.withitem(source, ast.Name(id=name)) | ast.Assign([ast.Name(id=name)], source):
                sources += [source] if name == ast.unparse(stream) and source.lineno <= stream.lineno else []
    last = max(sources[1:] or sources, key=file.code.start)
    is_open = isinstance(last, ast.Call) and ast.unparse(last.func) == "open" and last.args and not is_spread(last)
    return last if is_open and isinstance(last, ast.Call) else None


def _mode(file: OldFile, opening: ast.Call, *, needs_bytes: bool) -> Rulings:
    mode = argument(opening, 1, "mode")
    if mode is None and needs_bytes:
        added = 'mode="rb"' if opening.keywords else '"rb"'
        yield file.rewrite(opening, Arguments((added,)), "gives text, where a pickle needs bytes", raises=True)
    elif isinstance(mode, ast.Constant) and ("b" in str(mode.value)) != needs_bytes:
        letters = str(mode.value).replace("t", "") + "b" if needs_bytes else str(mode.value).replace("b", "")
        spelt = file.text(mode).replace(str(mode.value), letters)
        says = "gives text, where a pickle needs bytes" if needs_bytes else "gives bytes, where `csv` needs text"
        yield file.rewrite(mode, spelt, says, raises=True)


RULE = legacy_rule(
    "legacy-python-text",
    _propose,
    "Text is no longer decoded, and a pickle's file is binary",
    "On Python 2 a string was its bytes. Since Python 3.0 a file in text mode gives decoded text, which a pickle "
    "cannot be.",
    'import os\nimport pickle\n\nwith open(os.devnull, "w") as out:\n    pickle.dump([1], out)',
    *('"w"', '"wb"'),
)
