"""Every rule, in-place and legacy."""

from __future__ import annotations

from functools import cache

from deinplace.records import Rule


@cache
def all_rules() -> dict[str, Rule]:
    from deinplace.transforms import catalog
    from deinplace.transforms.legacy import catalog as legacy_catalog

    return {**catalog.RULES, **legacy_catalog.RULES}
