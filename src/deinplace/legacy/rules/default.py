"""Spells out the arguments that no longer have a default, or have moved."""

from __future__ import annotations

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import argument, is_spread
from deinplace.legacy.rulings import Rulings
from deinplace.transforms.cst.arguments import Arguments
from deinplace.transforms.cst.template import with_parts


def _propose(file: OldFile) -> Rulings:
    for call, receiver, _ in file.methods("multinomial"):
        if not (call.args or argument(call, 0, "num_samples")) and file.facts[receiver].kind == "tensor":
            yield file.rewrite(
                call,
                Arguments(("num_samples=1" if call.keywords else "1",)),
                "drew one sample",
                raises=True,
            )
    for call, _ in file.functions("multinomial"):
        if len(call.args) == 1 and not call.keywords and not is_spread(call):
            yield file.rewrite(call, Arguments(("1",)), "drew one sample", raises=True)
    for call, _ in file.functions("linspace", "logspace"):
        if len(call.args) == 2 and not argument(call, 2, "steps") and not is_spread(call):
            yield file.rewrite(call, Arguments(("steps=100",)), "took 100 steps", raises=True)
    spreads = [(call, 1) for call, _, _ in file.methods("std", "var")]
    for call, at in [*spreads, *((call, 2) for call, _ in file.functions("std", "var"))] if file.era == "0.3" else ():
        flags = dict(zip(range(at, len(call.args)), ("keepdim", "unbiased"), strict=False))
        if flags and isinstance(getattr(call.args[at], "value", None), bool) and not is_spread(call):
            named = tuple(with_parts(f"{name}={{args[{position}]}}") for position, name in flags.items())
            yield file.rewrite(call, Arguments(named, tuple(flags)), "took `keepdim` before `unbiased`")


RULE = legacy_rule(
    "legacy-default",
    _propose,
    "An argument that lost its default or its place is spelt out",
    "`multinomial` drew one sample until PyTorch 0.4, and `linspace` took 100 steps until 1.11. `std(1, True)` kept "
    "its dimension until 0.4.",
    "drawn = torch.ones(3).multinomial()",
    *("multinomial()", "multinomial(1)"),
)
