"""Edits whose numbers agree, judged by what becomes of the memory and by the form of the new tensor."""

import pytest

from deinplace.records.verdicts import DoubtKind

BOTH = {DoubtKind.HOLDER, DoubtKind.FORM}
PRELUDE = "import contextvars, copy\nKEPT = contextvars.ContextVar('kept')\n"


def function(*lines):
    """Returns a function that takes no complex numbers, which would refute any scatter."""
    return PRELUDE + "def f(x):\n" + "".join(f"    {line}\n" for line in ("h = x.sin().clamp(min=-9)", *lines))


# No spelling changes a number.
SPELLINGS = {
    "operator": ("h += 0", "h = h + 0"),
    "method": ("h.clamp_(-9, 9)", "h = h.clamp(-9, 9)"),
    "another method": ("h.clamp_(-9, 9)", "h = torch.where(h < 9, h, 9)"),
    "flag": ("h = nn.Hardtanh(-9, 9, inplace=True)(h)", "h = nn.Hardtanh(-9, 9, inplace=False)(h)"),
    "store": ("h[0] = x[0].sin()", "h = h.select_scatter(x[0].sin(), 0, 0)"),
    "updating store": ("h[0] *= 1", "h = h.select_scatter(h[0] * 1, 0, 0)"),
    "two statements": ("h[0] *= 1", "new = h[0] * 1; h = h.select_scatter(new, 0, 0)"),
    "write to a copy": ("h.mul_(1)", "h = h.clone(); h.mul_(1)"),
}


@pytest.mark.parametrize(("old", "new"), SPELLINGS.values(), ids=SPELLINGS)
def test_a_later_read_refuses_an_edit_however_it_is_spelled(bench, old, new):
    verdict = bench.verdict(function("row = h[0]", old, "return h + row"), old, new)
    assert verdict.run == "different"
    assert "is read afterwards" in verdict.detail


@pytest.mark.parametrize(("old", "new"), SPELLINGS.values(), ids=SPELLINGS)
def test_dead_memory_clears_the_doubts(bench, old, new):
    verdict = bench.verdict(function("row = h[0] * 2", old, "return h + row"), old, new)
    assert (verdict.run, verdict.tested) == ("equal", BOTH)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("KEPT.set(h)", "return h"),
        ("KEPT.set(h[1:])", "return h"),
        ("KEPT.set(h.detach().numpy())", "return h"),
        ("f.last = (lambda kept: lambda: kept)(h)", "return h"),
        ("other = h", "return [h] * 600 + [other]"),
        ("other = h", "yield from [h] * 20 + [other]"),
        ("other = h", "return h * len(other.tolist())"),
        ("other = h", "return h * bool(other.data_ptr())"),
        ("array = h.detach().numpy()", "return h + float(array.sum())"),
    ],
)
def test_every_kind_of_holder_is_seen(bench, before, after):
    assert bench.verdict(function(before, "h *= 1", after), "h *= 1", "h = h * 1").run == "different"


@pytest.mark.parametrize(
    ("lines", "old", "new"),
    [
        (["a, b = h[:, :2], h[:, 2:]", "a += 1", "return a * 2, b"], "a += 1", "a = a + 1"),
        (["skip = h.clone()", "h += 1", "return h + skip"], "h += 1", "h = h + 1"),
        (["old = h", "h += 1", "return h + torch.ones_like(old) * len(old)"], "h += 1", "h = h + 1"),
        (["old = h", "h += 1", "return old"], "h += 1", "h.copy_(h + 1)"),
        (["old = copy.deepcopy(h.data)", "h += 1", "return h + old"], "h += 1", "h = h + 1"),
        (["g = h.clone()", "g += 1", "return g + h"], "h.clone()\n    g += 1", "h + 1"),
        (["return h.relu_() * 2 + h.relu()"], "h.relu_()", "h.relu()"),
        (["a, b = h * 0, h * 0", "a[0] = 1", "return a + b"], "a[0] = 1", "a = a.select_scatter(x[0] ** 0, 0, 0)"),
        (["p = torch.ones(x.shape, requires_grad=True)", "p *= h", "return p"], "p *= h", "p = p * h"),
        (["h = h[:1].t()", "h.masked_fill_(h > 0, 0)", "return h"], "h.masked_fill_(", "h = h.masked_fill("),
        (["h += x.double()", "return h"], "h += x.double()", "h = (h + x.double()).to(h.dtype)"),
    ],
)
def test_right_edits_near_live_memory_pass(bench, lines, old, new):
    verdict = bench.verdict(function(*lines), old, new)
    assert verdict.run in ("equal", "repaired")
    assert DoubtKind.HOLDER in verdict.tested


def test_a_view_that_is_taken_between_two_edits_is_seen(bench):
    text = function("h += 1", "row = h[0]", "h[0] = x[0].sin() + 1", "return h + row")
    store = "h[0] = x[0].sin() + 1", "h = h.select_scatter(x[0].sin() + 1, 0, 0)"
    assert [verdict.run for verdict in bench.verdicts(text, ("h += 1", "h = h + 1"), store)] == ["equal", "different"]


BUFFER = """
def f(x):
    out = torch.zeros(x.shape)
    for t in range(len(x)):
        out[t] = x[t].sin()
    return out{}
"""
LOOP = "out = torch.zeros(x.shape)\n    for t in range(len(x)):\n        out[t] = x[t].sin()"
LIST = "rows = []\n    for t in range(len(x)):\n        rows.append(x[t].sin(){})\n    out = torch.stack(rows)"


def test_a_list_may_take_the_place_of_a_buffer_with_the_same_form(bench):
    verdict = bench.verdict(BUFFER.format(""), LOOP, LIST.format(""))
    assert (verdict.run, verdict.tested) == ("equal", BOTH)
    assert "dtype float64" in bench.verdict(BUFFER.format(".float()"), LOOP, LIST.format(".double()")).detail


@pytest.mark.parametrize(
    ("lines", "old", "new", "change"),
    [
        (["h += x.double()", "return h.float()"], "h += x.double()", "h = h + x.double()", "dtype float64"),
        (["return h.add_(x.double()).sum().float()"], "add_", "add", "dtype float64"),
        (["with torch.no_grad():", "    h += 1", "return h.data"], "h += 1", "h = h + 1", "requires_grad False"),
        (["h = h.t()", "h.masked_fill_(h > 0, 0)", "return h.sum()"], "h.masked_fill_", "h = h.masked_fill", "strides"),
    ],
)
def test_another_form_is_refused_although_no_result_shows_it(bench, lines, old, new, change):
    verdict = bench.verdict(function(*lines), old, new)
    assert verdict.run == "different"
    assert change in verdict.detail


@pytest.mark.parametrize(
    "lines",
    [
        ["h = len(x)", "h += 1", "return x * h"],
        ["array = x.detach().numpy() * 2", "h = torch.from_numpy(array)", "h += 1", "return h"],
    ],
)
def test_a_run_that_could_not_follow_the_memory_clears_no_doubt(bench, lines):
    verdict = bench.verdict(function(*lines), "h += 1", "h = h + 1")
    assert (verdict.run, verdict.tested) == ("equal", set())


@pytest.mark.parametrize("new", ["h = h.clamp(-9, 9)", "pass"])
def test_anothers_edit_that_leaves_live_memory_is_undecided(bench, new):
    text = function("row = h[0]", "h.clamp_(-9, 9)", "return h + row")
    assert [each.run for each in bench.compare(text, ("h.clamp_(-9, 9)", new))] == ["not-run"]
