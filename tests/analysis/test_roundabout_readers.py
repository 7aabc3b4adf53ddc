"""Programs in which a write is seen by a roundabout way, and which `fix` must leave computing the same."""

from textwrap import dedent, indent

import pytest
from support.fixing import fix
from support.observing import difference

HEAD = "import dataclasses\nimport torch\nimport torch.nn.functional as F\nfrom torch import nn\n\n"

# Bodies of `run(x, k)`, in which `h` is new and `k` is 2.
BODIES = {
    "one tensor under computed keys": """
        out = {}
        for name in range(k):
            out[f"task{name}"] = h
        for name in out:
            out[name] += x
        return out
        """,
    "a repeated list": "rows = [h]; rows *= k; rows[0] += x; return rows",
    "a hook that reads a later variable": """
        y = x * 3
        y.register_hook(lambda grad: grad * scale)
        scale = h.detach()
        h += 1
        return h + y
        """,
    "a store into the list that is being enumerated": """
        rows, total = [h, x * 3], 0
        for i, row in enumerate(rows):
            t = torch.sin(row)
            if i == 0:
                rows[1] = t
            t += x
            total = total + t
        return total
        """,
    "a write after the return": """
        try:
            return h
        finally:
            h += 1
        """,
    "a private switch": "torch._C._set_grad_enabled(False); h += x; torch._C._set_grad_enabled(True); return h",
}

# What defines `Box`, and the statements that make `box` see `h` before the write.
BOXES = {
    "a computed attribute": (
        """
        class Box:
            def __init__(self, h):
                self.h = h
            def update(self, **values):
                for name, value in values.items():
                    setattr(self, name, value)
        """,
        "box = Box(x * 3); box.update(h=h)",
    ),
    "a field that takes no argument": (
        """
        @dataclasses.dataclass
        class Box:
            step: int = dataclasses.field(init=False, default=0)
            h: torch.Tensor = None
        """,
        "box = Box(h)",
    ),
    "an object that a layer was built with": (
        """
        class Context:
            pass
        class Box(nn.Module):
            def __init__(self, context):
                super().__init__()
                self.context = context
            @property
            def h(self):
                return self.context.h
        """,
        "context = Context(); box = Box(context); context.h = h",
    ),
    "a custom function that keeps its result": (
        """
        class box:
            seen = []
        class Tap(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                y = x * 2
                box.seen.append(y.detach())
                return y
            @staticmethod
            def backward(ctx, grad):
                return grad * 2
        """,
        "h = Tap.apply(h); h += x; return h, box.seen",
    ),
    "a truth that reads the tensor": (
        """
        class Box:
            def __init__(self, h):
                self.h = h
            def __bool__(self):
                return bool(self.h.min() > 5)
        """,
        "box = Box(h); h += 10; return h if box else -h",
    ),
}

# The end of `Net.__init__`, and the body of `forward`.
MODULES = {
    "a flag that is read": (
        "self.act = nn.ReLU(inplace=True)",
        "h = self.act(torch.sin(x)) - 1; return F.leaky_relu(h, inplace=self.act.inplace) + h",
    ),
    "a stored method": (
        "self.step = self._read",
        "self.h = h = torch.sin(x); h += x; y = self.step(); self.h = None; return y",
    ),
    "state that a dict holds too": (
        "self.h = torch.zeros(3); self.stats = {'h': self.h}",
        "self.h += torch.sin(x).to(self.h.dtype); return x * 2",
    ),
    "a method that is named as an initialiser": (
        "pass",
        "self.log, self.h = [x], torch.sin(x); self.reset_buffers(); self.h += x; return self.log[-1] * 1",
    ),
    "an argument of a layer that may be its result": (
        "self.post = post",
        "h = torch.sin(x); rows = [h, self.post(h) if self.post is not None else h * 2]\n"
        "for i in range(2):\n    rows[i] += x\nreturn rows",
    ),
    "what is stored when an error ends the call": (
        "pass",
        "self.h = h = torch.sin(x); h += 1; self.h = h.view(-1, 2)",
    ),
}
METHODS = {"_read": "return self.h * 2", "reset_buffers": "self.log.append(self.h)"}


def assert_same(source, driver):
    before = HEAD + source
    after = fix({"model.py": before}, verify=False)[0]["model.py"]
    assert difference(before, after, f"def drive(make):\n{indent(dedent(driver), '    ')}") is None


def function(body):
    return "def run(x, k):\n    h = torch.sin(x)\n" + indent(dedent(body), "    ") + "\n"


@pytest.mark.parametrize("name", BODIES)
def test_within_a_function(name):
    assert_same(function(BODIES[name]), "return run(make(3), 2)")


@pytest.mark.parametrize("name", BOXES)
def test_through_an_object(name):
    definitions, sharing = BOXES[name]
    assert_same(dedent(definitions) + function(f"{sharing}\nh += x\nreturn h + box.h"), "return run(make(3), 2)")


@pytest.mark.parametrize("name", MODULES)
def test_through_a_module(name):
    setup, body = MODULES[name]
    source = dedent(f"""
        class Net(nn.Module):
            def __init__(self, post=None):
                super().__init__()
                {setup}
            def forward(self, x):
        """)
    driver = """
        net = Net(nn.Identity())
        try:
            return net(make(3)), getattr(net, "stats", None)
        except RuntimeError:
            return net.h
        """
    methods = (f"    def {name}(self):\n        {code}\n" for name, code in METHODS.items() if name in setup + body)
    assert_same(source + indent(body, " " * 8) + "\n" + "".join(methods), driver)


def test_a_generator_that_is_resumed_without_gradients():
    source = function("for _ in range(2):\n    yield h.sum()\n    h *= 2\nyield h * 1")
    driver = """
        steps = run(make(3), 2)
        next(steps)
        with torch.no_grad():
            next(steps)
        return list(steps)
        """
    assert_same(source, driver)


LAYERS = HEAD + dedent("""
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.act = nn.Linear(4, 4), nn.ReLU(inplace=True)

        def forward(self, x):
            return (self.act(self.first(x)) - 0.5).relu_()
    """)


def test_an_interpreter_of_a_traced_model_sees_its_writes():
    inspecting = dedent("""
        from torch import fx

        def inner_values(model, x):
            interpreter = fx.Interpreter(fx.symbolic_trace(model), garbage_collect_values=False)
            interpreter.run(x)
            return list(interpreter.env.values())
        """)
    before = {"model.py": LAYERS, "inspecting.py": inspecting}
    driver = "def drive(make):\n    from inspecting import inner_values\n    return inner_values(Net(), make(3, 4))"
    assert difference(before, fix(before, verify=True)[0], driver) is None


@pytest.mark.parametrize("extractor", ["create_feature_extractor", "IntermediateLayerGetter"])
@pytest.mark.parametrize(
    ("folder", "names", "is_edited"),
    [("", "layers", False), ("pack/", '{"first": "out"}', False), ("pack/", "layers", True)],
)
def test_writes_stay_where_a_library_extracts_features(extractor, folder, names, is_edited):
    extracting = (
        f"from vision import {extractor}\ndef features(model, layers):\n    return {extractor}(model, {names})\n"
    )
    files = {f"{folder}model.py": LAYERS, f"{folder}extracting.py": extracting, "pack/__init__.py": ""}
    assert (fix(files, verify=False)[0] != files) == is_edited


def test_a_caller_can_still_script_a_buffer_of_the_default_dtype():
    before = HEAD + dedent("""
        def run(x: torch.Tensor):  # for torch.jit
            out = torch.zeros(len(x), 4)
            for t in range(len(x)):
                out[t] = x[t].tanh()
            return out
        """)
    after = fix({"model.py": before}, verify=True)[0]["model.py"]
    assert "stack" in after
    assert difference(before, after, "def drive(make):\n    return torch.jit.script(run)(make(3, 4))") is None


@pytest.mark.parametrize(("given", "taken"), [("h", "key"), ("(h, 1)", "key[0]"), ("key=h", "key")])
def test_a_cache_knows_its_tensors_by_identity(given, taken):
    before = HEAD + dedent(f"""
        import functools

        @functools.lru_cache
        def mean_of(key):
            return {taken}.detach().mean()

        def run(x):
            h = x.sin()
            first = mean_of({given})
            h += 1
            return h, first, mean_of({given})
        """)
    after = fix({"model.py": before}, verify=False)[0]["model.py"]
    assert difference(before, after, "def drive(make):\n    return run(make(3))") is None
