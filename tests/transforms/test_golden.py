"""Each rule's cases in `golden/<rule>/`, put through `fix` and its verifier, executed, and matched as text.

A case `NAME.py` ends with `drive(make)`, which the tool does not see. `NAME.after.py` is what the code must become.
A case that begins with `# stays: TEXT` must be left alone, for a reason that holds TEXT; with no text, it must get
no finding. `example.py` is the rule's example in the reference.
`UPDATE_GOLDEN=1 pytest tests/transforms/test_golden.py` rewrites the after-files that execution confirms.
"""

import os
import pkgutil
from pathlib import Path

import pytest
import torch
from support import fixing
from support.observing import difference, observe

from deinplace.transforms import rules
from deinplace.transforms.catalog import RULES

GOLDEN = Path(__file__).parents[1] / "golden"
CASES = sorted(
    path
    for path in GOLDEN.glob("*/*.py")
    if not path.name.endswith(".after.py") and not path.parent.name.startswith("legacy-")
)
STAYS = "# stays:"
SEEDS = (0, 1)
# Any rule's write may be cured in this way, and its finding keeps that rule's name.
FALLBACK_RULE = "saved-tensor"


@pytest.fixture(scope="module", autouse=True)
def verifier():
    with fixing.shared_verifier():
        yield


def read_case(path):
    source, definition, rest = path.read_text().partition("def drive(")
    return source.rstrip() + "\n", f"import torch\n{definition}{rest}"


def first_difference(before, after, driver, **options):
    return next(filter(None, (difference(before, after, driver, seed, **options) for seed in SEEDS)), None)


def fix(source):
    files, findings = fixing.fix({"model.py": source}, verify=True)
    assert not [finding for finding in findings if finding.static == "safe" and finding.run == "different"]
    return files["model.py"], findings


def confirmed_fix(rule, before, driver):
    after, findings = fix(before)
    fixing_rules = {finding.rule for finding in findings if finding.fixed}
    assert fixing_rules if rule == FALLBACK_RULE else rule in fixing_rules
    assert first_difference(before, after, driver, must_cure=True) is None
    assert fix(after)[0] == after
    return after


def cases(*, staying):
    chosen = [path for path in CASES if path.read_text().startswith(STAYS) == staying]
    return pytest.mark.parametrize("path", chosen, ids=lambda path: f"{path.parent.name}/{path.stem}")


@cases(staying=False)
def test_rewrite(path):
    after, expected = confirmed_fix(path.parent.name, *read_case(path)), path.with_suffix(".after.py")
    if os.environ.get("UPDATE_GOLDEN"):
        expected.write_text(after)
    assert after == expected.read_text()


@pytest.mark.gpu
@cases(staying=False)
def test_no_rewrite_differs_on_a_gpu(path):
    """The verifier uses the GPU where there is one, and a difference on it would change the result."""
    after, findings = fix(read_case(path)[0])
    assert after == path.with_suffix(".after.py").read_text()
    assert all("on cuda" in finding.evidence for finding in findings if finding.fixed and finding.run != "not-run")


@cases(staying=True)
def test_stays(path):
    before, driver = read_case(path)
    reason = before.partition("\n")[0].removeprefix(STAYS).strip()
    after, findings = fix(before)
    assert first_difference(before, after, driver) is None  # raises if the case does not run
    assert after == before
    assert bool(findings) == bool(reason)
    assert all(reason in finding.reason for finding in findings), findings


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_the_example_in_the_reference_is_a_case(rule):
    path = GOLDEN / rule.name / "example.py"
    assert read_case(path)[0] == rule.before
    assert path.with_suffix(".after.py").read_text() == rule.after


def test_a_buffer_under_vmap_gives_what_a_loop_gave():
    before, looping = read_case(GOLDEN / "loop-buffer" / "vmap.py")
    batching = "def drive(make):\n    return batched(make(4, 2))"
    assert "vmap" in str(observe(before, batching, 0).error)
    after = fix(before)[0]
    torch.testing.assert_close(
        observe(after, batching, 0).values["result"], observe(before, looping, 0).values["result"]
    )


def test_every_rule_is_listed_and_has_a_file_and_a_folder_of_its_name():
    files = {file.name.replace("_", "-") for file in pkgutil.iter_modules(rules.__path__)}
    assert {path.parent.name for path in CASES} == {rule.name for rule in RULES} == files
