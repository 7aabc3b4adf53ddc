"""Lists what torch has removed and what replaces it."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.family import OLD_ERAS
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.names import project_defines, tests_python
from deinplace.legacy.rulings import Rulings

REMOVED = {
    "torch.legacy": "port the model to `torch.nn`",
    "torch.utils.ffi": "port the extension to `torch.utils.cpp_extension`",
    "torch.utils.serialization.load_lua": "convert the file once under PyTorch 0.4, and save a `state_dict`",
    "torch.utils.trainer": "write the training loop out",
    "torch._thnn": "use `torch.nn.functional`",
    "torch.nn._functions": "use `torch.nn.functional`",
    "torch.nn.backends": "use `torch.nn.functional`",
    "torch._six": "use Python 3's own names",
    "torchvision.models.resnet.model_urls": "use the `url` of `torchvision.models.ResNet50_Weights.IMAGENET1K_V1`",
    **{f"scipy.misc.{name}": "use Pillow, which it called" for name in ("imread", "imsave", "imresize", "toimage")},
    "sklearn.cross_validation": "use `sklearn.model_selection`",
}


def _propose(file: OldFile) -> Rulings:
    for node in file.nodes:
        match node:
            case ast.Attribute(ctx=ast.Load()):
                yield from _attribute(file, node)
            case ast.Import() | ast.ImportFrom() if not tests_python(file, node):
                yield from _import(file, node)


def _attribute(file: OldFile, node: ast.Attribute) -> Rulings:
    dotted = file.dotted(node)
    if dotted in REMOVED:
        yield file.report(node, "is gone", REMOVED[dotted], raises=True)
    elif file.era not in OLD_ERAS or dotted:
        return
    elif node.attr == "_backend" and "torch" in file.code.text and not project_defines(file, "._backend ="):
        yield file.report(node, "is gone", "use `torch.nn.functional`", raises=True)


def _import(file: OldFile, node: ast.Import | ast.ImportFrom) -> Rulings:
    prefix = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
    gone = (name for alias in node.names for name in REMOVED if f"{prefix}{alias.name}.".startswith(f"{name}."))
    if name := next(gone, None):
        yield file.report(node, "is gone", REMOVED[name], raises=True)


RULE = legacy_rule(
    "legacy-removed",
    _propose,
    "Something with no mechanical successor is listed",
    "PyTorch 1.0 removed `torch.legacy`, `utils.ffi` and `load_lua`, and SciPy 1.3 the image functions of "
    "`scipy.misc`. The to-do list names what replaces each.",
    "import torch.legacy.nn as layers\n\nnet = layers.Linear(2, 2)",
    *("torch.legacy.nn", "torch.nn"),
)
