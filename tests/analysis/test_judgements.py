"""The static answer for each write of small programs.

A comment gives the answer for its line, and `error` where the write should raise. Lines without one get no finding.
Every program's `f` is also run, so the table cannot be wrong about which programs raise.
"""

import re
import sys
from textwrap import dedent, indent

import pytest
from support.observing import IN_PLACE_ERROR, observe
from support.planning import propose

IMPORTS = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"
DRIVER = "def drive(make):\n    return f(make(3, 3), make(3, 3))"

# Bodies of `f(x, y)`, where `h = x.sin()`, which backward does not keep.
BODIES = {
    "fresh tensor": "h += y  # safe\nreturn h",
    "saved result": "p = x.softmax(-1)\np += y  # safe error\nreturn p",
    "saved input": "g = h.cos()\nh.mul_(2)  # safe error\nreturn g + h",
    "saved by a product": "g = h * y\nh[0] = 0  # safe error\nreturn g + h",
    "product with a number saves nothing": "g = h * 2\nh += y  # safe\nreturn g + h",
    "saved through a view": "g = h.t().cos()\nh += y  # safe error\nreturn g + h",
    "saved in an earlier step": "for _ in range(2):\n    h += h.cos()  # safe error\nreturn h",
    "argument": "y += h  # unsafe\nreturn h",
    "alias read later": "g = h\nh += y  # unsafe\nreturn g",
    "alias read only before": "g = h\ns = g.sum()\nh += y  # safe\nreturn h + s",
    "alias rebound": "g = h\ng = y\nh += y  # safe\nreturn g + h",
    "view read later": "row = h[0]\nh.add_(y)  # unsafe\nreturn row",
    "write through a view": "row = h[0]\nrow += 1  # unsafe\nreturn h",
    "slices side by side": "a, b = h[:, :1], h[:, 1:]\na += 1  # safe\nreturn a, b",
    "slices that overlap": "a, b = h[:, :2], h[:, 1:]\na += 1  # unsafe\nreturn a, b",
    "slices of other axes": "a, b = h[:, :1], h[1:]\na += 1  # unsafe\nreturn a, b",
    "bound rebound between slices": "d = 2\na = h[:, :d]\nd = 1\nb = h[:, d:]\na += 1  # unsafe\nreturn a, b",
    "saved only for a comparison": "small = h.abs() < 1\nh += y  # safe\nreturn h * small",
    "integer tensor": "counts = torch.arange(3)\ncounts[0] += len(y)\nreturn h * counts",
    "mask copies": "rows = h[h > 0]\nrows += 1  # safe\nreturn h, rows",
    "may return self": "g = h.contiguous()\ng += y  # unsafe\nreturn g, h",
    "cast may return self": "g = h.float()\ng += y  # unsafe\nreturn g, h",
    "dropout may return self": "g = F.dropout(h, 0.5, False)\ng += y  # unsafe\nreturn g, h",
    "clone": "g = h.clone()\ng += y  # safe\nreturn g, h",
    "alias on one branch": "g = h if y.sum() > 0 else h * 2\ng += y  # unsafe\nreturn g, h",
    "read on the other branch": "g = h\nif y.sum() > 0:\n    h += y  # safe\n    return h\nreturn g",
    "kept in a list": "kept = []\nfor _ in range(2):\n    h += y  # unsafe\n    kept.append(h)\nreturn kept",
    "kept in a dictionary": "kept = {'h': h}\nh += y  # unsafe\nreturn kept",
    "repeated list entry": "rows = [h] * 2\nrows[0] += y  # unsafe\nreturn rows",
    "loop variable": "rows = [h, x.cos()]\nfor row in rows:\n    row += y  # unsafe\nreturn rows",
    "read by a handler": "g = h\ntry:\n    h += y  # unsafe\n    int('')\nexcept ValueError:\n    return g\nreturn h",
    "read by a closure": "g = h\nread = lambda: g\nh += y  # unsafe\nreturn read()",
    "closure follows the name": "read = lambda: h\nh += y  # safe\nreturn read()",
    "read by a generator": "g = h\nlazy = (g * k for k in (1, 2))\nh += y  # unsafe\nreturn sum(lazy)",
    "earlier operand": "return h + h.mul_(2)  # unsafe",
    "given to unseen code": "import copy\nkept = copy.copy([h])\nh += y  # unknown\nreturn kept",
    "piece of a chunk": "a, b, c = h.chunk(3)\na += 1  # safe error\nreturn a + b",
    "out with a gradient": "g = torch.empty(3, 3)\ntorch.add(h, y, out=g)  # safe error\nreturn g",
    "flag on a saved result": "return F.relu(x.sigmoid(), inplace=True)  # safe error",
    "numbers and lists": "n, names = 0, []\nn += h.size(0)\nnames += ['h']\nreturn h",
    "under no_grad": "with torch.no_grad():\n    h += 1\nreturn h",
    "through data": "h.data += 1\nreturn h",
    "bound by a walrus": "g = None\nif (g := x.tanh()) is not None:\n    g[0] = 0  # safe error\nreturn g",
    "put in a list that unseen code has": (
        "import copy\nkept = []\ncopy.copy(kept)\nkept.append(h)\nh += y  # unknown\nreturn h"
    ),
    "list cut and joined in loops": (
        "pads = [0, 0]\nfor _ in range(2):\n    for k in range(2):\n        pads = pads[:k] + [k] + pads[k:]\n"
        "h += len(pads)  # safe\nreturn h"
    ),
    "entry of a long table": (
        "table = {" + "".join(f"'k{n}': x, " for n in range(40)) + "'h': h}\nh += y  # unsafe\nreturn table['h']"
    ),
    "list that is read after many others were dropped": (
        "kept = [[h]]\n" + "other = [x, (y, [x])]\n" * 30 + "h += y  # unsafe\nreturn kept"
    ),
    "no gradient": "mask = torch.zeros(3, 3)\nmask[0] = 1\nreturn h * mask",
}
MODULES = {
    "first layer replaced": """
        class Block(nn.Module):
            def __init__(self, depth=2, first=True):
                super().__init__()
                layers = []
                for _ in range(depth):
                    layers += [nn.ELU(inplace=True), nn.Linear(3, 3)]  # safe
                if first:
                    layers[0] = nn.ELU()
                else:
                    layers = layers[1:]
                self.body = nn.Sequential(*layers)
            def forward(self, x):
                return self.body(x) + x
        def f(x, y):
            return Block()(x)
        """,
    "helper of an optimizer": """
        def update(parameter, average):
            average.mul_(0.9).addcmul_(parameter.grad, average)
            parameter.sub_(average.sqrt().add_(1))
        class Descent(torch.optim.Optimizer):
            def step(self):
                for parameter, average in self.state.items():
                    update(parameter, average)
        def f(x, y):
            return x * y
        """,
    "helper given a temporary": """
        def shift(h):
            h += 1  # safe
            return h
        def f(x, y):
            return shift(x.sin())
        """,
    "helper whose caller looks again": """
        def shift(h):
            h += 1  # unsafe
        def f(x, y):
            h = x.sin()
            shift(h)
            return h
        """,
    "helper given a saved result": """
        def shift(h):
            h += 1  # safe error
            return h
        def f(x, y):
            return shift(x.exp())
        """,
    "helper that returns its argument": """
        def same(h):
            return h
        def f(x, y):
            h = x.sin()
            g = same(h)
            g += y  # unsafe
            return h
        """,
    "layer after a saved result": """
        def f(x, y):
            return nn.Sequential(nn.Tanh(), nn.ReLU(inplace=True))(x)  # safe error
        """,
    "loop over layers": """
        def f(x, y):
            layers = nn.ModuleList([nn.Linear(3, 3), nn.ReLU(True), nn.Linear(3, 3), nn.Tanh()])  # safe
            for layer in layers:
                x = layer(x)
            return x
        """,
    "loop over layers that a loop made": """
        def f(x, y):
            layers = []
            for _ in range(2):
                layers += [nn.Linear(3, 3), nn.ReLU(True)]  # safe
            for layer in layers:
                x = layer(x)
            return x
        """,
    "loop over layers, one after a saved result": """
        def f(x, y):
            for number, layer in enumerate([nn.Linear(3, 3), nn.Tanh(), nn.ReLU(True)]):  # safe error
                x = layer(x)
            return x
        """,
    "loop over layers that keeps each result": """
        def f(x, y):
            taps = []
            for layer in [nn.Linear(3, 3), nn.ReLU(True)]:  # unsafe
                x = layer(x)
                taps.append(x)
            return taps
        """,
    "buffer that is only ever scaled": """
        class Annealed(nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("heat", torch.ones(1))
            def forward(self, x):
                y = x * self.heat
                self.heat *= 0.9  # unsafe error
                return y
        class Counter:
            def __init__(self):
                self.heat = 0
        def f(x, y):
            return Annealed()(x)
        """,
    "three activations that each save their result": """
        class Unit(nn.Module):
            def __init__(self, name="relu"):
                super().__init__()
                self.act = {"relu": nn.ReLU(), "tanh": nn.Tanh(), "sigmoid": nn.Sigmoid()}[name]
            def forward(self, x):
                h = self.act(x)
                h += x  # safe error
                return h
        def f(x, y):
            return Unit()(x)
        """,
    "method with the name of a string's": """
        class Unit(nn.Module):
            def join(self, x):
                return x.tanh()
            def forward(self, x):
                h = self.join(x)
                h *= 2  # safe error
                return h
        def f(x, y):
            return Unit()(x)
        """,
    "variable with the name of an import": """
        from torch.utils import data
        def f(x, y):
            data = x.tanh()
            data.mul_(2)  # unsafe error
            return data
        """,
    "subclass of a layer's holder looks again": """
        class Shift(nn.Module):
            def forward(self, h):
                h += 1  # unsafe
                return h
        class Holder(nn.Module):
            def __init__(self):
                super().__init__()
                self.shift = Shift()
            def forward(self, x):
                return self.shift(x.sin())
        class Child(Holder):
            def forward(self, x):
                h = x.sin()
                return self.shift(h) + h
        def f(x, y):
            return Holder()(x)
        """,
    "layer that a property hands out": """
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.act = nn.ELU(inplace=True)  # unsafe
            @property
            def bend(self):
                return self.act
            def forward(self, x):
                return self.act(x.sin())
            def skip(self, x):
                h = x.sin()
                return self.bend(h) + h
        def f(x, y):
            return Net()(x)
        """,
    "layer that reaches the argument": """
        def f(x, y):
            return nn.Sequential(nn.Identity(), nn.ReLU(inplace=True))(x)  # unsafe
        """,
    "method of a base class": """
        class Base(nn.Module):
            def encode(self, x):
                return x.sin()
            def forward(self, x):
                h = self.encode(x)
                h += 1  # safe error
                return h
        class Child(Base):
            def encode(self, x):
                return x.tanh()
        def f(x, y):
            return Child()(x)
        """,
    "selected by a comparison of unknown type": """
        def advance(x, lengths):
            h = x.sin()
            live = lengths > 1
            h[live] = h[live].cos()  # safe
            return h
        def f(x, y):
            return globals()["advance"](x, torch.arange(3))
        """,
    "activation switched off by the constructor": """
        class Unit(nn.Module):
            def __init__(self, relu=True):
                super().__init__()
                self.act = nn.ReLU() if relu else nn.Identity()
            def forward(self, x):
                return self.act(x.sin())
        def f(x, y):
            h = Unit(relu=False)(x)
            h += y  # safe
            return h
        """,
    "activation left on by the constructor": """
        class Unit(nn.Module):
            def __init__(self, relu=True):
                super().__init__()
                self.act = nn.ReLU() if relu else nn.Identity()
            def forward(self, x):
                return self.act(x.sin())
        def f(x, y):
            h = Unit()(x)
            h += y  # safe error
            return h
        """,
    "tensor for a parameter that is annotated as a number": """
        def shift(h: float):
            h += 1  # unsafe
            return h
        def looks_again(x):
            h = x.sin()
            return shift(h) + h
        def f(x, y):
            h = shift(x.sin())
            h *= 2  # safe
            return h
        """,
    "parameter set up with gradients on": """
        def f(x, y):
            layer = nn.Linear(3, 3)
            layer.bias.zero_()  # unsafe error
            return layer(x)
        """,
}
SHIFT = """
    def shift(h):
        h += h.new_ones(3)  # unsafe
        return h
    def f(x, y):
        return shift(x.sin())
    """
LOOKS_AGAIN = "def step(a):\n    h = a.cos()\n    return move(h) + h\n"
BASE = """
    class Base(nn.Module):
        def encode(self, x):
            return x.sin()
        def forward(self, x):
            h = self.encode(x)
            h += x  # unsafe
            return h
    def f(x, y):
        return Base()(x)
    """
HANDS_BACK = "    def encode(self, x):\n        return x\n"
# Too large to be read, like a base class from a third party.
FRAMEWORK = "from torch import nn\nclass Base(nn.Module):\n    def configure(self):\n" + "        self.n = 0\n" * 400
# `model.py`, and the other files of its project.
PROJECTS = {
    "imported function returns a view": (
        """
        from parts import first as head
        def f(x, y):
            h = x.sin()
            g = head(h)
            g += 1  # unsafe
            return h
        """,
        {"parts.py": "def first(h):\n    return h[0]\n"},
    ),
    "imported function returns a saved result": (
        """
        import parts
        def f(x, y):
            g = parts.squash(x)
            g += y  # safe error
            return g
        """,
        {"parts.py": "def squash(h):\n    return h.tanh()\n"},
    ),
    "imported function keeps its argument": (
        """
        from parts import log, seen
        def f(x, y):
            h = x.sin()
            log(h)
            h += y  # unsafe
            return seen
        """,
        {"parts.py": "seen = []\ndef log(h):\n    seen.append(h)\n"},
    ),
    "the only caller passes a temporary": (
        """
        def f(x, y):
            x += y.sin()  # safe
            return x
        """,
        {"train.py": "from model import f\ndef step(a, b):\n    return f(a.cos(), b)\n"},
    ),
    "a caller elsewhere looks again": (
        """
        def f(x, y):
            x += y.sin()  # unsafe
            return x
        """,
        {"train.py": "import model as m\ndef step(a, b):\n    h = a.cos()\n    return m.f(h, b) + h\n"},
    ),
    "a caller that imports it under a package's name for it": (
        SHIFT,
        {
            "tools/__init__.py": "from .inner import *\n",
            "tools/inner.py": "from model import (  # moved (for now)\n    f,\n    shift as move,\n)\n",
            "train.py": "from tools import move\n" + LOOKS_AGAIN,
        },
    ),
    "a caller whose import goes on in the next line": (
        SHIFT,
        {"train.py": "from model import f, \\\n    shift as move\n" + LOOKS_AGAIN},
    ),
    "a caller whose import shares its line": (
        SHIFT,
        {"train.py": "import os; from model import shift as move\n" + LOOKS_AGAIN},
    ),
    "a caller of a namesake": (
        SHIFT.replace("unsafe", "safe"),
        {
            "other.py": "def shift(h):\n    return h\n",
            "train.py": "import model\nfrom other import shift as move\n" + LOOKS_AGAIN,
        },
    ),
    "a caller behind a function that is too long to follow": (
        SHIFT,
        {
            "long.py": "from model import shift\ndef move(h):\n" + "    n = 0\n" * 80 + "    return shift(h)\n",
            "train.py": "from long import move\n" + LOOKS_AGAIN,
        },
    ),
    "a framework calls the method": (
        """
        from parts import Base
        class Net(Base):
            def shift(self, h):
                h += h.new_ones(3)  # unsafe
                return h
            def forward(self, x):
                return self.shift(x.sin())
        def f(x, y):
            return Net()(x)
        """,
        {"parts.py": FRAMEWORK + "    def predict(self, h):\n        return self.shift(h) + h\n"},
    ),
    "a framework calls the layer": (
        """
        from parts import Base
        class Net(Base):
            def __init__(self):
                super().__init__()
                self.act = nn.ELU(inplace=True)  # unsafe
            def forward(self, x):
                return self.act(x.sin())
        def f(x, y):
            return Net()(x)
        """,
        {"parts.py": FRAMEWORK + "    def predict(self, h):\n        return self.act(h) + h\n"},
    ),
    "a framework that knows nothing of the write": (
        """
        from parts import Base
        class Net(Base):
            def __init__(self):
                super().__init__()
                self.act = nn.ELU(inplace=True)  # safe
            def forward(self, x):
                h = self.act(x.sin()) * 2
                h += x  # safe
                return h
        def f(x, y):
            return Net()(x)
        """,
        {"parts.py": FRAMEWORK},
    ),
    "a caller that calls the module `F`": (
        SHIFT,
        {"train.py": "import model as F\n" + LOOKS_AGAIN.replace("move", "F.shift")},
    ),
    "a caller of a function whose parameter is a number by default": (
        """
        def add(x, total=0):
            total += x  # unsafe
            return total
        def f(x, y):
            return add(y, x.sin())
        """,
        {"train.py": "from model import add\n" + LOOKS_AGAIN.replace("move(h)", "add(a, h)")},
    ),
    "a caller of what a long factory makes": (
        """
        class Shift(nn.Module):
            def forward(self, h):
                h += 1  # unsafe
                return h
        def f(x, y):
            return Shift()(x.sin())
        """,
        {
            "train.py": "from model import Shift\ndef build():\n"
            + "    n = 0\n" * 40
            + "    return Shift()\n"
            + LOOKS_AGAIN.replace("move", "build()")
        },
    ),
    "a function that is too long to follow calls a part": (
        """
        from parts import probe
        class Shift(nn.Module):
            def forward(self, h):
                h += 1  # unsafe
                return h
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.shift = Shift()
            def forward(self, x):
                return self.shift(x.sin())
        def f(x, y):
            return Net()(x) + probe(Net(), y.sin())
        """,
        {"parts.py": "def probe(m, h):\n" + "    n = 0\n" * 80 + "    return m.shift(h) + h\n"},
    ),
    "a function that is too long to follow replaces a layer": (
        """
        from parts import prune
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.project = nn.Linear(3, 3)
                prune(self)
            def forward(self, x):
                h = self.project(x)
                h += 1  # unknown
                return h + x
        def f(x, y):
            return Net()(x.sin())
        """,
        {"parts.py": "from torch import nn\ndef prune(m):\n" + "    n = 0\n" * 80 + "    m.project = nn.Identity()\n"},
    ),
    "a subclass elsewhere hands back its input": (
        BASE,
        {"child.py": "from model import Base\nclass Child(Base):\n" + HANDS_BACK},
    ),
    "so does the last of many": (
        BASE,
        {
            "child.py": "from model import Base\n"
            + "".join(f"class Child{number}(Base):\n    pass\n" for number in range(6))
            + "class Last(Base):\n"
            + HANDS_BACK
        },
    ),
    "so does a very large one": (
        BASE,
        {
            "child.py": FRAMEWORK.replace("Base(nn.Module)", "Child(Base)").replace(
                "torch import nn", "model import Base"
            )
            + HANDS_BACK
        },
    ),
    "so does one that takes its base from another module": (
        BASE,
        {
            "layers.py": "import model\nBase = model.Base\n",
            "child.py": "import layers\nclass Child(layers.Base):\n" + HANDS_BACK,
        },
    ),
}
TABLE = {
    **{name: ("def f(x, y):\n" + indent(f"h = x.sin()\n{body}\n", "    "), {}) for name, body in BODIES.items()},
    **{name: (dedent(source), {}) for name, source in MODULES.items()},
    **{name: (dedent(source), others) for name, (source, others) in PROJECTS.items()},
}
each_program = pytest.mark.parametrize(("source", "others"), TABLE.values(), ids=TABLE)


@each_program
def test_answers(source, others):
    lines = enumerate((IMPORTS + source).splitlines(), 1)
    expected = [(number, mark[1]) for number, line in lines if (mark := re.search("  # (.*)", line))]
    _, proposals = propose(IMPORTS + source, others)
    assert [(each.line, each.static + " error" * each.likely_error) for each in proposals] == expected


@each_program
def test_the_table_knows_which_programs_raise(source, others, tmp_path, monkeypatch):
    for name, text in others.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    error = observe(IMPORTS + source, DRIVER, seed=0).error
    for name in others:
        sys.modules.pop(name.removesuffix(".py"), None)
    assert IN_PLACE_ERROR.search(str(error)) if " error\n" in source else error is None
