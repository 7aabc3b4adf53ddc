"""Adapts the uses of torchvision that have changed."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.channels import with_one_channel
from deinplace.legacy.patterns.nodes import argument, makers
from deinplace.legacy.rulings import Rulings

_GREY = ("MNIST", "FashionMNIST", "EMNIST")


def _propose(file: OldFile) -> Rulings:
    calls = [(call, file.dotted(call.func)) for call in file.each(ast.Call)]
    for call, dotted in calls:
        if dotted == "torchvision.transforms.Scale" and _is_oblong(call):
            reason = "up to torchvision 0.1.9 it took (width, height); `Resize` takes (height, width)"
            yield file.report(call.args[0], "may be in either order", reason)
        is_grey = dotted.startswith("torchvision.datasets.") and dotted.rpartition(".")[2] in _GREY
        if is_grey and (transform := argument(call, None, "transform")):
            for step in _steps(file, transform):
                yield from with_one_channel(file, step, is_only_for_grey=transform in file.ancestors(step))


def _is_oblong(call: ast.Call) -> bool:
    match call.args:
        case [ast.Tuple([first, second]) | ast.List([first, second]), *_]:
            return ast.unparse(first) != ast.unparse(second)
    return False


def _steps(file: OldFile, transform: ast.expr) -> list[ast.expr]:
    """Returns the steps of a `Compose`, if all that come before its last only make a tensor or change its size."""
    steps = []
    for maker in makers(file, transform):
        match maker:
            case ast.Call(args=[ast.List(elts=[*earlier, last])]):
                keeps_channels = all(
                    isinstance(step, ast.Call)
                    and file.dotted(step.func).endswith(("ToTensor", "Scale", "Resize", "Crop"))
                    for step in earlier
                )
                steps += makers(file, last) if keeps_channels else []
    return steps


RULE = legacy_rule(
    "legacy-vision",
    _propose,
    "`Normalize` of grey images gets one channel",
    "torchvision 0.2.1 and earlier ignored the values for channels that an image lacks. An oblong size of `Scale` is "
    "listed, since `Resize` may take it in the other order.",
    "def digits(root):\n    from torchvision import datasets, transforms\n\n"
    "    centre = transforms.Normalize((0.5, 0.5, 0.5), (2, 2, 2))\n"
    "    return datasets.MNIST(root, transform=transforms.Compose([transforms.ToTensor(), centre]))",
    *("(0.5, 0.5, 0.5), (2, 2, 2)", "(0.5,), (2,)"),
)
