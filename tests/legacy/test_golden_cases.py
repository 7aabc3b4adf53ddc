"""Each legacy rule's cases in `golden/<rule>/`: migrated, executed with checks, and matched as text.

A case `NAME.py` is old code. The tool does not see these parts of it:

- `# from: 0.4`, at the top, gives the version of PyTorch. The default is 0.3.
- `# listed: RULE: TEXT`, at the top, once for each entry of the to-do list, whose reason must hold TEXT.
- `# checks:` and all after it, which is executed among the names of the migrated code.

`NAME.after.py` is what the code must become. Without one, it must stay as it is.
`UPDATE_GOLDEN=1 pytest tests/legacy/test_golden_cases.py` rewrites the after-files that the checks confirm.
"""

import os
import re
from pathlib import Path

import pytest
from legacy.migrating import migrate_files

from deinplace.legacy.catalog import RULES

GOLDEN = Path(__file__).parents[1] / "golden"
CASES = sorted(path for path in GOLDEN.glob("legacy-*/*.py") if not path.name.endswith(".after.py"))
DIRECTIVE = re.compile(r"^# (from|listed): (.*)\n", re.MULTILINE)


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_case(path):
    text, _, checks = path.read_text().partition("# checks:\n")
    directives, before = DIRECTIVE.findall(text), DIRECTIVE.sub("", text).rstrip() + "\n"
    result = migrate_files({"main.py": before}, dict(directives).get("from", "0.3"))

    listed = [value.split(": ", 1) for key, value in directives if key == "listed"]
    assert [proposal.rule for proposal in result.to_do] == [rule for rule, _ in listed]
    assert all(words in proposal.reasons[0].name for proposal, (_, words) in zip(result.to_do, listed, strict=True))

    assert checks or result.text == before, "a case that is rewritten needs checks"
    if checks:
        result.run(checks)
    expected = path.with_suffix(".after.py")
    if os.environ.get("UPDATE_GOLDEN") and result.text != before:
        expected.write_text(result.text)
    assert result.text == (expected.read_text() if expected.exists() else before)


def test_every_rule_has_cases():
    assert {path.parent.name for path in CASES} == set(RULES) - {"legacy-run"}  # it takes a run
