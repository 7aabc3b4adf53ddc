from pathlib import Path

import pytest

from deinplace.pipeline.decision import Policy, decide
from deinplace.records.verdicts import DoubtKind, Verdict
from deinplace.transforms.editing.edits import Edit, Proposal

PATH = Path("/model.py")
PLAIN, UNSAFE_FIXES, MINIMAL = Policy(), Policy(unsafe_fixes=True), Policy(minimal=True)


def edit(name, static="safe", **options):
    return Edit(PATH, (name,), static, **options)


def site(*candidates, likely_error=False):
    return Proposal("rule", PATH, 1, 1, "message", likely_error, candidates)


def always(run, cures=False):
    return lambda edits, find_cures: [Verdict(run, "", cures and find_cures) for _ in edits]


@pytest.mark.parametrize("policy", [PLAIN, UNSAFE_FIXES])
@pytest.mark.parametrize("run", ["equal", "repaired", "not-run", "different", None])
@pytest.mark.parametrize("static", ["safe", "unknown", "unsafe"])
def test_the_table(static, run, policy):
    written = {
        "safe": {"equal", "repaired", "not-run", None},
        "unknown": {"equal", "repaired", *(["not-run", None] if policy.unsafe_fixes else [])},
        "unsafe": set(),
    }
    (decision,) = decide([site(edit("a", static))], policy, run and always(run))
    assert (decision.edit is not None) == (run in written[static])


@pytest.mark.parametrize(
    ("doubts", "tested", "written"),
    [
        ({DoubtKind.HOLDER}, {DoubtKind.HOLDER, DoubtKind.FORM}, True),
        ({DoubtKind.HOLDER, DoubtKind.FORM}, {DoubtKind.FORM}, False),
        ({DoubtKind.UNTESTABLE}, set(DoubtKind), False),
    ],
)
def test_a_run_clears_only_the_doubts_that_it_tested(doubts, tested, written):
    proposals = [site(edit("a", "unknown", doubt_kinds=frozenset(doubts)))]
    (decision,) = decide(proposals, PLAIN, lambda *_: [Verdict("equal", "", tested=frozenset(tested))])
    assert (decision.edit is not None) == written


def test_the_set_is_verified_again_after_a_refusal():
    bad, fallback, leaning = edit("bad"), edit("fallback"), edit("leaning")
    sets = []

    def check(edits, find_cures):
        sets.append(list(edits))
        # `leaning` is only right beside `bad`.
        return [
            Verdict("equal" if each is fallback or (each is leaning and bad in edits) else "different", "")
            for each in edits
        ]

    decisions = decide([site(bad, fallback), site(leaning)], PLAIN, check)
    assert [decision.edit for decision in decisions] == [fallback, None]
    assert sets == [[bad, leaning], [fallback, leaning]]


@pytest.mark.parametrize("check", [always("not-run"), None])
def test_without_a_run_the_first_safe_candidate_is_taken(check):
    safe = edit("c")
    assert decide([site(edit("a", "unknown"), edit("b", "unknown"), safe)], PLAIN, check)[0].edit is safe


@pytest.mark.parametrize(("candidate", "policy"), [(edit("a", only_to_cure=True), PLAIN), (edit("a"), MINIMAL)])
@pytest.mark.parametrize(
    ("expected_error", "check", "written"),
    [
        (False, always("repaired", cures=True), True),
        (True, always("not-run"), True),
        (True, None, True),
        (True, always("equal"), False),
        (False, always("not-run"), False),
        (False, None, False),
    ],
)
def test_a_cure_needs_an_error(candidate, policy, expected_error, check, written):
    (decision,) = decide([site(candidate, likely_error=expected_error)], policy, check)
    assert (decision.edit is not None) == decision.likely_error == written


def test_minimal_keeps_only_the_edit_that_cures():
    cure = edit("cure")
    decisions = decide(
        [site(cure), site(edit("bystander"))],
        MINIMAL,
        lambda edits, _: [Verdict("repaired", "", each is cure) for each in edits],
    )
    assert [decision.edit for decision in decisions] == [cure, None]


def test_a_fault_that_was_seen_is_cured_even_if_the_verifier_misses_it():
    policy = Policy(minimal=True, failing_lines={1})
    assert decide([site(edit("a"), likely_error=True)], policy, always("equal"))[0].edit
