"""Gives renamed functions, attributes and keywords of torch and its companions their new names."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.family import OLD_ERAS
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.names import callee_name, may_be_outside, project_defines, tests_python
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.signs import INITIALISERS
from deinplace.records.places import Span
from deinplace.syntax.code import Positioned
from deinplace.transforms.cst.import_as import ImportAs
from deinplace.transforms.cst.template import Template
from deinplace.transforms.editing.changes import renamed, replaced
from deinplace.transforms.editing.edits import Change

RENAMED = {
    **{f"torch.nn.init.{name}": f"{name}_" for name in INITIALISERS},
    "torch._TensorBase": "Tensor",
    "torch.nn.NLLLoss2d": "NLLLoss",
    "torch.nn.modules.loss.NLLLoss2d": "NLLLoss",
    "torch.nn.functional.upsample": "interpolate",
    "torch.nn.utils.clip_grad_norm": "clip_grad_norm_",
    "torch.nn.utils.clip_grad.clip_grad_norm": "clip_grad_norm_",
    "torchvision.transforms.Scale": "Resize",
    "torchvision.transforms.RandomSizedCrop": "RandomResizedCrop",
    "torchvision.transforms.functional.scale": "resize",
}
_RENAMED_ATTRIBUTES = {
    "saved_variables": "saved_tensors",
    "masked_copy": "masked_scatter",
    "masked_copy_": "masked_scatter_",
}
_RENAMED_KEYWORDS = {
    ("backward", "retain_variables"): "retain_graph",
    ("backward", "grad_variables"): "grad_tensors",
    ("cuda", "device_id"): "device",
    ("normal", "means"): "mean",
}
_RENAMED_IN_PACKAGES = {
    ("torchvision.utils.make_grid", "range"): "value_range",
    ("torchvision.utils.save_image", "range"): "value_range",
    ("torchvision.datasets.LSUN", "db_path"): "root",
    ("attr.attrib", "convert"): "converter",
    ("attr.ib", "convert"): "converter",
}


def _propose(file: OldFile) -> Rulings:
    for node in file.nodes:
        match node:
            case ast.Attribute(ctx=ast.Load()):
                yield from _attribute(file, node)
            case ast.Import() | ast.ImportFrom() if not tests_python(file, node):
                yield from _import(file, node)
            case ast.Call(keywords=[_, *_]):
                yield from _keywords(file, node)


def _attribute(file: OldFile, node: ast.Attribute) -> Rulings:
    dotted = file.dotted(node)
    if dotted in RENAMED and not tests_python(file, node):
        yield file.change(node, f"is now `{RENAMED[dotted]}`", renamed(file.code, node, RENAMED[dotted]))
    elif dotted == "torch.tensor._TensorBase":
        yield file.rewrite(node, "{value.value}.Tensor", "is now `Tensor`", raises=True)
    elif file.era not in OLD_ERAS or dotted:
        return
    elif (new := _RENAMED_ATTRIBUTES.get(node.attr, "")) and not project_defines(file, f"def {node.attr}("):
        yield file.change(node, f"is now `{new}`", renamed(file.code, node, new))


def _import(file: OldFile, node: ast.Import | ast.ImportFrom) -> Rulings:
    prefix = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
    for alias in node.names:
        if new := RENAMED.get(prefix + alias.name):
            yield file.change(alias, f"is now `{new}`", *_renamed_import(file, node, alias, new))


def _renamed_import(file: OldFile, statement: ast.stmt, alias: ast.alias, new: str) -> list[Change]:
    """Returns the changes of an import and its uses. If the old name must stay, it becomes an alias."""
    code, old = file.code, alias.name
    if alias.asname:
        return [_renamed_head(file, alias, old, new)]
    if {old, new} & file.bound or {old, "*"} & file.family.names_taken_from(code.path):
        whole = code.span(statement)
        return [
            Change(
                whole,
                ImportAs(new, old),
                keeps=(Span(whole.start, code.start(alias)), Span(code.end(alias), whole.end)),
            )
        ]
    uses = [replaced(code, name, new) for name in file.each(ast.Name) if name.id == old]
    return [_renamed_head(file, alias, old, new), *uses]


def _renamed_head(file: OldFile, node: Positioned, old: str, new: str) -> Change:
    """Returns the change of the name with which a node begins."""
    start = file.code.start(node)
    return Change(Span(start, start + len(old)), Template(new))


def _keywords(file: OldFile, call: ast.Call) -> Rulings:
    name, dotted = callee_name(file, call), file.dotted(call.func)
    for keyword in call.keywords:
        renames = _RENAMED_KEYWORDS if may_be_outside(file, call) else {}
        new = renames.get((name, keyword.arg or "")) or _RENAMED_IN_PACKAGES.get((dotted, keyword.arg or ""))
        if new and (name != "normal" or dotted):
            yield file.change(
                keyword, f"is now `{new}=`", _renamed_head(file, keyword, keyword.arg or "", new), raises=True
            )


RULE = legacy_rule(
    "legacy-rename",
    _propose,
    "A renamed function, attribute or keyword gets its new name",
    "PyTorch 0.4 gave the initialisers and `clip_grad_norm` an underscore and retired `NLLLoss2d`, "
    "`saved_variables` and `retain_variables`; 0.4.1 replaced `upsample` with `interpolate`. torchvision 0.2 "
    "renamed `Scale` and `RandomSizedCrop`.",
    "nn.init.constant(torch.zeros(2), 1)",
    *("constant", "constant_"),
)
