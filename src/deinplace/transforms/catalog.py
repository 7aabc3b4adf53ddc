"""The in-place rules, in the order in which they may claim a write."""

from __future__ import annotations

from deinplace.records import Rule
from deinplace.transforms import augmented, buffers, cures, flags, leaves, matrices, methods, out_argument, stores

MODULES = (flags, leaves, matrices, buffers, stores, augmented, out_argument, methods, cures)
RULES: dict[str, Rule] = {module.RULE.name: module.RULE for module in MODULES}
