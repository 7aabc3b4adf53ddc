"""What follows for a function's writes from the way in which all its callers call it."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from deinplace.analysis.machine.program import Program
from deinplace.records.places import Location
from deinplace.records.reasons import ReasonKind
from deinplace.symbols.definitions import Function


def mark_by_callers(program: Program) -> None:
    """Marks the writes of helpers that never record gradients as deliberate, and stores under `vmap` as errors."""
    ledger, unrecorded = program.ledger, _only_called_without_gradients(program)
    helpers = (each for each in unrecorded if not (each.owner and program.classes.is_module(each.owner)))
    for node in sites_in(program, (each for each in helpers if not _may_raise_elsewhere(program, each))):
        facts = ledger.facts[node]
        facts.deliberate, facts.forward_error = True, None
        facts.hazards -= {save for save in facts.hazards if _lies_in(save.location, unrecorded)}
    for node in sites_in(program, program.sightings.vmapped):
        if isinstance(node, ast.Subscript) and (facts := ledger.facts[node]).recorded:
            facts.forward_error, facts.is_on_floats = facts.forward_error or ReasonKind.UNBATCHED_BUFFER(), True


def _only_called_without_gradients(program: Program) -> set[Function]:
    found: set[Function] = set()
    while more := {
        function
        for function, calls in program.sightings.callers.items()
        if function not in found and function.name not in ("forward", "__init__")
        if all(grad == "off" or caller in found for caller, grad in calls)
    }:
        found |= more
    return found


def _may_raise_elsewhere(program: Program, function: Function) -> bool:
    """Whether it has a likely error, and a call by its name that was not followed and may have gradients on."""
    if not any(program.ledger.facts[node].likely_error for node in sites_in(program, [function])):
        return False
    uses = (use for _, use in program.surroundings.uses(function.module, function.name))
    return any(use.is_called and use.node not in program.sightings.resolved for use in uses)


def sites_in(program: Program, functions: Iterable[Function]) -> list[ast.AST]:
    own = (function for function in functions if function.module is program.target)
    return [node for function in own for node in program.ledger.facts.within(function.node)]


def _lies_in(location: Location, functions: Iterable[Function]) -> bool:
    return any(
        function.module.path == location.path
        and function.node.lineno <= location.line <= (function.node.end_lineno or 0)
        for function in functions
    )
