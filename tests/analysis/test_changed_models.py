"""Another file hooks, alters or takes apart a model. `fix --no-verify` keeps what that file then sees."""

import sys
from textwrap import indent

import pytest
import torch
from support import fixing

MODEL = """\
from collections import OrderedDict
import torch
from torch import nn
Norm = nn.LayerNorm
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.norm = nn.Linear(4, 4), Norm(4)
        self.tail = nn.Sequential(OrderedDict([("scale", nn.LayerNorm(4)), ("act", nn.ReLU(inplace=True))]))
        self.register_buffer("mean", torch.zeros(4))
        self.register_buffer("spread", torch.ones(4))
    def forward(self, x):
        h = self.stem(x)
        h += x
        y = self.norm(h)
        y += 1
        out = nn.functional.batch_norm(self.tail(h) + h + y, self.mean, self.spread, training=True)
        self.spread.clamp_(min=0.01)
        return out
class Small(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.act = nn.Linear(4, 4), nn.ReLU(inplace=True)
    def forward(self, x):
        return self.act(self.stem(x))
"""
USER = """\
import copy
import torch
from torch import nn
import model
class Spy:
    def __init__(self, watched, seen):
        self.watched = watched
        {hook}
def put(owner, name, layer):
    {put}
def run(x):
    net, seen = model.Net(), []
{body}
    return [net(x), net.spread, *seen]
"""
KEEP = "lambda layer, given, output: seen.append(output)"
STRIP = "for name, layer in net.named_children():\n    if isinstance(layer, nn.LayerNorm):\n        {}"
RUNS_THE_REST = (
    "h, small = x, globals()['model'].__dict__['small'.title()]()\n"
    "for each in Spy(small, seen).rest:\n    seen.append(h := each(h))"
)
USES = {
    "running statistics": {"body": "pass"},
    "a hook through another name": {
        "hook": f"self.watched.register_forward_hook({KEEP})",
        "body": "Spy(net.stem, seen)",
    },
    "a hook that calls its layer self": {
        "body": "def keep(self, given, output):\n    seen.append(output)\nnet.stem.register_forward_hook(keep)"
    },
    "a hook on a named entry": {"body": f"net.tail.scale.register_forward_hook({KEEP})"},
    "an empty sequence in its place": {"body": STRIP.format("setattr(net, name, nn.Sequential())")},
    "a helper that replaces it": {
        "put": "setattr(owner, name, layer)",
        "body": STRIP.format("put(net, name, nn.Identity())"),
    },
    "a named entry replaced": {"body": "net.tail.scale = nn.Identity()"},
    "a patched forward": {"body": "net.norm.forward = lambda given: given"},
    "a patched global": {"body": "model.Norm = nn.Identity\nnet = model.Net()"},
    "a model found by name, and regrouped": {
        "hook": "self.rest = nn.Sequential(*list(watched.children())[1:])",
        "body": "h = x - 1\nseen += [Spy(getattr(model, 'small'.title())(), seen).rest(h), h]",
    },
    "regrouped in order, and tapped": {
        "hook": "self.rest = nn.Sequential(*list(watched.children())[:2])",
        "body": RUNS_THE_REST,
    },
    "regrouped in a list": {
        "hook": "self.rest = list(watched.children())",
        "body": RUNS_THE_REST,
    },
    "regrouped from its table": {
        "hook": "self.rest = nn.ModuleList(watched._modules.values())",
        "body": RUNS_THE_REST,
    },
    "a copy regrouped": {
        "hook": "self.rest = nn.Sequential(*copy.deepcopy(watched).children())",
        "body": RUNS_THE_REST,
    },
    "a loaded model that is called self": {
        "body": "self, h = copy.copy(getattr(model, 'net'.title())()), x\n"
        "for each in self.tail:\n    seen.append(h := each(h))"
    },
    "a model found by name": {
        "body": "found, h = getattr(model, 'net'.title())(), x\nfor each in found.tail:\n    seen.append(h := each(h))"
    },
}


@pytest.mark.parametrize(
    "other",
    [
        "def convert(net):\n    for name, child in net.named_children():\n"
        "        net.add_module(name, convert(child))\n    return net\n",
        "def head(layers):\n    body = nn.Sequential(layers)\n    return nn.Sequential(*list(body.children())[1:])\n",
        "class Head(nn.Module):\n    def __init__(self, net):\n"
        "        self.body = nn.Sequential(*list(net.children())[:-1])\n"
        "    def forward(self, x):\n        return self.body(x)\n",
    ],
)
def test_code_that_keeps_the_order_of_the_layers_or_lists_other_ones_leaves_the_flag_free(other):
    files, _ = fixing.fix({"model.py": MODEL, "other.py": f"from torch import nn\n{other}"}, verify=False)
    assert "nn.Linear(4, 4), nn.ReLU(inplace=False)" in files["model.py"]


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_the_user_sees_the_same(use, monkeypatch):
    parts = {"hook": "pass", "put": "pass", **use, "body": indent(use["body"], "    ")}
    files = {"model.py": MODEL, "user.py": USER.format(**parts)}
    results = []
    for version in (files, fixing.fix(files, verify=False)[0]):
        monkeypatch.setitem(sys.modules, "model", model := type(sys)("model"))
        exec(version["model.py"], vars(model))
        exec(version["user.py"], names := {})
        torch.manual_seed(0)
        results.append(names["run"](torch.randn(3, 4)))
    torch.testing.assert_close(*results)
