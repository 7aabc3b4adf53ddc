"""Each rule's cases in `golden/<rule>/`, executed and matched as text.

A case `NAME.py` ends with `drive(make)`, which the tool does not see. `NAME.after.py` is what the code must become.
A case that begins with `# stays: TEXT` must be left alone, for a reason that holds TEXT; with no text, it must get
no finding. `UPDATE_GOLDEN=1 pytest tests/test_golden.py` rewrites the after-files that execution confirms.
"""

import os
from pathlib import Path

import pytest
import torch
from support.observing import difference, observe
from support.planning import propose

from deinplace.pipeline.decision import Policy, decide
from deinplace.records import Verdict
from deinplace.transforms.catalog import RULES

GOLDEN = Path(__file__).parent / "golden"
CASES = sorted(path for path in GOLDEN.glob("*/*.py") if not path.name.endswith(".after.py"))
STAYS = "# stays:"
SEEDS = (0, 1)
# Any rule's write may be cured in this way, and its finding keeps that rule's name.
FALLBACK_RULE = "saved-tensor"
TAKES_TWO_RUNS = {GOLDEN / "out-argument" / "row.py"}
EXAMPLE_CALLS = {
    "augmented-assignment": "sharpen(make(3, 4))",
    "indexed-store": "moments(make(3, 2))",
    "inplace-flag": "(net := head()), net(make(3, 4))",
    "leaf-write": "(net := Gate()), net(make(3, 4))",
    "loop-buffer": "decay(make(4, 3), make(3))",
    "matrix-entries": "rotation(make(3))",
    "out-argument": "product(make(3), make(3))",
    "saved-tensor": "(net := Scorer()), net(torch.tensor([0, 2]))",
    "underscore-call": "attend(make(3, 4), make.data(3, 4))",
}


def read_case(path):
    source, definition, rest = path.read_text().partition("def drive(")
    return source.rstrip() + "\n", f"import torch\n{definition}{rest}"


def first_difference(before, after, driver, **options):
    return next(filter(None, (difference(before, after, driver, seed, **options) for seed in SEEDS)), None)


def fix(source, driver):
    """`fix`, with the case's own driver in the place of the verifier."""
    code, proposals = propose(source)
    agreement = "repaired" if observe(source, driver, SEEDS[0]).error else "equal"

    def check(edits, find_cures):
        verdicts, accepted = [], []
        for edit in edits:
            found = first_difference(source, code.edited([*accepted, edit]), driver)
            assert not (found and edit.static == "safe"), found
            accepted += [] if found else [edit]
            verdicts.append(Verdict("different" if found else agreement, ""))
        return verdicts

    decisions = decide(proposals, Policy(), check)
    return code.edited(decision.edit for decision in decisions if decision.edit), decisions


def confirmed_fix(rule, before, driver):
    after, decisions = fix(before, driver)
    rules = {decision.proposal.rule for decision in decisions if decision.edit}
    assert rules if rule == FALLBACK_RULE else rule in rules
    assert first_difference(before, after, driver, must_cure=True) is None
    assert fix(after, driver)[0] == after
    return after


def cases(*, staying):
    chosen = [path for path in CASES if path.read_text().startswith(STAYS) == staying]
    unsettled = pytest.mark.xfail(reason="a second run edits the cure", strict=True)
    chosen = [pytest.param(path, marks=[unsettled] * (path in TAKES_TWO_RUNS)) for path in chosen]
    return pytest.mark.parametrize("path", chosen, ids=lambda path: f"{path.parent.name}/{path.stem}")


@cases(staying=False)
def test_rewrite(path):
    after, expected = confirmed_fix(path.parent.name, *read_case(path)), path.with_suffix(".after.py")
    if os.environ.get("UPDATE_GOLDEN"):
        expected.write_text(after)
    assert after == expected.read_text()


@cases(staying=True)
def test_stays(path):
    before, driver = read_case(path)
    reason = before.partition("\n")[0].removeprefix(STAYS).strip()
    after, decisions = fix(before, driver)
    assert first_difference(before, after, driver) is None  # raises if the case does not run
    assert after == before
    assert bool(decisions) == bool(reason)
    assert all(reason in decision.proposal.reason for decision in decisions), decisions


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_example_in_the_reference(rule):
    driver = f"import torch\ndef drive(make):\n    return {EXAMPLE_CALLS[rule.name]}"
    assert confirmed_fix(rule.name, rule.before, driver) == rule.after


def test_a_buffer_under_vmap_gives_what_a_loop_gave():
    before, looping = read_case(GOLDEN / "loop-buffer" / "vmap.py")
    batching = "def drive(make):\n    return batched(make(4, 2))"
    assert "vmap" in str(observe(before, batching, 0).error)
    after = fix(before, looping)[0]
    torch.testing.assert_close(
        observe(after, batching, 0).values["result"], observe(before, looping, 0).values["result"]
    )


def test_every_rule_has_cases():
    assert {path.parent.name for path in CASES} == set(RULES)
