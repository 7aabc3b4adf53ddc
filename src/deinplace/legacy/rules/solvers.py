"""Replaces the old solvers and factorisations by those of `torch.linalg`."""

from __future__ import annotations

import ast
from typing import NamedTuple

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.names import callee_name, tests_python
from deinplace.legacy.patterns.nodes import is_spread
from deinplace.legacy.rulings import Ruling, Rulings
from deinplace.transforms.cst.template import Template, with_parts
from deinplace.transforms.editing.edits import Change


class Successor(NamedTuple):
    parameters: str
    """The old ones, with their defaults."""
    call: str
    """What follows `torch.`, with those parameters in braces. `{B}` was taken for a column if it was a vector."""
    lost_result: bool = False
    """The old call gave a second result, which the new one does not."""


_SOLVE = Successor("B A", "linalg.solve({A}, {B})", lost_result=True)
SUCCESSORS = {
    "gesv": _SOLVE,
    "solve": _SOLVE,
    "potrf": Successor("A upper=True", "linalg.cholesky({A}, upper={upper})"),
    "cholesky": Successor("A upper=False", "linalg.cholesky({A}, upper={upper})"),
    "potrs": Successor("B U upper=True", "cholesky_solve({B}, {U}, upper={upper})"),
    "potri": Successor("U upper=True", "cholesky_inverse({U}, upper={upper})"),
    "trtrs": Successor("B A upper=True", "linalg.solve_triangular({A}, {B}, upper={upper})", lost_result=True),
    "symeig": Successor("A eigenvectors=False upper=True", 'linalg.eigh({A}, UPLO="U" if {upper} else "L")'),
    "qr": Successor("A some=True", 'linalg.qr({A}, mode="reduced" if {some} else "complete")'),
    "btrifact": Successor("A", "linalg.lu_factor({A})"),
    "matrix_rank": Successor("A", "linalg.matrix_rank({A})"),
}
ADVICE = {
    "eig": "linalg.eig({A}), which gives complex numbers",
    "btrisolve": "linalg.lu_solve({LU}, {pivots}, {B})",
    "gels": "linalg.lstsq({A}, {B}), whose arguments are swapped",
    "lstsq": "linalg.lstsq({A}, {B}), whose arguments are swapped",
}
_SIMPLER = {
    '"U" if True else "L"': '"U"',
    ', UPLO="U" if False else "L"': "",
    ', mode="reduced" if True else "complete"': "",
    '"reduced" if False else "complete"': '"complete"',
}


def _propose(file: OldFile) -> Rulings:
    for call in file.each(ast.Call):
        name, dotted = callee_name(file, call), file.dotted(call.func)
        if name not in SUCCESSORS and name not in ADVICE:
            continue
        is_method = isinstance(call.func, ast.Attribute) and not dotted and file.facts[call.func.value].kind == "tensor"
        if not (is_method or dotted == f"torch.{name}") or tests_python(file, call):
            continue
        ruling = _replaced(file, call, SUCCESSORS[name], is_method) if name in SUCCESSORS else None
        advice = (ADVICE.get(name) or SUCCESSORS[name].call).replace("{", "").replace("}", "")
        yield ruling or file.report(call, "is gone", f"use torch.{advice}", raises=True)


def _replaced(file: OldFile, call: ast.Call, successor: Successor, is_method: bool) -> Ruling | None:
    whole = _first_result(file, call) if successor.lost_result else call
    if whole is None or is_spread(call):
        return None
    place = "value." if isinstance(whole, ast.Subscript) else ""
    declared = [parameter.partition("=") for parameter in successor.parameters.split()]
    given = [(call.func.value, "func.value")] if is_method and isinstance(call.func, ast.Attribute) else []
    given += [(node, f"args[{at}]") for at, node in enumerate(call.args)]
    passed = {name: pair for (name, _, _), pair in zip(declared, given, strict=False)}
    passed |= {str(keyword.arg): (keyword.value, f"kw[{keyword.arg}]") for keyword in call.keywords}
    texts = {name: default for name, _, default in declared if default}
    for name, (node, part) in passed.items():
        texts[name] = repr(node.value) if isinstance(node, ast.Constant) else f"{{{place}{part}}}"
    if len(given) > len(declared) or texts.keys() != {name for name, _, _ in declared}:
        return None
    if "B" in passed and file.facts[passed["B"][0]].rank in (None, 1) and file.era != "modern":
        texts["B"] = f"{file.torch}.column_stack([{texts['B']}])"
    template = f"{file.torch}.{successor.call.format_map(texts)}"
    for long, short in _SIMPLER.items():
        template = template.replace(long, short)
    if isinstance(whole, ast.Assign):
        return _without_second_target(file, call, whole, template)
    return file.rewrite(whole, template, "has its successor in `torch.linalg`", raises=True)


def _first_result(file: OldFile, call: ast.Call) -> ast.Subscript | ast.Assign | None:
    """Returns what takes the first of a call's two results, if nothing reads the second."""
    match parent := file.parents[call]:
        case ast.Subscript(slice=ast.Constant(value=0)):
            return parent
        case ast.Assign(targets=[ast.Tuple([_, ast.Name(id=second)])]):
            names = (node for node in ast.walk(file.scope_of(call)) if isinstance(node, ast.Name) and node.id == second)
            return None if any(isinstance(node.ctx, ast.Load) for node in names) else parent
    return None


def _without_second_target(file: OldFile, call: ast.Call, assignment: ast.Assign, template: str) -> Ruling:
    targets = assignment.targets[0]
    assert isinstance(targets, ast.Tuple)
    changes = (
        Change(file.code.span(targets), Template(file.text(targets.elts[0]))),
        Change(file.code.span(call), Template(with_parts(template))),
    )
    return file.change(call, "has its successor in `torch.linalg`", *changes, raises=True)


RULE = legacy_rule(
    "legacy-solvers",
    _propose,
    "An old solver becomes that of `torch.linalg`",
    "PyTorch 1.2 removed `gesv`, `potrf` and their kin, 1.13 `solve`, `eig` and `lstsq`, and 2.0 `symeig`. `qr` and "
    "`cholesky` are the last to go. A call is listed if it uses a result that has no successor.",
    "x = torch.gesv(torch.ones(2, 1), torch.eye(2))[0]",
    *("gesv(torch.ones(2, 1), torch.eye(2))[0]", "linalg.solve(torch.eye(2), torch.ones(2, 1))"),
)
