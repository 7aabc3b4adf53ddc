"""Replaces the dots in the names of modules."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.family import OLD_ERAS
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.module_names import dotted_texts, labels, undotted
from deinplace.legacy.patterns.names import project_defines
from deinplace.legacy.patterns.nodes import makers
from deinplace.legacy.rulings import Rulings


def _propose(file: OldFile) -> Rulings:
    found = labels(file)
    for label, call in found.items() if found and not project_defines(file, "def add_module(") else ():
        sources = makers(file, label)
        if all(dotted_texts(source) and ".replace(" not in file.text(source) for source in sources):
            yield undotted(file, label, call)
    yield from _key_filters(file)


def _key_filters(file: OldFile) -> Rulings:
    """Lists the tests that keep only the keys which a model has, since they would drop the old ones in silence."""
    tests = [node for node in file.each(ast.Compare) if isinstance(node.ops[0], ast.In | ast.NotIn)]
    for test in tests if file.era in OLD_ERAS and "state_dict" in file.code.text else ():
        sources = makers(file, test.comparators[0])
        if any(".state_dict()" in file.text(source) for source in sources) and _renames_any(file):
            reason = "an old checkpoint's keys have dots where the model's now have underscores; map them before this"
            yield file.report(test, "picks keys by the names of modules", reason)


def _renames_any(file: OldFile) -> bool:
    files = (OldFile(code, file.family, file.facts) for code in file.facts.codes)
    return any(dotted_texts(label) for each in files for label in labels(each))


RULE = legacy_rule(
    "legacy-module-names",
    _propose,
    "The dots in a module's name become underscores",
    "PyTorch 0.4 forbade them. The parent also gets a hook, `_accept_dotted_keys`, with which old checkpoints still "
    "load. A name that other code spells out is listed.",
    'net = nn.Sequential()\nnet.add_module("conv.1", nn.Linear(2, 2))',
    *("conv.1", "conv_1"),
)
