"""Cures the errors of torchvision's datasets and transforms."""

from __future__ import annotations

import ast

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.channels import with_one_channel
from deinplace.legacy.remedies.remedy import Remedy
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.witness import Witness
from deinplace.transforms.editing.changes import renamed

_DATASET_FIELDS = {"train_data": "data", "test_data": "data", "train_labels": "targets", "test_labels": "targets"}


def _dataset_field(file: OldFile, witness: Witness) -> Rulings:
    for node in witness.unfinished(ast.Attribute):
        if node.attr in _DATASET_FIELDS and witness.latest(node.value).kind.startswith("CIFAR"):
            new = _DATASET_FIELDS[node.attr]
            yield file.change(node, f"is now `{new}`", renamed(file.code, node, new), raises=True)


def _grey_images(file: OldFile, witness: Witness) -> Rulings:
    for call in file.each(ast.Call):
        if witness.every(call):
            yield from with_one_channel(file, call, is_only_for_grey=False)


REMEDIES = (
    Remedy("legacy-vision", "AttributeError", _dataset_field),
    Remedy("legacy-vision", r"output with shape \[1, \d+, \d+\] doesn't match the broadcast shape \[3,", _grey_images),
)
