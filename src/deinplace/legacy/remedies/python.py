"""Cures the errors of Python 2's methods, lists and strings, where only a run shows what the objects are."""

from __future__ import annotations

import ast

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.lists import as_list, does_without_list
from deinplace.legacy.patterns.python_methods import METHODS, in_python_3
from deinplace.legacy.patterns.text import names_utf_8, undecoded
from deinplace.legacy.python2.lists import list_maker
from deinplace.legacy.remedies.remedy import Remedy
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.witness import Witness
from deinplace.transforms.cst.arguments import Arguments

_LAZY = (
    "map",
    "filter",
    "zip",
    "range",
    "dict_keys",
    "dict_values",
    "dict_items",
    "odict_keys",
    "odict_values",
    "odict_items",
)


def _method(file: OldFile, witness: Witness) -> Rulings:
    for call, (receiver, *_) in witness.calls(*METHODS):
        is_lacking = isinstance(call.func, ast.Attribute) and f"no attribute '{call.func.attr}'" in witness.error
        if is_lacking and witness.latest(receiver).kind != "NoneType" and (ruling := in_python_3(file, call)):
            yield ruling


def _lists(file: OldFile, witness: Witness) -> Rulings:
    """Makes lists of all that gave the kind of object which the error names, and that do more with it than loop."""
    for call in file.each(ast.Call):
        kind = witness.latest(call).kind
        is_named = kind in _LAZY and any(
            spelling in witness.error for spelling in (f"'{kind}'", f"got {kind}", f'"{kind}"')
        )
        if is_named and list_maker(call) and not does_without_list(file, call, call):
            yield as_list(file, call)


def _decoded(file: OldFile, witness: Witness) -> Rulings:
    for call, (receiver, *_) in witness.calls("decode"):
        if {each.kind for each in witness.every(receiver)} == {"str"} and names_utf_8(call):
            yield undecoded(file, call)


def _encoded(file: OldFile, witness: Witness) -> Rulings:
    for node in witness.expressions():
        match node:
            case ast.Call(func=ast.Attribute(attr="encode")) if (
                names_utf_8(node) and witness.latest(node).kind == "bytes"
            ):
                yield file.rewrite(node, "{func.value}", "gave a string on Python 2", raises=True)


def _old_pickle(file: OldFile, witness: Witness) -> Rulings:
    for call, _ in witness.calls("load", "loads"):
        if file.dotted(call.func).startswith(("pickle.", "numpy.", "torch.")) and not call.keywords:
            yield file.rewrite(call, Arguments(('encoding="latin1"',)), "reads the strings of Python 2", raises=True)


REMEDIES = (
    Remedy("legacy-python", "AttributeError", _method),
    Remedy("legacy-python-lists", "TypeError|AttributeError", _lists),
    Remedy("legacy-python-text", "'str' object has no attribute 'decode'", _decoded),
    Remedy(
        "legacy-python-text", "must be str, not bytes|can't concat str to bytes|expected str instance, bytes", _encoded
    ),
    Remedy("legacy-python-text", "UnicodeDecodeError: 'ascii'|Unpickling a python object failed", _old_pickle),
)
