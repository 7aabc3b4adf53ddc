"""What a project may do with the tensors and models of one file: other devices, precisions and layouts."""

from __future__ import annotations

import ast
from collections.abc import Collection
from functools import cached_property

from deinplace.symbols.bindings import spells_a_write
from deinplace.symbols.concordance import File
from deinplace.symbols.concordance import words as all_words
from deinplace.symbols.definitions import Module
from deinplace.symbols.surgery import surgery_around
from deinplace.symbols.surroundings import Surroundings
from deinplace.syntax.names import imported
from deinplace.syntax.spelling import names_in
from deinplace.syntax.trees import statements, touches
from deinplace.syntax.words import Use


class Habits:
    def __init__(self, module: Module, surroundings: Surroundings) -> None:
        self._module, self._surroundings = module, surroundings
        self._used_beside: dict[tuple[str, ...], bool] = {}

    @cached_property
    def has_autocast(self) -> bool:
        return self._surroundings.turns_on_autocast(self._module)

    @cached_property
    def has_devices(self) -> bool:
        """Whether the project may run the file's code anywhere but on the CPU."""
        return self.names_any("device", "cuda", "mps", "xpu", "DataParallel", "LightningModule")

    @property
    def has_channels_last(self) -> bool:
        return self._surroundings.remembered(self._module, surgery_around).has_channels_last

    @cached_property
    def has_frozen_weights(self) -> bool:
        """Whether the project may switch a parameter's gradient off."""
        words = ("requires_grad", "requires_grad_", "freeze")
        return any(self._surroundings.has_reference(self._module, word, _is_called_or_set) for word in words)

    @cached_property
    def has_computed_weights(self) -> bool:
        """Whether the project may replace a parameter with a tensor that is computed from others."""
        normalising = ("weight_norm", "spectral_norm", "parametrizations", "parametrize", "prune")
        return self.names_any(*normalising, "functional_call", "make_functional", "_parameters")

    @cached_property
    def has_rrelu(self) -> bool:
        return self.names_any("RReLU", "rrelu", "rrelu_")

    @cached_property
    def exports_to_onnx(self) -> bool:
        return self.names_any("onnx", "to_onnx")

    @cached_property
    def has_writing_backward(self) -> bool:
        """Whether a custom function's backward may write to what it saved, and so needs the tensor itself."""
        words = ("saved_tensors", "saved_variables")
        return any(self._surroundings.has_reference(self._module, word, _is_beside_a_write) for word in words)

    @cached_property
    def transforms_any_model(self) -> bool:
        """Whether the project uses `torch.func`, or scripts or compiles whatever a function is handed."""
        home, around = self._module, self._surroundings
        holders = (each for word in ("func", "functorch") for each in around.parsed(home, all_words, word, _has_func))
        if any(each is not home or _uses_func(each) for each in holders):
            return True
        uses = (pair for word in ("script", "compile") for pair in around.uses(home, word))
        return any(_is_given_a_parameter(module, use) for module, use in uses)

    def is_used_beside(self, name: str, words: Collection[str]) -> bool:
        """Whether code that names one of the file's definitions also takes one of some attributes.

        No name stands for the file's top-level code.
        """
        if (key := (name, *words)) not in self._used_beside:
            holders = (
                module for word in words for module in self._surroundings.parsed(self._module, all_words, word, _takes)
            )
            self._used_beside[key] = any(self._takes_beside(module, name, words) for module in dict.fromkeys(holders))
        return self._used_beside[key]

    def _takes_beside(self, module: Module, name: str, words: Collection[str]) -> bool:
        if module is not self._module:
            return bool(module.uses(name) and _lines_taking(module, words))
        lines = _lines_taking(module, words)
        return any(touches(unit, lines) for unit in (module.units_mentioning(name) if name else module.code.tree.body))

    def is_only_used_by_constructors(self, name: str) -> bool:
        """Whether the project calls a method of this name, and only from constructors, on the object being built."""
        uses = [*self._surroundings.references(self._module, name)]
        return bool(uses) and all(
            use.is_called
            and ast.unparse(use.node) == f"self.{name}"
            and [each.name for each in use.definitions[-1:]] == ["__init__"]
            for use in uses
        )

    def imports_any_that_takes(self, words: Collection[str]) -> bool:
        """Whether the file imports one of the project's that takes one of some attributes."""
        return any(_lines_taking(each, words) for each in self._surroundings.imported_by(self._module))

    def names_any(self, *words: str) -> bool:
        return any(self._surroundings.has_reference(self._module, word) for word in words)


def _is_called_or_set(use: Use) -> bool:
    return use.is_called or isinstance(getattr(use.node, "ctx", None), ast.Store)


def _is_beside_a_write(use: Use) -> bool:
    return bool(use.definitions) and spells_a_write(use.definitions[-1])


def _has_func(file: File, word: str) -> bool:
    module = file.parse() if file.matches(r"torch\.func\b", "functorch", r"import .*\bfunc\b") else None
    return module is not None and _uses_func(module)


def _uses_func(module: Module) -> bool:
    spelt = (module.names.dotted(use.node) for use in module.uses("func") if isinstance(use.node, ast.Attribute))
    nodes = statements(module.code.tree.body, nested=True)
    taken = (origin for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) for _, origin in imported(node))
    return any(f"{name}.".startswith(("torch.func.", "functorch.")) for name in (*spelt, *taken))


def _is_given_a_parameter(module: Module, use: Use) -> bool:
    is_torch = use.call and (module.names.dotted(use.call.func) or "").startswith("torch.")
    given = names_in(use.call.args[0]) if is_torch and use.call and use.call.args else set()
    return not use.parameters.isdisjoint(given)


def _takes(file: File, word: str) -> bool:
    return any(isinstance(use.node, ast.Attribute) for use in file.uses(word))


def _lines_taking(module: Module, words: Collection[str]) -> list[int]:
    return sorted(use.node.lineno for word in words for use in module.uses(word) if isinstance(use.node, ast.Attribute))
