"""Functions that work on any device, although an index, a value or a buffer in them is always on the CPU."""

import contextlib

import torch
from support.planning import propose

from deinplace.syntax.code import apply
from deinplace.transforms.editing.rendering import render

_STORES = {
    "row": "y[1] = torch.ones(4)",
    "first row": "y[0] = torch.ones(4)",
    "columns": "y[:, 1:3] = torch.rand(3, 2)",
    "last columns": "y[:, 2:] = torch.rand(3, 2)",
    "entry": "y[1, 2] = torch.rand(())",
    "two stores": "y[1], y[2] = torch.ones(4), torch.rand(4)",
    "row that is moved": "y[1] = x[0].cpu()",
    "permuted rows": "y[torch.randperm(3)] = x",
    "permuted columns": "order = torch.randperm(4)\ny[:, order] = x",
    "dropped columns": "dropped = torch.randperm(4)[:2]\ny[:, dropped] = 0",
    "columns of a range": "y[:, torch.arange(2)] = x[:, 2:]",
    "columns added to": "order = torch.randperm(4)\ny[:, order] += x",
    "last axis": "order = torch.randperm(4)\ny[..., order] = x",
    "scalar under an index": "y[:, torch.arange(2)] = torch.rand(())",
    "mask": "mask = torch.rand(3, 4) > 0.5\ny[mask] = 0",
    "mask in the index": "y[..., ~(torch.arange(4) < 2)] = 0",
    "scaled row": "y[1] = torch.rand(4) * rate",
    "mask of columns": "mask = torch.rand(4) > rate\ny[..., mask] = 0",
    "mask that is moved": "mask = (y > 0.5).cpu()\ny[mask] = 0",
    "mask that is moved, on both sides": "mask = (y > 0.5).cpu()\ny[mask] = 2 * y[mask]",
    "scalar under a mask": "y[y > 0.5] = torch.rand(())",
    "copy": "y.copy_(torch.rand(3, 4))",
    "copy into a row": "y[1].copy_(torch.rand(4))",
    "fill": "y.fill_(torch.rand(()))",
    "scalar operand": "y *= torch.rand(())",
    "scalar operand of a row": "y[1] += torch.rand(())",
}
_BUFFERS = {
    "first state": """\
out = x.new_zeros(3, 4)
for t in range(3):
    if t == 0:
        out[t] = torch.ones(4)
    else:
        out[t] = torch.tanh(out[t - 1] * x[t])
return out""",
    "seed": """\
out = torch.zeros_like(x)
out[0] = torch.ones(4)
for t in range(1, len(x)):
    out[t] = torch.tanh(out[t - 1] * x[t])
return out""",
    "rows that are moved": """\
out = torch.zeros_like(x)
for t in range(len(x)):
    out[t] = x[t].exp().cpu()
return out""",
    "buffer on the CPU": """\
out = torch.zeros(3, 4)
for t in range(3):
    out[t] = x[t].exp()
return out.to(out.device)""",
    "matrix": """\
m = x.new_zeros(2, 2)
m[0, 0] = x[0, 0].cos()
m[0, 1] = torch.full((), 0.5)
m[1, 1] = x[0, 0].sin()
return m""",
    "batch of matrices": """\
m = x.new_zeros(3, 2, 2)
m[:, 0, 0] = x[:, 0].cos()
m[:, 0, 1] = torch.rand(3)
m[:, 1, 1] = x[:, 0].sin()
return m""",
}
BODIES = {name: f"y = x.sigmoid()\n{store}\nreturn y" for name, store in _STORES.items()} | _BUFFERS


def versions(name):
    """Returns a case's source, and then what each of its edits gives, of those that a run on the CPU would pass."""
    original = "import torch\n\n\ndef f(x, rate=0.5):\n" + "".join(
        f"    {line}\n" for line in BODIES[name].splitlines()
    )
    code, proposals = propose(original)
    found = [original]
    for edit in (edit for proposal in proposals for edit in proposal.candidates):
        source = apply(original, render(code, [edit]))
        with contextlib.suppress(RuntimeError, TypeError, IndexError):
            exec(source, names := {})
            names["f"](torch.randn(3, 4))
            found.append(source)
    return found
