"""Replaces the dots in the names of modules."""

from __future__ import annotations

from deinplace.legacy.entries import legacy_rule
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


RULE = legacy_rule(
    "legacy-module-names",
    _propose,
    "The dots in a module's name become underscores",
    "PyTorch 0.4 forbade them. The parent also gets a hook, `_accept_dotted_keys`, with which old checkpoints still "
    "load. A name that other code spells out is listed.",
    'net = nn.Sequential()\nnet.add_module("conv.1", nn.Linear(2, 2))',
    *("conv.1", "conv_1"),
)
