"""The project's uses of libraries that run a model and hand back the tensors from inside it."""

from __future__ import annotations

import ast

from deinplace.records.places import Location
from deinplace.symbols.concordance import File, words
from deinplace.symbols.definitions import Module
from deinplace.symbols.surroundings import Surroundings
from deinplace.syntax.trees import walk
from deinplace.syntax.words import Use

_BY_NAME = ("create_feature_extractor", "IntermediateLayerGetter")


def extractor_around(home: Module, surroundings: Surroundings) -> Location | None:
    """Returns the place of one such use. A package's helper that passes its callers' choice on is none."""
    for word in ("Interpreter", *_BY_NAME):
        for module in surroundings.parsed(home, words, word, _has_code):
            for use in module.uses(word):
                if word in _BY_NAME:
                    is_extractor = use.is_called and (_spells_a_name(use) or not surroundings.is_in_package(module))
                else:
                    is_extractor = isinstance(use.node, ast.expr) and _is_from_fx(module, use.node)
                if is_extractor:
                    return Location(module.path, use.node.lineno)
    return None


def _has_code(file: File, word: str) -> bool:
    return word in _BY_NAME or file.matches(r"\bfx\b")


def _is_from_fx(module: Module, node: ast.expr) -> bool:
    return (module.names.dotted(node) or "").startswith("torch.fx.")


def _spells_a_name(use: Use) -> bool:
    """Whether the call, or what its function assigns to one of its arguments, has a string in it."""
    given = {node.id for node in walk(use.around[0]) if isinstance(node, ast.Name)}
    scope = use.definitions[-1] if use.definitions else use.around[-1]
    assignments = (node for node in walk(scope) if isinstance(node, ast.Assign))
    values = [each.value for each in assignments if any(getattr(name, "id", "") in given for name in each.targets)]
    parts = (part for root in (use.around[0], *values) for part in walk(root))
    return any(isinstance(part, ast.Constant) and isinstance(part.value, str) for part in parts)
