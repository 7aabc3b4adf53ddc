"""Layers are swapped, watched or called one by one, so that an activation's write shows after all."""

from textwrap import indent

import pytest
from support.fixing import fix
from support.observing import difference

HEAD = "from collections import OrderedDict\nimport torch\nfrom torch import nn\n"
MODEL = """\
import parts
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Linear(4, 4)
        table = OrderedDict(norm=nn.LayerNorm(4), act=nn.ReLU(inplace=True))
{build}
    def forward(self, x):
        h = self.stem(x)
{forward}
    def change(self):
{change}
"""
SEQUENCE = "self.body = nn.Sequential(table)"
FIELDS = {"build": "self.norm, self.act = table['norm'], table['act']", "forward": "return h + self.act(self.norm(h))"}
CHAIN = {**FIELDS, "forward": "return self.act(self.norm(h))"}
NESTED = {"forward": "return self.body(h)"}
EACH = "seen = []\nfor layer in {}:\n    seen.append(x := layer(x))\nreturn seen"
LISTING = "for name, layer in {0}.named_children():\n    if isinstance(layer, {1}):\n        setattr({0}, name, {2})"
WRAPPER = """\
class Outer(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = Inner()
    def forward(self, x, y):
        return self.inner(x, y)
class Inner(nn.Module):
    def forward(self, x, y):
        {}
"""


def function(header, body):
    return f"def {header}:\n{indent(body, '    ')}\n"


def holder(body):
    methods = function("__init__(self, net)", "self.net = net") + function("__call__(self, x)", body)
    return {"parts": f"class Holder:\n{indent(methods, '    ')}", "use": "return parts.Holder(net)(x)"}


def helper(body):
    return {"parts": function("use(net, x)", body), "use": "return parts.use(net, x)"}


CASES = {
    "an entry that is popped": {"build": f"table.pop('norm'); {SEQUENCE}"},
    "an entry that is moved": {"build": f"table.move_to_end('norm'); {SEQUENCE}"},
    "an entry under a computed key": {"build": f"for name in ['norm']:\n    table[name] = nn.Identity()\n{SEQUENCE}"},
    "an entry that is deleted": {"build": f"{SEQUENCE}; delattr(self.body, 'norm')"},
    "an entry in the table of layers": {"build": f"{SEQUENCE}; self.body._modules['norm'] = nn.Identity()"},
    "an entry that is named by its position": {
        "build": "self.body = nn.Sequential(table['norm'], table['act']); self.body.add_module('0', nn.Identity())"
    },
    "an entry that an iterator has passed": {
        "build": "rest = iter([table['norm'], table['act']]); next(rest); self.body = nn.Sequential(*rest)"
    },
    "a store through a variable": {"change": "body = self.body; body[0] = nn.Identity()"},
    "a later `add_module`": {"change": "self.body.add_module('norm', nn.Identity())"},
    "a helper that deletes": {
        "parts": function("use(net, x)", "drop(net.body); return net(x)") + function("drop(layers)", "del layers[0]"),
        "use": "return parts.use(net, x)",
    },
    "a layer that is appended later": {
        "build": "self.layers, self.act = nn.ModuleList([nn.Linear(4, 4)]), table['act']",
        "forward": "for layer in self.layers:\n    h = h + self.act(layer(h))\nreturn h",
        "change": "self.layers.append(nn.Identity())",
    },
    "a field that is set by its name": {**FIELDS, "change": "self.add_module('norm', nn.Identity())"},
    "a field that is set in the table": {**FIELDS, "change": "self._modules['norm'] = nn.Identity()"},
    "fields that are listed and set": {**FIELDS, "change": LISTING.format("self", "nn.LayerNorm", "nn.Identity()")},
    "a field that a helper sets": FIELDS | helper("net.add_module('norm', nn.Identity()); return net(x)"),
    "dropout in its place": FIELDS
    | helper(LISTING.format("net", "nn.LayerNorm", "nn.Dropout()") + "\nreturn net.eval()(x)"),
    "a helper that is given the classes": {
        **FIELDS,
        **helper("from swapping import swap\nswap(net, nn.LayerNorm, nn.Identity)\nreturn net(x)"),
        "swapping": function("swap(net, old, new)", LISTING.format("net", "old", "new()")),
    },
    "a hook that reads the input": CHAIN
    | helper("net.act.register_forward_hook(lambda layer, given, output: output + given[0])\nreturn net(x)"),
    "the children of a model that is held": CHAIN | holder(EACH.format("self.net.children()")),
    "a sequence in a variable": NESTED | holder("body = self.net.body\n" + EACH.format("body")),
    "a sequence among the children": NESTED | holder(EACH.format("list(self.net.children())[1]")),
    "layers by computed names": CHAIN
    | helper("seen = []\nfor name in 'norm', 'act':\n    seen.append(x := getattr(net, name)(x))\nreturn seen"),
    "every innermost layer": NESTED
    | helper(
        "seen = []\nfor layer in net.modules():\n    if not layer._modules:\n"
        "        seen.append(x := layer(x))\nreturn seen"
    ),
    "a nested layer that keeps its second input": {
        "build": "self.outer = parts.Outer()",
        "forward": "self.outer(x, h); h += 1; return h * self.outer.inner.last",
        "parts": WRAPPER.format("self.last = y; return x * 2"),
    },
    "a nested layer of another dtype": {
        "build": "self.outer = parts.Outer()",
        "forward": "y = self.outer(h, x); y += h; return y",
        "parts": WRAPPER.format("return (x * 2).bfloat16()"),
    },
}
DEFAULTS = {
    "build": SEQUENCE,
    "forward": "return h + self.body(h)",
    "change": "pass",
    "parts": "",
    "swapping": "",
    "use": "return net(x)",
}


def project(case):
    bodies = {name: indent(case[name], " " * 8) for name in ("build", "forward", "change")}
    sources = {"model": MODEL.format(**bodies), "parts": case["parts"], "swapping": case["swapping"]}
    return {f"{name}.py": HEAD + source for name, source in sources.items()}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_result_stays(case):
    case = DEFAULTS | case
    files, driver = project(case), function("drive(make)", f"net, x = Net(), make(3, 4)\nnet.change()\n{case['use']}")
    assert difference(files, fix(files, verify=False)[0], driver) is None


@pytest.mark.parametrize("case", [{}, FIELDS, CHAIN, NESTED])
def test_without_such_code_the_flag_goes(case):
    assert "inplace=False" in fix(project(DEFAULTS | case), verify=False)[0]["model.py"]
