"""Edits hold for kinds of argument that the verifier's guesses do not include."""

from textwrap import dedent

import pytest
from support import fixing
from support.observing import difference

# Each `f` is called with the arguments in the last line.
PROGRAMS = {
    "integers that become fractions": """
        def f(x, n):
            h = x.softmax(-1)
            h /= n.sqrt()
            return h
        # make(3).bfloat16(), torch.tensor(2)
        """,
    "a buffer of integers": """
        def f(x, n):
            out = torch.zeros_like(n)
            for t in range(3):
                out[t] = x[t].sin() * 9
            return out
        # make.data(3, 2), torch.ones(3, 2).long()
        """,
    "a list in place of an integer index": """
        def f(x, at=0):
            h = x.exp()
            h[:, at] = h[:, at] * 2
            return h
        # make(3, 3), [0, 2]
        """,
    "a sparse factor": """
        def f(x, y):
            h = x @ x
            h *= y
            return h.softmax(-1)
        def unused(x, y):
            return f(x, y.coalesce())
        # make.data(3, 3), torch.eye(3).to_sparse()
        """,
    "a sparse factor that nothing shows": """
        def f(x, y):
            h = x @ x
            h *= y.float()
            return h.softmax(-1)
        # make.data(3, 3), torch.eye(3).to_sparse()
        """,
    "complex numbers that nothing shows": """
        def f(x):
            h = x * 2
            h[0] = h[1, :] * 2
            h[:, 1] *= 3
            h[::2] += 1
            return h.abs()
        # torch.fft.fft(make(3, 3))
        """,
    "a bound that is None": """
        def f(x, k: "int | None" = 2):
            h = x.erf().exp()
            h[:, :k] = 0
            return h
        # make(3, 4), None
        """,
    "a value that is narrower than its slice": """
        def f(x, k: int = 1):
            h = x.erf().exp()
            h[:, : k + 0] = x.mean(1, keepdim=True)
            return h
        # make(3, 4), 3
        """,
    "complex numbers": """
        def f(x):
            h = x * 2
            h[0] = h[1, :] * 2
            return h.abs()
        def unused(x):
            return f(torch.fft.fft(x))
        # torch.fft.fft(make(3, 3))
        """,
    "a transposed result that dropout draws over": """
        def f(x, hidden):
            h, _ = nn.GRU(13, 3, batch_first=True)(x)
            h.masked_fill_(hidden, 0)
            return nn.Dropout()(h)
        # make(2, 4, 13), torch.eye(4, 3).bool()
        """,
    "an array": """
        def f(x):
            h = x / 2
            h[:, 0] = h[:, 0] - 1
            return torch.as_tensor(h)
        # make.data(3, 3).numpy()
        """,
    "a signal that is shorter than a frame": """
        def f(x, hop=2):
            frames = x.size(0) // hop
            out = x.new_zeros(frames)
            for i in range(frames):
                out[i] = x[i * hop : (i + 1) * hop].mean()
            return out
        # make(3), 100
        """,
    "rows of another shape, late in a loop": """
        def row(x, t):
            if t * t > 900:
                return x.sum()
            return x.tanh()
        def f(x):
            out = torch.zeros_like(x)
            for t in range(len(x)):
                out[t] = row(x[t], t)
            return out
        # make(40, 2)
        """,
    "an index from a table that grows": """
        class Layout:
            def __init__(self):
                self.column = 0
        LAYOUTS = {"plain": Layout()}
        def register(name, layout):
            LAYOUTS[name] = layout
            return name
        def f(x, name="plain"):
            h = x.exp()
            h[:, LAYOUTS[name].column] *= 2
            return h
        # make(3, 3), register("wide", type("Wide", (), {"column": slice(2)}))
        """,
    "counts that also went into the target": """
        def f(x, counts):
            h = counts * x.softmax(-1)
            h -= torch.lgamma(counts + 1)
            return h
        # make(3).bfloat16(), torch.arange(3)
        """,
    "a buffer from an array": """
        class Net(nn.Module):
            def __init__(self, counts):
                super().__init__()
                self.register_buffer("prior", torch.as_tensor(counts / 2))
            def forward(self, x):
                h = x.sin()
                h += self.prior
                return h
        def f(x, counts):
            return Net(counts)(x)
        # make(3), torch.arange(3).numpy()
        """,
    "a shape that the write refuses": """
        def f(x, y):
            h = x.sin()
            try:
                h += y
            except RuntimeError:
                h = h + y.mean()
            return h
        # make(1), make(3)
        """,
    "frames with their channels last": """
        def f(x, step=2):
            n, c, h, w = x.shape
            out = x.new_zeros(n, c, h, w)
            for i in range(0, n, step):
                out[i : i + step] = x[i : i + step].tanh()
            return out.view(n, -1)
        # make(4, 5, 5, 3).permute(0, 3, 1, 2)
        """,
    "a fraction in a matrix of integers": """
        def f(boxes):
            out = boxes.new_zeros(len(boxes), 3)
            out[:, 0] = boxes[:, 0] + boxes[:, 2]
            out[:, 1] = boxes[:, 1] + boxes[:, 3]
            out[:, 2] = 0.5
            return out
        # torch.arange(8).view(2, 4)
        """,
    "a jump between a matrix's allocation and its stores": """
        def f(angles):
            for angle in angles:
                scale = torch.ones(3)
                if angle.abs().sum() == 0:
                    break
                scale[0] = angle.sum().cos()
                scale[1] = angle.sum().sin()
                scale[2] = angle.sum().exp()
            return scale
        # torch.tensor([1.0, 0.0])
        """,
    "an entry that is a number on one path": """
        def f(x):
            stats = torch.zeros(3)
            spread = x.std() if x.numel() > 1 else 0.0
            stats[0] = x.mean()
            stats[1] = spread
            stats[2] = x.max()
            return stats
        # make(1)
        """,
    "a column that is broadcast": """
        def f(scale, shift):
            affine = scale.new_zeros(scale.shape[0], 2, 3)
            affine[:, 0, 0] = scale[:, 0]
            affine[:, 1, 1] = scale[:, 1]
            affine[:, :, 2] = shift
            return affine
        # make(3, 2), make(3, 1)
        """,
    "an arm of another shape": """
        def f(x):
            peak = x[:, 0] if x.abs().max() < 1e5 else x.max()
            gains = x.new_zeros(len(x), 3)
            gains[:, 0] = peak
            gains[:, 1] = x[:, 1]
            gains[:, 2] = x[:, 2]
            return gains
        # make(2, 3) * 1e7
        """,
    "an argument of a lower rank": """
        def f(points):
            out = torch.zeros(len(points), 3)
            last = points[-1]
            out[:, 0] = last[0]
            out[:, 1] = last[1]
            return out
        # make(2, 3)
        """,
    "a squeeze that drops a channel of one": """
        def f(x):
            n, c, h, w = x.shape
            out = x.new_zeros(n, c, 8, 8)
            for i in range(n):
                out[i] = nn.functional.interpolate(x[i].unsqueeze(0), size=(8, 8)).squeeze()
            return out
        # make(2, 1, 5, 5)
        """,
    "a default that a branch nearly always replaces": """
        def f(x):
            out = torch.zeros_like(x)
            for i in range(len(x)):
                row = x.new_zeros(1)
                if x[i].norm() > 0:
                    row = x[i] / x[i].norm()
                out[i] = row
            return out
        # make(3, 4) * 0
        """,
    "a helper with a rare result": """
        def unit(v):
            return v / v.norm() if v.norm() > 0 else torch.zeros(1)
        def f(x):
            out = torch.zeros_like(x)
            for i in range(len(x)):
                out[i] = unit(x[i])
            return out
        # make(3, 4) * 0
        """,
    "a handler with another shape": """
        def f(x):
            out = torch.zeros_like(x)
            for i in range(len(x)):
                try:
                    row = torch.linalg.inv(x[i].diag()).diag()
                except RuntimeError:
                    row = torch.tensor(1.0)
                out[i] = row
            return out
        # make(3, 4) * 0
        """,
    "a sum of nothing": """
        def energy(row):
            return sum(v * v for v in row if v != 0)
        def f(x):
            out = x.new_zeros(len(x))
            for i in range(len(x)):
                out[i] = energy(x[i])
            return out
        # make(3, 4) * 0
        """,
    "an argument with a batch of one": """
        def f(x, y):
            sums = x.new_zeros(len(x), 3)
            sums[:, 0] = x.sum(1)
            sums[:, 1] = y.sum(1)
            sums[:, 2] = (x * y).sum(1)
            return sums
        # make(4, 5), make(1, 5)
        """,
    "integers beside narrower floats": """
        def f(x, ids):
            sums = torch.zeros(len(x), 3, dtype=torch.float64)
            sums[:, 0] = x.sum(1)
            sums[:, 1] = ids.sum(1)
            sums[:, 2] = x.mean(1)
            return sums
        # make(1, 3).half(), torch.full((1, 3), 30000)
        """,
    "a value with a spare axis": """
        def f(theta):
            pose = torch.eye(3).repeat(len(theta), 1, 1)
            pose[:, 0, 0] = theta.cos()
            return pose
        # make(1, 1)
        """,
    "a reduction that the caller chooses": """
        def f(pred, target, reduction="none"):
            losses = torch.zeros_like(pred)
            for t in range(len(pred)):
                losses[t] = nn.functional.mse_loss(pred[t], target[t], reduction=reduction)
            return losses
        # make(3, 4), make(3, 4), 'mean'
        """,
    "a width that a branch chooses": """
        class Net(nn.Module):
            def __init__(self, d=4, heads=1):
                super().__init__()
                width = 1 if heads > 16 else d
                self.fc = nn.Linear(d, width)
            def forward(self, x):
                out = torch.zeros_like(x)
                for t in range(x.size(1)):
                    out[:, t] = self.fc(x[:, t])
                return out
        def f(x, heads):
            return Net(4, heads)(x)
        # make(3, 5, 4), 32
        """,
    "a second argument through a layer": """
        class Net(nn.Module):
            def __init__(self, d=4, heads=1):
                super().__init__()
                self.fc = nn.Linear(d, d)
            def forward(self, x, style):
                h = x.tanh()
                h[:, 0] = self.fc(style)
                return h
        def f(x, style):
            return Net()(x, style)
        # make(3, 5, 4), make(1, 4)
        """,
    "a mask over the last two axes": """
        def f(x, mask):
            y = torch.exp(x)
            y[..., mask] = 0
            return y
        # make(3, 4), torch.arange(12).view(3, 4) > 4
        """,
    "a frozen parameter": """
        class Merged(nn.Module):
            def __init__(self):
                super().__init__()
                self.table = nn.Parameter(torch.ones(3))
            def merge(self, delta):
                self.table.add_(delta.exp())
        def f(delta, freeze=False):
            net = Merged()
            if freeze:
                net.requires_grad_(False)
            net.merge(delta)
            return net.table * 2
        # make(3), True
        """,
    "a leaf on one path only": """
        def f(x, own=True):
            w = nn.Parameter(x) if own else x * 2
            w *= 3
            return w
        # make(3), False
        """,
}


@pytest.fixture(scope="module", autouse=True)
def verifier():
    with fixing.shared_verifier():
        yield


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_the_edit_holds(program):
    source, _, arguments = dedent(program).rpartition("# ")
    files = {"model.py": f"import torch\nfrom torch import nn\n{source}"}
    after, findings = fixing.fix(files, verify=True)
    assert findings
    assert difference(files, after, f"def drive(make):\n    return f({arguments})") is None
