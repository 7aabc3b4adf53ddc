"""What the project shows a function to be for: training, or only inference and loading data.

It goes by names, so it also sees calls on objects of unknown type. The answer makes no edit safe.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

from deinplace.analysis.driver.strangers import Strangers
from deinplace.analysis.facts import Purpose
from deinplace.analysis.limits import MAX_CALLERS_BY_NAME, MAX_FILES
from deinplace.analysis.machine.program import Program
from deinplace.symbols.concordance import words
from deinplace.symbols.definitions import Function, Module
from deinplace.symbols.surroundings import taken_attributes
from deinplace.syntax.spelling import is_self, last_name
from deinplace.syntax.trees import SCOPES, statements
from deinplace.syntax.words import Use
from deinplace.torchfacts import operators

_WITHOUT_GRADIENTS = re.compile("no_grad|inference")
_LOADS_DATA = re.compile("__getitem__|collate")
_TRAINS = re.compile(r"(^|_)train|loss|backward|closure|log_prob|rsample", re.IGNORECASE)


class Purposes:
    def __init__(self, program: Program, strangers: Strangers) -> None:
        self._program = program
        self.of = cache(partial(_purpose, program, strangers))

    def may_train(self, function: Function) -> bool:
        """Whether an error in it would count as likely. If not, no other code is searched for one."""
        return not self._program.surroundings.is_in_package(function.module) or self.of(function) is Purpose.TRAINING

    def mark(self) -> None:
        """Notes for each listed write of the judged file what its function is for."""
        target, known = self._program.target, self._program.ledger.facts
        tops = [node for node in statements(target.code.tree.body) if isinstance(node, SCOPES) and known.within(node)]
        functions = [target.function(node) for node in tops if not isinstance(node, ast.ClassDef)]
        functions += (
            each for node in tops if isinstance(node, ast.ClassDef) for each in target.cls(node).methods.values()
        )
        for function in functions:
            for facts in (known[site] for site in known.within(function.node)):
                if facts.on_tensor and facts.needs_finding and not facts.is_flag:
                    facts.purpose = self.of(function)


def _purpose(program: Program, strangers: Strangers, start: Function) -> Purpose:
    """Follows each chain of callers until it trains, or turns gradients off.

    The first chain that trains settles it, so a change to any other file leaves that answer in the cache.
    """
    chains, infers = [[start]], _has_no_gradients(program, start)
    if not infers and _trains(program, start):
        return Purpose.TRAINING
    found = {start}
    for chain in [] if infers else chains:
        function = chain[-1]
        if not function.is_special and _is_named_too_widely(program, function):
            program.surroundings.rest_on(each.module.path for each in chain)
            return Purpose.TRAINING
        for module, use in () if function.is_special else _callers(program, strangers, function):
            managers = (item.context_expr for node in use.around for item in getattr(node, "items", ()))
            caller = _function_around(module, use)
            is_off = any(_WITHOUT_GRADIENTS.search(last_name(manager)) for manager in managers)
            if is_off or (caller and _has_no_gradients(program, caller)):
                infers = True
            elif _trains(program, caller) if caller else module.uses("backward"):
                program.surroundings.rest_on([module.path, *(each.module.path for each in chain)])
                return Purpose.TRAINING
            elif caller and caller not in found:
                found.add(caller)
                chains.append([*chain, caller])
        if len(found) > MAX_CALLERS_BY_NAME:
            break
    read = (_files_that_may_call(program, each) for each in found if not each.is_special)
    program.surroundings.rest_on(path for paths in read for path in paths)
    if len(found) > MAX_CALLERS_BY_NAME:
        return Purpose.TRAINING
    if infers and (start.owner or not strangers.is_exported(start, None)):  # a package's users may train through it
        return Purpose.INFERENCE
    # Whoever checks a file of their own is taken to train with it. A library has many other jobs.
    return Purpose.NOT_SHOWN if program.surroundings.is_in_package(start.module) else Purpose.TRAINING


def _is_named_too_widely(program: Program, function: Function) -> bool:
    """Whether more files name it, outside their comments, than can be read."""
    paths, in_code = _files_that_may_call(program, function), rf"(?m)^[^#\n]*{function.name}"
    naming = (path for path in paths if program.index.concordance.file(path).matches(in_code))
    return len(paths) > MAX_FILES and len(list(islice(naming, MAX_FILES + 1))) > MAX_FILES


def _files_that_may_call(program: Program, function: Function) -> list[Path]:
    """Returns the files that import a function, take its name from some object, or have a class of its family."""
    home, name, index = function.module, function.name, program.index
    found = {home.path, *program.surroundings.paths(home, taken_attributes, name)}
    if function.owner is None:
        found.update(index.users(home.path, name, "import"))
    else:
        found.update(cls.module.path for cls in program.classes.ancestry(function.owner))
        heirs = index.users(home.path, function.owner.name, "base")
        found.update(set(heirs).intersection(program.surroundings.paths(home, words, name)) if heirs[1:] else ())
    return sorted(found, key=lambda path: (path != home.path, path))


def _trains(program: Program, function: Function) -> bool:
    owner, classes = function.owner, program.classes
    is_layer = owner is not None and (classes.is_module(owner) or classes.has_unseen_base(owner))
    if is_layer and function.name in ("forward", "__call__"):
        return True
    is_named = _TRAINS.search(function.title if function.is_special else function.name)
    return bool(is_named) or function.mentions("backward", "autograd")


def _has_no_gradients(program: Program, function: Function) -> bool:
    if any(map(_WITHOUT_GRADIENTS.search, function.decorators)):
        return True
    bases = program.classes.external_bases(function.owner) if function.owner else ()
    return bool(_LOADS_DATA.search(function.name)) and any(base.endswith("Dataset") for base in bases)


def _callers(program: Program, strangers: Strangers, function: Function) -> Iterator[tuple[Module, Use]]:
    ancestry = [cls.node for cls in program.classes.ancestry(function.owner)] if function.owner else []
    is_common = function.owner and (operators.method(function.name) or hasattr(dict, function.name))
    paths = _files_that_may_call(program, function)
    for module, use in program.surroundings.unnoted_uses(function.module, paths, function.name):
        is_in_base = isinstance(use.node, ast.Attribute) and any(node in ancestry for node in use.definitions)
        is_on_any_object = isinstance(use.node, ast.Attribute) and not is_self(use.node.value)
        if isinstance(use.node, ast.Constant) or (is_common and is_on_any_object):
            continue
        if is_in_base or strangers.may_mean(function, module, use):
            yield module, use


def _function_around(module: Module, use: Use) -> Function | None:
    """Returns the top-level function or the method that a use lies in."""
    if any(isinstance(node, ast.ClassDef) for node in use.definitions[1:]):
        return None
    match use.definitions:
        case [ast.ClassDef() as owner, ast.FunctionDef() | ast.AsyncFunctionDef() as node, *_]:
            return module.function(node, module.cls(owner))
        case [ast.FunctionDef() | ast.AsyncFunctionDef() as node, *_]:
            return module.function(node)
    return None
