"""Programs in which an edit is right only if something is presumed. `fix --no-verify` keeps what they compute."""

from textwrap import indent

import pytest
import torch
from support import fixing

PROGRAM = """\
import collections, contextlib, copy, heapq, json, math, random
import numpy, torch
from torch import nn
def renew(table):
    table["h"] = table["h"] * 2
def hand_in(table, h):
    table["h"] = h
    if len(h) < 9:
        raise ValueError
    table["h"] = h * 2
class Renew(nn.Module):
    def forward(self, table):
        renew(table)
        return table
class Box:
    def __init__(self, **given):
        self.h, self.is_on = None, False
        for name, value in given.items():
            setattr(self, name, value)
class Remember(nn.Module):
    def __init__(self, box=None):
        super().__init__()
        self.box = box
    def forward(self, x):
        self.last = x * 2
        return self.last
def carry(source, target):
    target["h"] = source["h"] * 2
    return source["h"]
def halve_and_fail(h):
    h *= 0.5
    return h @ h
def scale(a, b):
    a *= b.diagonal()
    b -= 1
class Net(nn.Module):
    def __init__(self, depth, extra=0):
        super().__init__()
        self.layers = nn.Sequential(*[Renew() for _ in range(depth)])
        self.box = Box()
        self.reader, self.memories = Remember(self.box), nn.ModuleList(Remember() for _ in range(2))
        self.num_layers, self.extra, self.settings = depth, extra, json.loads('{{"eps": 0.1}}')
    def forward(self, x):
        h = first = x * 2
{}
"""
COUNTS = [
    "len(self.layers)",
    "self.num_layers",
    "self.extra",
    "0 if self.training else 2",
    "int(0.2 * len(x))",
    "math.floor(len(x) / 5)",
    "max(len(x) - 3, 0)",
    "len(x[5:])",
    "random.randint(0, 0)",
]
LOOP = "for _ in range(count):\n    h = h * 2\nh += 1\nreturn h + first"
BUFFER = "out = h.new_zeros(count)\nfor k in range(count):\n    out[k] = h[k].sum()\nreturn out"
READ_BACK = "\nh += 1\nreturn h + table['h']"
WIDER = "torch.full((4,), 2.0)"
BODIES = [
    *(f"count = {count}\n{body}" for count in COUNTS for body in (LOOP, BUFFER)),
    *(f"for count in range(3):\n{indent(body, '    ')}" for body in (LOOP, BUFFER)),
    *(
        start + READ_BACK
        for start in (
            "table = {'h': None}\nfor key in ['h']:\n    table[key] = h",
            "made = {key: h for key in ['h']}\ntable = {'h': made.get('h', x)}",
            "table = self.layers({'h': h})",
            "table = {'h': h}\n[renew(table) for _ in self.layers]",
            "both = collections.defaultdict(dict)\nboth['a']['h'] = h\nboth['b']['h'] = x\ntable = both['a']",
            "rows = [h, x]\nrows[:0] = [x]\ntable = {'h': rows[1]}",
            "table = {'h': None}\ntry:\n    hand_in(table, h)\nexcept ValueError:\n    pass",
            "table = {'h': None}\nfor _ in x:\n    try:\n        break\n    finally:\n        table = {'h': h}",
        )
    ),
    "a, b = self.memories[0](h), self.memories[1](h)\na += b\nreturn a + self.memories[0].last",
    "box = Box(h=h)\nh += 1\nreturn h + box.h",
    "box = Box(is_on=True)\nh += 1\nreturn h + first if box.is_on else h",
    "self.box.h = h\nh += 1\nseen = self.reader.box.h * 1\nself.box.h = None\nreturn seen",
    "table = {'h': h}\nh = carry(table, table)" + READ_BACK,
    "h = x * 2\ntry:\n    h = halve_and_fail(h)\nexcept RuntimeError:\n    pass\nreturn h",
    "box = []\nwith contextlib.ExitStack() as stack:\n    stack.callback(box.append, x.T @ x)\n"
    "scale(box[0], box[0].view(4, 4))\nscale(h.T @ h, x.T @ x)\nreturn box[0]",
    "options = {'skip': True}\ncopy.deepcopy(options)['skip'] = False\n"
    "h += 1\nreturn h + first if options['skip'] else h",
    "rows = [h[0], h[1]]\nsame = rows\nout = h.new_zeros(len(rows))\nsame.pop()\n"
    "for k, row in enumerate(rows):\n    out[k] = row.sum()\nreturn out",
    *(f"h.{method}({WIDER})\nreturn h" for method in ("div_", "atan2_", "copysign_")),
    "h /= (x > 0).sum(0).clamp(min=1e-9)\nreturn h",
    "h /= (x > 0).sum(0) + self.settings.get('eps')\nreturn h",
    "h += torch.diff(x, prepend=torch.zeros(3, 1))\nreturn h",
    "h += nn.Parameter(torch.from_numpy(numpy.ones(4)))\nreturn h",
    "h += nn.Parameter(torch.tensor(numpy.ones(4)) / 2)\nreturn h",
    *(
        f"k = {k}\nhead, tail = h[:, :k], h[:, 2 * k :]\nhead += 1\nreturn head.sum() + tail.sum()"
        for k in ("-1", "len(x) - 4", "-int(len(x) / 3)")
    ),
    "end = 4.0\nh += torch.arange(end)\nreturn h",
    "h += pow(torch.arange(4), 0.5)\nreturn h",
    "h += torch.full((4,), 2**-1)\nreturn h",
    f"h += torch.broadcast_tensors(x, {WIDER})[1]\nreturn h",
    f"for weight, term in {{0.5: {WIDER}}}.items():\n    h += weight * term\nreturn h",
]


# Most of these raise in backward, and so get an edit that working code would not.
SAVED = "h = (h[:, :, None] * h[:, None]).exp()\n{}\nreturn h"
FILL = "out = x.new_zeros({})\nfor k in range({}):\n    out[k] = h[k].sum()\n"
BODIES += [
    f"rows = [1]\ncount = len(rows)\nrows.append(2)\n{FILL.format('len(rows)', 'count')}return out",
    f"rows = [1, 2]\ncount = len(rows)\nheapq.heappop(rows)\n{FILL.format('count', 'len(rows)')}return out",
    f"count = len(x)\nfor _ in (1, 2):\n{indent(FILL.format('count', 'len(x)'), '    ')}    x = x[:2]\nreturn out",
    "out = x.new_zeros(3)\nfor k in range(3):\n    row = h[k].sum()\n    row.unsqueeze_(0)\n"
    "    out[k] = row\nreturn out",
    "h += nn.functional.margin_ranking_loss(x, h * 2, torch.ones(3, 4), reduction='none')\nreturn h",
    f"torch.clamp_(h, min={WIDER})\nreturn h",
    *map(
        SAVED.format,
        (
            "h[torch.where(x > 0, True, False), 0] = 0",
            "h[torch.tensor([[v > 0 for v in row] for row in x.tolist()]), 0] = 0",
            "h[:, range(5, 4)] = 0",
            "h[0, :3].t_()",
            "h[:, :2] @= x.new_ones(4, 4)",
        ),
    ),
]
FILLS = [
    f"low = {low}\nh = h.exp()\nh[{index}] = low\nreturn h"
    for low in ("-1e9", "-(2**32) + 1")
    for index in ("h > 0", ":, 0")
]


@pytest.mark.parametrize(
    ("body", "dtype"), [*((body, torch.bfloat16) for body in BODIES), *((body, torch.float16) for body in FILLS)]
)
def test_the_result_is_kept(body, dtype):
    source = PROGRAM.format(indent(body, " " * 8))
    results = []
    for version in (source, fixing.fix({"model.py": source}, verify=False)[0]["model.py"]):
        exec(version, names := {})
        try:
            results.append(names["Net"](0)(torch.ones(3, 4, dtype=dtype, requires_grad=True)))
        except RuntimeError as error:
            if not results and "without overflow" in str(error):
                pytest.skip("this torch refuses the store itself")
            raise
    torch.testing.assert_close(*results)


def test_a_first_input_may_hold_integers():
    source = PROGRAM.format(indent("h[:, 0] = h[:, 0] / 4\nreturn h * h", " " * 8))
    results = []
    for version in (source, fixing.fix({"model.py": source}, verify=True)[0]["model.py"]):
        exec(version, names := {})
        results.append(names["Net"](0)(torch.arange(12).view(3, 4)))
    torch.testing.assert_close(*results)
