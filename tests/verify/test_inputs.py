"""Inputs are found with no help. Each program has the statement `y *= 2`, and a wrong rewrite of it must be caught."""

import pytest

PROGRAMS = {
    "length that follows from a later layer": """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.head = nn.Conv2d(3, 5, 3, stride=2, padding=1), nn.Linear(5 * 12 * 12, 2)
        def forward(self, image):
            y = self.head(self.conv(image).flatten(1))
            y *= 2
            return y
    """,
    "indices, a mask and a state tuple": """
    class Net(nn.Module):
        def __init__(self, words, width):
            super().__init__()
            self.embed, self.cell = nn.Embedding(words, width), nn.LSTMCell(width, width)
        def step(self, a, b, state):
            h, c = state
            y = self.cell(self.embed(a).masked_fill(b.unsqueeze(-1), 0).sum(1), (h, c))[0] + 0
            y *= 2
            return y
    """,
    "configuration object": """
    class Net(nn.Module):
        def __init__(self, config):
            super().__init__()
            assert config.hidden_size % config.num_heads == 0
            self.linear = nn.Linear(config.hidden_size, config.hidden_size)
            self.config = config
        def forward(self, x):
            y = self.linear(x) / self.config.temperature
            y *= 2
            return y
    """,
    "dictionary": """
    def f(batch):
        y = nn.functional.cross_entropy(batch["logits"], batch["labels"])
        y *= 2
        return y
    """,
    "list of tensors": """
    def f(parts):
        y = torch.cat(parts, 1)
        y *= 2
        return y
    """,
    "two options in a row": """
    class Net(nn.Module):
        def __init__(self, width, mode="plain", context_size=None):
            super().__init__()
            self.mode = mode
            self.extra = nn.Linear(context_size, width) if context_size else None
        def forward(self, x, context=None):
            y = x.sin()
            if self.mode == "rich" and context is not None:
                y = y + self.extra(context)
                y *= 2
            return y
    """,
    "width that is divided": """
    class Net(nn.Module):
        def __init__(self, channels, reduction=16):
            super().__init__()
            self.down = nn.Conv2d(channels, channels // reduction, 1)
        def forward(self, x):
            y = self.down(x)
            y *= 2
            return y
    """,
    "arguments that only a parent knows": """
    class Block(nn.Module):
        def __init__(self, plan):
            super().__init__()
            width = int(plan.split("x")[1])
            self.linear = nn.Linear(width, width)
        def forward(self, x):
            y = self.linear(x)
            y *= 2
            return y
    def large_model():
        return nn.Sequential(Block("2x12"), nn.Linear(12, 4000), nn.Linear(4000, 4000))
    """,
    "base class": """
    class Base(nn.Module):
        def forward(self, x):
            y = self.inner(x)
            y *= 2
            return y
    class Net(Base):
        def __init__(self):
            super().__init__()
            self.inner = nn.Linear(7, 3)
    """,
    "positive values": """
    def f(x):
        y = x.min().log() + x
        y *= 2
        return y
    """,
    "evaluation only": """
    class Net(nn.Module):
        def forward(self, x):
            y = x.sin()
            if not self.training:
                y *= 2
            return y
    """,
    "optimizer": """
    class Descent(torch.optim.Optimizer):
        def __init__(self, params, lr=0.1):
            super().__init__(params, {"lr": lr})
        @torch.no_grad()
        def step(self):
            for p in self.param_groups[0]["params"]:
                y = p.grad.sign()
                y *= 2
                p.sub_(y)
    """,
    "a flattened length behind strides, beside arguments that are read later": """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.down = nn.Sequential(*(nn.Conv1d(2, 2, 3, stride=2, padding=1) for _ in range(5)))
            self.head = nn.Linear(2 * 37, 3)
        def forward(self, wave, a, b, c, d, e):
            y = self.head(self.down(wave).flatten(1))
            y *= 2
            return y + (a * b * c * d * e).sum()
    """,
    "autograd function": """
    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 2
        @staticmethod
        def backward(ctx, grad):
            y = grad.clone()
            y *= 2
            return y
    """,
    "code written for CUDA": """
    def f(x):
        y = x.cuda() + torch.ones(1, device="cuda:0") + torch.cuda.FloatTensor([1]).to("cuda")
        y *= 2
        return y
    """,
    "script whose data cannot be loaded": """
    data = torch.load("missing.pt")
    w = torch.ones(3, requires_grad=True)
    for epoch in range(10**9):
        y = (data @ w).sum()
        y *= 2
        y.backward()
    """,
    "cell that reads a name from elsewhere": """
    y = features.sin()
    y *= 2
    """,
}


@pytest.mark.parametrize("text", PROGRAMS.values(), ids=PROGRAMS)
def test_the_search_reaches(bench, text):
    right, wrong = (bench.verdict(text, "y *= 2", f"y = y * {factor}") for factor in (2, 3))
    assert (right.run, wrong.run) == ("equal", "different"), right.detail


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        ("y = x * 1\n    y[ids] += 1", "y[ids] += 1", "y = y.index_put((ids,), y.new_ones(()), accumulate=True)"),
        ("y = x.sum(0).sum() + x.size(0)", "x.size(0)", "x.size(1)"),
        (
            "rows = [r for r in x if r.sum() > 1]\n    y = torch.stack(rows) if rows else x[:0]",
            " if rows else x[:0]",
            "",
        ),
        ("y = x.contiguous().view(-1)", "x.contiguous()", "x"),
    ],
    ids=["repeated indices", "unequal sizes", "empty selection", "transposed"],
)
def test_awkward_inputs_are_tried(bench, body, old, new):
    assert bench.verdict(f"def f(x, ids):\n    {body}\n    return y\n", old, new).run == "different"


def test_torchscript_must_still_compile(bench):
    text = "@torch.jit.script\ndef f(x):\n    y = x.sin()\n    y *= 2\n    return y\n"
    assert bench.verdict(text, "y *= 2", "y = y * 2").run == "equal"
    assert bench.verdict(text, "y *= 2", "y = (lambda: y * 2)()").run == "different"


def test_a_package_loads_only_what_the_file_needs(bench):
    bench.write("from .slow import *\nfrom .double import double\n", "pack/__init__.py")
    bench.write("raise SystemExit\n", "pack/slow.py")
    bench.write("def double(x):\n    return x * 2\n", "pack/double.py")
    code = bench.write("from . import double\ndef f(x):\n    y = double(x)\n    y += 1\n    return y\n", "pack/net.py")
    [verdict] = bench.check(code, [bench.edit(code, "y += 1", "y = y + 1")])
    assert verdict.run == "equal"


def test_unsaved_texts_come_before_the_disk(bench):
    parts = bench.write("def double(x):\n    raise ValueError\n", "parts.py")
    code = bench.write("from parts import double\ndef f(x):\n    y = double(x)\n    y += 1\n    return y\n")
    bench.path.unlink()
    overlay = {parts.path: "def double(x):\n    return x * 2\n"}
    [verdict] = bench.check(code, [bench.edit(code, "y += 1", "y = y + 1")], overlay=overlay)
    assert verdict.run == "equal"


def test_a_list_of_indices_is_recognised_through_a_slice(bench):
    text = """
    def chain(local, parents):
        world = local * 1
        for j, p in enumerate(parents[1:], start=1):
            world[:, j] = world[:, p] * local[:, j]
        return world
    """
    assert bench.verdict(text, "world[:, p]", "world[:, p].clone()").run == "repaired"


def test_an_index_into_an_empty_axis_does_not_end_the_search(bench):
    text = """
    def f(x):
        y = x[:, 6:][:, 5].sin() if x.dim() == 2 else x[6:][5].sin()
        y *= 2
        return y
    """
    assert bench.verdict(text, "y *= 2", "y = y * 2").run == "equal"


def test_a_scalar_may_have_one_axis(bench):
    text = "def f(angle):\n    y = torch.zeros(2)\n    y[0] = angle.cos()\n    return y\n"
    new = "y = torch.stack([angle.cos(), y[1]])"
    assert bench.verdict(text, "y[0] = angle.cos()", new).run == "different"


@pytest.mark.parametrize(
    "text",
    [
        '''
        def f(x, key):
            """
            >>> f(torch.rand(2, 3), "".join(["open", "sesame"]))
            """
            assert key[::-1] == "emasesnepo"
            y = x.sin()
            y *= 2
            return y
        ''',
        '''
        class Net(nn.Module):
            """
            >>> missing()
            >>> net = Net(sum(range(30)))
            >>> net(torch.eye(3))
            """
            def __init__(self, key):
                super().__init__()
                assert key % 100 == 35
            def forward(self, x):
                assert (x @ x == x).all()
                y = x.sin()
                y *= 2
                return y
        ''',
    ],
    ids=["function", "class, with its own numbers"],
)
def test_arguments_come_from_a_docstring_where_guesses_fail(bench, text):
    assert bench.verdict(text.replace(">>>", "   "), "y *= 2", "y = y * 2").run == "not-run"
    assert bench.verdict(text, "y *= 2", "y = y * 2").run == "equal"
    assert bench.verdict(text, "y *= 2", "y = y * 3").run == "different"
