"""A short, seeded run of the program generator. `python -m generated` makes a long one."""

from collections import Counter

import pytest
from generated.checking import check, shrink
from generated.programs import FUNCTION_DRIVER, HEADER, for_programs
from support.observing import difference

COUNT = 300


def test_unverified_fixes_change_nothing():
    compared = Counter()

    @for_programs(COUNT, seed=0)
    def holds(program):
        outcome = check(program)
        assert outcome.failure is None, shrink(program, outcome.failure.kind)
        compared.update({"programs", *outcome.rules} if outcome.rules and outcome.valid else ())
        compared["edited again"] += not outcome.settled

    holds()
    assert compared["edited again"] <= compared["programs"] / 20
    # Editing nothing would pass too.
    assert compared["programs"] > COUNT / 3
    assert {"augmented-assignment", "indexed-store", "inplace-flag", "underscore-call"} <= compared.keys()


@pytest.mark.parametrize(
    ("original", "edited", "kind"),
    [
        ("h = x * 2; g = h; h += y; return g", "h = x * 2; g = h; h = h + y; return g", "value"),
        ("x += y; return 0", "x = x + y; return 0", "value"),
        ("h = x * 2; h += y.double(); return h", "h = x * 2; h = h + y.double(); return h", "dtype"),
        ("h = x * 2; h += w; return h", "h = x * 2; h.data += w; return h", "gradient"),
        ("h = x.exp(); h += w; return h", "h = x.exp(); h.data += w; return h", "gradient"),
        ("h = x * 2; h.zero_(); return h", "return torch.zeros_like(x)", "requires_grad"),
        ("h = x * 2; h.sin_(); h += 1; return h", "h = x * 2; g = h.sin(); h += 1; return g + 1", "raises in backward"),
        ("torch.empty(3).normal_(); return x", "return x", "value"),
        ("h = x.exp(); h += w; return h", "return x.exp() + w", None),
    ],
)
def test_the_comparison_tells_wrong_edits_from_right_ones(original, edited, kind):
    versions = (f"{HEADER}def run(x, y, w, flag, n):\n    {body}\n" for body in (original, edited))
    found = difference(*versions, FUNCTION_DRIVER)
    assert (found and found.kind) == kind
