import pytest
from legacy.migrating import migrate


@pytest.mark.parametrize(
    "use",
    [
        "x.masked_fill(m, 0)[0] == 0",
        "x.masked_fill(1 - m, 0)[1] == 0",
        "x.masked_fill(~m, 0)[1] == 0",
        "torch.masked_select(x, m).numel() == 1",
        "x.clone().masked_scatter_(m, x * 3)[0] == 3",
    ],
)
@pytest.mark.parametrize("dtype", ["uint8", "bool"])
def test_a_mask_of_unknown_dtype_works_as_either(use, dtype):
    migrate(f"def f(x, m):\n    return {use}").run(
        f"assert f(torch.ones(2), torch.tensor([1, 0], dtype=torch.{dtype}))"
    )


def test_masks_are_followed_through_attributes_and_files():
    migrate(
        """
        from helpers import future, padding

        class Attention(nn.Module):
            def __init__(self):
                super(Attention, self).__init__()
                self.register_buffer("future", future(2))
                self.mask = None

            def apply_mask(self, tokens):
                self.mask = padding(tokens)

            def forward(self, scores):
                scores = scores.clone()
                scores[self.future] = 0
                hidden = 1 - self.mask
                return scores, hidden.float(), (~self.future).float(), torch.gt(self.mask + self.future, 0)
        """,
        helpers="""
        def future(n):
            return torch.triu(torch.ones(n, n), 1).byte()

        def padding(tokens):
            return tokens.data.eq(0)
        """,
    ).run("""
        layer = Attention()
        layer.apply_mask(torch.tensor([0, 1]))
        scores, hidden, past, either = layer(torch.ones(2, 2))
        assert scores.tolist() == past.tolist() == [[1, 0], [1, 1]] and hidden.tolist() == [0, 1]
        assert either.tolist() == [[True, True], [True, False]]
    """)


def test_comparisons_count():
    migrate("""
        def votes(a, b, c):
            count = a.gt(0)
            for other in (b, c):
                count += other.gt(0)
            return count, (a.gt(0) + b.gt(0) + c.gt(0)) >= 2, (a.data > 0) + (b.data > 0) == 2
    """).run("""
        results = votes(torch.tensor([1, 1]), torch.tensor([1, 0]), torch.tensor([1, 0]))
        assert [part.tolist() for part in results] == [[3, 1], [True, False], [True, False]]
    """)


@pytest.mark.parametrize(
    "expression",
    ["1 - x", "1 - x.sigmoid()", "1 - x.gt(0).float()", "x[x > 0]", "x[x.long()]", "x.gt(0).sum(0)", "x.float() / 2"],
)
def test_what_means_the_same_today_stays(expression):
    assert not migrate(f"def f(x):\n    return {expression}").rewritten


def test_a_difference_of_masks_is_listed():
    assert migrate("def f(x):\n    return x.gt(0) - x.gt(1)").listed == {"legacy-mask-arithmetic"}


def test_integer_division_truncates_toward_zero():
    migrate("""
        def halves(x, stride):
            offsets = x.long() - 3
            steps = offsets.clone()
            alias = steps
            steps /= 2
            return offsets / 2, offsets.div(2), torch.div(offsets, stride), alias, (offsets + 0) / stride + 0
    """).run("assert [half.tolist() for half in halves(torch.tensor([0.0, 6.0]), 2)] == [[-1, 1]] * 5")


def test_a_quotient_that_indexes_was_whole():
    migrate("def rows(x, flat, n):\n    return x.index_select(0, flat.view(-1) / n)").run(
        "assert rows(torch.arange(3), torch.tensor([5]), 2).tolist() == [2]"
    )


def test_counts_of_plain_tensors_divided_as_python_numbers():
    migrate("def accuracy(a, b):\n    return a.data.eq(b.data).sum() / a.size(0)").run(
        "assert accuracy(torch.tensor([1, 2]), torch.tensor([1, 3])) == 0.5"
    )


@pytest.mark.parametrize("expression", ["x.long() * 0.5", "x.long() / 2.0", "lengths / 2, lengths.size(0)"])
def test_doubtful_arithmetic_is_listed_and_left(expression):
    result = migrate(f"def f(x, lengths):\n    return {expression}")
    assert result.listed == {"legacy-integer-division"} and not result.rewritten


def test_python_2_quotients_become_whole_only_where_an_int_must_go():
    result = migrate("""
        def block(width):
            return nn.Conv1d(width, width, 3)

        def build(width, items):
            half = width / 2
            pad = (half - 1) / 2
            rate = len(items) / len(items[:2])
            return block(half), F.pad(torch.ones(1), (pad, 0)), items[len(items) / 2], rate, width / 4, int(-width / 2)
    """)
    result.run("""
        conv, padded, *rest = build(7, [1, 2, 3])
        assert conv.in_channels == 3 and len(padded) == 2 and rest == [2, 1.5, 1.75, -3]
    """)
    assert [proposal.line for proposal in result.to_do] == [13]


def test_ranges_were_floats():
    migrate("""
        def ranges(n):
            powers = 10 ** torch.arange(19, 21)
            return torch.arange(0, n) / n, powers, torch.range(n, 1, -1), torch.range(0, n - 1).long()
    """).run("""
        ramp, powers, down, up = ranges(2)
        assert ramp.tolist() == [0, 0.5] and powers[1] > 9e19 and down.tolist() == [2, 1] and up.tolist() == [0, 1]
    """)


def test_in_0_4_the_use_settles_a_range():
    result = migrate("def f(x):\n    return torch.arange(4).mean(), x[torch.arange(2)], torch.arange(3)", "0.4")
    result.run("assert f(torch.ones(3))[0] == 1.5")
    assert len(result.to_do) == 1 and result.text.count("float32") == 1


def test_added_comparisons_of_unknown_operands_are_judged_by_their_use():
    result = migrate("""
        def overlap(a, b):
            both = (a > 0) + (b > 0)
            return both.eq(2), (a.flat > 0) + (b.flat > 0)
    """)
    assert "both = (a > 0).byte() + (b > 0)" in result.text and result.listed == {"legacy-mask-arithmetic"}


@pytest.mark.parametrize("count", ["a.eq(b).sum()", "a.data.long()[0]", "(a.data.long()[0] + 0)"])
def test_a_count_that_may_have_been_a_python_number_is_not_truncated(count):
    result = migrate(f"def share(a, b):\n    return {count} / 2")
    result.run("assert share(torch.tensor([1, 2]), torch.tensor([1, 3])) == 0.5")
    assert "legacy-integer-division" in result.listed
