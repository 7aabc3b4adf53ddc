"""What a project may do with the tensors and models of one file: other devices, precisions and layouts."""

from __future__ import annotations

import ast
from collections.abc import Collection
from functools import cached_property

from deinplace.symbols.concordance import File
from deinplace.symbols.concordance import words as all_words
from deinplace.symbols.definitions import Module
from deinplace.symbols.surgery import surgery_around
from deinplace.symbols.surroundings import Surroundings
from deinplace.syntax.trees import touches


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
        uses = (use for word in words for use in self._surroundings.references(self._module, word))
        return any(use.is_called or isinstance(getattr(use.node, "ctx", None), ast.Store) for use in uses)

    @cached_property
    def has_computed_weights(self) -> bool:
        """Whether the project may replace a parameter with a tensor that is computed from others."""
        normalising = ("weight_norm", "spectral_norm", "parametrizations", "parametrize", "prune")
        return self.names_any(*normalising, "functional_call", "make_functional", "_parameters")

    @cached_property
    def exports_to_onnx(self) -> bool:
        return self.names_any("onnx", "to_onnx")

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
        return any(next(self._surroundings.references(self._module, word), None) for word in words)


def _takes(file: File, word: str) -> bool:
    return any(isinstance(use.node, ast.Attribute) for use in file.uses(word))


def _lines_taking(module: Module, words: Collection[str]) -> list[int]:
    return sorted(use.node.lineno for word in words for use in module.uses(word) if isinstance(use.node, ast.Attribute))
