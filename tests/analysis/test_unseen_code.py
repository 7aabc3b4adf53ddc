"""Programs in which the plain rewrite is wrong, for a reason that lies in code which the analysis does not follow.

Each is run, to show that the rewrite is wrong and that `fix --no-verify` does not make it.
"""

import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest
from support import fixing
from support.observing import difference
from support.planning import propose

from deinplace.analysis.limits import Steps
from deinplace.records.reasons import ReasonKind
from deinplace.records.verdicts import DoubtKind

IMPORTS = "import contextlib, functools, heapq, itertools, operator, queue\nimport torch\nfrom torch import nn\n"
WRITE, REWRITE = "h += y", "h = h + y"
DRIVER = "import torch\ndef drive(make):\n    return f(make(3, 3), make(3, 3))"

# Bodies of `f(x, y)`, where `h = x.sin()`.
BODIES = {
    "a function without a model": "kept = list(itertools.repeat(h, 2))\nh += y\nreturn kept",
    "a method without a model": "line = queue.Queue()\nline.put(h)\nh += y\nreturn line.get()",
    "an operator without a model": "kept = {} | {0: h}\nh += y\nreturn kept",
    "a keyword without a model": "g = sorted([h], key=len)[0]\nh += y\nreturn g",
    "a result that is an input": "g = functools.reduce(operator.add, [h])\nh += y\nreturn g",
    "a default that is an input": "g = min([], default=h)\nh += y\nreturn g",
    "an iterator that reads later": "lazy = filter(torch.is_tensor, [h])\nh += y\nreturn list(lazy)",
    "a view of the variables": "seen = dict(locals())\nh += y\nreturn seen['h']",
    "gradients switched off by a stack": """
        with contextlib.ExitStack() as stack:
            stack.enter_context(torch.no_grad())
            h += y
        return h
        """,
    "strides that are spelt out": "h, y = h[:, :2], y[:, :2]\nh += y\nreturn h.as_strided((2, 2), (3, 1))",
    "a copy only because of gaps": """
        h, y = h[:, :2], y[:, :2]
        h += y
        with torch.no_grad():
            h.contiguous().zero_()
        return h
        """,
    "a hook on a view": "h = h.t()\nh.register_hook(torch.zeros_like)\nh += y\nreturn h",
    "an operand of torch's default dtype": "h, y = h.bfloat16(), torch.ones(3)\nh += y\nreturn h",
}
PROGRAMS = {
    "a container that a callee keeps": """
        LOG = []
        def record(entry):
            LOG.append(entry)
        def f(x, y):
            h = x.sin()
            record({"state": [h]})
            h += y
            return LOG.pop()
        """,
    "an item that a class stores": """
        class Slot:
            def __setitem__(self, key, item):
                self.item = item
        def f(x, y):
            slot, g = Slot(), x.sin()
            slot[0] = g
            h = slot.item
            h += y
            return g
        """,
    "a decorator that keeps the result": """
        def remembered(function):
            def wrapper(x):
                wrapper.last = function(x)
                return wrapper.last
            return wrapper
        @remembered
        def encode(x):
            return x.sin()
        def f(x, y):
            h = encode(x)
            h += y
            return encode.last
        """,
    "an error that a callee raises": """
        def check(state):
            if state.sum() < 100:
                raise ValueError(state)
        def f(x, y):
            h, errors = x.sin(), []
            try:
                check(h)
            except ValueError as error:
                errors += error.args
            h += y
            return errors
        """,
    "a buffer that is replaced by name": """
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("offset", torch.ones(3))
            def forward(self, x):
                h, y = x.sin(), self.offset
                h += y
                return h
        def update(net, **values):
            for name, value in values.items():
                setattr(net, name, value)
        def f(x, y):
            update(net := Net(), offset=torch.ones(3).double())
            return net(x)
        """,
    "a generator that holds gradients off": """
        def rounds():
            with torch.no_grad():
                yield 0
        def f(x, y):
            h = x.sin()
            for _ in rounds():
                h += y
            return h
        """,
    "a supplied layer that keeps its result": """
        class Block(nn.Module):
            def __init__(self, encode):
                super().__init__()
                self.encode = encode
            def forward(self, x, y):
                h = self.encode(x.sin()).view(3, 3)
                h += y
                return h
        class Recorded(nn.Module):
            def forward(self, x):
                self.last = x.cos()
                return self.last
        def f(x, y):
            encode = Recorded()
            return Block(encode)(x, y), encode.last
        """,
    "a supplied layer of another dtype": """
        class Block(nn.Module):
            def __init__(self, positions):
                super().__init__()
                self.positions = positions
            def forward(self, x):
                h, y = x.sin(), self.positions(x)
                h += y
                return h
        class Positions(nn.Module):
            def forward(self, x):
                return torch.linspace(0, 1, x.size(-1))
        def f(x, y):
            return Block(Positions())(x.bfloat16())
        """,
    "a stack of no layers": """
        class Net(nn.Module):
            def __init__(self, depth=2):
                super().__init__()
                self.body = nn.Sequential(*[nn.Linear(3, 3) for _ in range(depth)])
            def forward(self, x, y):
                g = x.sin()
                h = self.body(g)
                h += y
                return h * g
        def f(x, y):
            return Net(0)(x, y)
        """,
}
MODEL = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.first = nn.Linear(3, 3)
        def shift(self, h, y):
            h += y
            return h
        def forward(self, x, y):
            g = x.sin()
            return self.shift(self.first(g), y) * g
    """
# Bodies of `f(net, x, y)`, in a file that does not import the model.
USERS = {
    "a method of an object that is handed over": "h = x.sin()\nnet.shift(h, y)\nreturn h",
    "a method of a computed name": "h = x.sin()\ngetattr(net, 'SHIFT'.lower())(h, y)\nreturn h",
    "a hook": "seen = []\nnet.first.register_forward_hook(lambda m, i, o: seen.append(o))\nreturn net(x, y), seen",
    "a layer that is replaced": "net.first = nn.Identity()\nreturn net(x, y)",
    "a layer that is taken out by name": """
        for name, layer in net.named_children():
            if isinstance(layer, nn.Linear):
                setattr(net, name, nn.Identity())
        return net(x, y)
        """,
    "a subclass of a computed base": """
        class Plain(type(net)):
            def __init__(self):
                super().__init__()
                self.first = nn.Identity()
        return Plain()(x, y)
        """,
}


def function(head, body):
    return f"def f({head}):\n{indent(dedent(body), '    ')}\n"


def with_user(model, body):
    driver = "import user\ndef drive(make):\n    return user.f(Net(), make(3, 3), make(3, 3))"
    return {"model.py": IMPORTS + dedent(model), "user.py": IMPORTS + function("net, x, y", body)}, driver


TABLE = {
    **{
        name: ({"model.py": IMPORTS + function("x, y", f"h = x.sin()\n{dedent(body)}")}, DRIVER)
        for name, body in BODIES.items()
    },
    **{name: ({"model.py": IMPORTS + dedent(source)}, DRIVER) for name, source in PROGRAMS.items()},
    **{name: with_user(MODEL, body) for name, body in USERS.items()},
}


@pytest.mark.parametrize(("files", "driver"), TABLE.values(), ids=TABLE)
def test_the_plain_rewrite_is_wrong_and_is_not_made(files, driver):
    assert difference(files, {**files, "model.py": files["model.py"].replace(WRITE, REWRITE)}, driver)
    assert difference(files, fixing.fix(files, verify=False)[0], driver) is None


@pytest.mark.parametrize("name", ["a hook", "a layer that is replaced", "a subclass of a computed base"])
def test_no_copy_hides_a_write_from_unseen_code(name):
    model = """
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.first = nn.Linear(3, 3)
            def forward(self, x, y):
                h = self.first(x)
                x *= 2
                return h
        """
    files, driver = with_user(model, USERS[name].replace("append(o)", "append(i)"))
    copied = {**files, "model.py": files["model.py"].replace("first(x)", "first(x.clone())")}
    assert fixing.fix({"model.py": files["model.py"]}, verify=False)[0]["model.py"] == copied["model.py"]
    assert difference(files, copied, driver)
    assert fixing.fix(files, verify=False)[0] == files


def answer(source, others=None):
    (proposal,) = propose(IMPORTS + dedent(source), others)[1]
    return proposal


def test_without_those_users_the_write_is_safe():
    assert answer(MODEL).static == "safe"


def test_a_residual_block_needs_neither_a_run_nor_a_cast():
    case = Path(__file__).parents[1] / "golden" / "augmented-assignment" / "residual_block.py"
    source = case.read_text().partition("def drive(")[0]
    assert "out = out + identity\n" in fixing.fix({"model.py": source}, verify=False)[0]["model.py"]


def test_a_model_may_have_its_channels_last_if_the_project_converts_any():
    source = function("x, mask", "h = nn.Conv2d(3, 3, 1)(x)\nh.masked_fill_(mask, 0)\nreturn h")
    converter = {"train.py": IMPORTS + function("net", "return net.to(memory_format=torch.channels_last)")}
    assert answer(source).candidates[0].static == "safe"
    assert DoubtKind.UNTESTABLE in answer(source, converter).candidates[0].doubt_kinds


def test_a_class_that_takes_out_its_own_layers_changes_no_other():
    pruning = """
        class Stem(nn.Sequential):
            def prune(self):
                for name in list(self._modules):
                    setattr(self, name, nn.Identity())
        """
    assert answer(MODEL, {"stem.py": IMPORTS + dedent(pruning)}).static == "safe"


@pytest.mark.parametrize("change", ["self.body.pop(0)", "del self.body[0]", "self.body = self.body[1:]"])
def test_a_method_may_bring_any_layer_to_the_front(change):
    model = """
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.body = nn.Sequential(nn.LayerNorm(3), nn.ReLU(inplace=True))
            def fold(self):
                pass
            def forward(self, x):
                h = x.sin()
                return self.body(h) + h
        """
    assert answer(model).static == "safe"
    assert answer(model.replace("pass", change)).static == "unsafe"


def test_a_file_that_does_not_parse_may_be_a_caller():
    assert answer(MODEL, {"old.py": "print net.shift(h, y), h\n"}).static == "unknown"
    assert answer(MODEL, {"old.py": "print net\n"}).static == "safe"


def test_an_exported_function_keeps_its_effect():
    source = "def shift(h, y):\n    h += y.exp()\n    return h\ndef f(x, y):\n    return shift(x.sin(), y)\n"
    assert answer(source).static == "safe"
    assert answer(f"__all__ = ['shift']\n{source}").static == "unsafe"


@pytest.mark.skipif(sys.version_info < (3, 14), reason="template strings are new in Python 3.14")
def test_a_template_string_holds_its_values():
    assert answer(function("x, y", "h = x.sin()\nnote = t'{h}'\nh += y\nreturn note")).static != "safe"


def test_the_writes_of_a_function_that_is_too_involved_are_all_listed(monkeypatch):
    monkeypatch.setattr("deinplace.analysis.limits.IN_JUDGED_FUNCTION", Steps(20, 0))
    proposals = propose(IMPORTS + function("x, y", "h = x.sin()\n" + "h += y.cos()\n" * 40 + "return h"))[1]
    assert len(proposals) == 40
    answers = {(each.static, each.message.kind, each.reasons[0].kind, each.candidates) for each in proposals}
    assert answers == {("unknown", ReasonKind.MAY_BE_HARMFUL, ReasonKind.GAVE_UP, ())}
