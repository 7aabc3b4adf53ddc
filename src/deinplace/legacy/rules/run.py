"""Describes the finding for an error that the command of `--run` still ends in."""

from __future__ import annotations

from deinplace.legacy.entries import legacy_rule

RULE = legacy_rule(
    "legacy-run",
    lambda _: (),
    "The migrated program fails, and no rule applies",
    "With `--run`, each error is matched to a rule and cured, until the command succeeds. This finding names the "
    "line of the error that is left, which is often one of a package or of a data file.",
    "import os\n\nfirst = os.listdir('no such folder')",
    *("'no such folder'", "'.'"),
)
