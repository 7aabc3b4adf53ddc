"""One small program for each kind of fault that the generator has found."""

from textwrap import dedent, indent

import pytest
from generated.drivers import SCRIPT_DRIVER, calling
from generated.evidence import describe
from generated.files import Program, file_text
from generated.properties import Trial
from support.observing import difference

# Bodies of `run(x, y, w, flag, n)`.
BODIES = {
    "a view of a copy": "m = x.sin(); m[order][0].sigmoid_(); return m",
    "a diagonal is no reference": "m = y.sigmoid(); m.diagonal().add_(w.double()); return m",
    "a view gains a gradient by a part": """
        m = y.cumsum(0)
        m.t_()
        m[0].mul_(w)
        k = y.sin() * torch.clamp_(m, min=0)
        return m
        """,
    "a row is no reference": "m = x.sin(); F.hardtanh_(m[:, 1]); return m",
    "a row outlives its loop": """
        m = torch.zeros(3, 3)
        for i in range(0, 3, 2):
            m[..., i] += w
            v = m[..., i]
        m.index_fill_(0, order[:1], 2.0)
        return v
        """,
    "data has its own version": "m = x.reshape(9).view(3, 3); y *= m.data; m[0] += w",
    "NumPy has its own version": "g = torch.from_numpy(x.detach().numpy()); m = F.gelu(x); g *= y; return m",
    "a write through data": "m = x + x; m.sigmoid_(); m.data[0].bernoulli_(0.5); m *= x; return m",
    "a helper's write through data": """
        def helper(t):
            m = t.sigmoid()
            m.data[0].neg_()
            return m
        m = helper(x)
        m += 1
        return m
        """,
    **{
        f"a write to memory that is lent by `{lend}`": f"""
            m, box = x.sigmoid(), torch.empty(0)
            {lend}
            out = m * y
            if n > 5:
                m += 1
            box[1] = w.detach()
            return out
            """
        for lend in ("box.data = m", "box.set_(m.detach())")
    },
    **{
        f"a write to memory that is shared by `{share}`": f"""
            import copy
            box = sorted([x.cos(), x.sin()], key=len)
            out = box[1] @ w
            if n > 1:
                box[0] = {share}(box[1].detach())
            box[0].add_(x)
            return out
            """
        for share in ("copy.copy", "torch.from_dlpack")
    },
    "an operand in memory that NumPy shares with the target": """
        import itertools
        import numpy as np
        box = itertools.repeat(x.sin())
        m = torch.as_tensor(np.asarray(next(box).detach()))
        for _ in range(n):
            m -= w.sin()
            out = next(box).index_add_(0, order, m) + m
        return out, m
        """,
    "a buffer by its table": (
        "m, box = w.sin(), nn.Module(); box.register_buffer('a', m); return box._buffers['a'].mul_(x[0]), m"
    ),
    "a tensor that is attached to another": "m = x.sin(); box = m * 2; box.extra = m; return box.extra.tanh_(), m",
    "a draw in the order of a caller's layout": "m = y.clone(); m.masked_fill_(x > 0, 0.5); m.normal_(); return m + x",
    "a draw for what follows it": "m = y.sin(); m.masked_fill_(x > 0, 0.5); return (m * 2).normal_() + m + x",
    **{
        f"a caller's layout shows in `{use}`, after `{write}`": f"""
            def filled(t):
                m = t.sin()
                m.masked_fill_(x > 0, 0.5)
                return m
            def window(t):
                return t.as_strided((2, 2), (1, 2))
            def double(t):
                t.t().contiguous().mul_(2)
            {write}
            return {use}, m
            """
        for write in ("m = filled(y)", "m = y.sin(); m.masked_fill_(x > 0, 0.5)")
        for use in ("window(m * 2)", "m.stride()", "m.is_contiguous()", "m.t().contiguous().mul_(2)", "double(m)")
    },
    "a helper's slice is addressed by another": """
        def part(t):
            m = t.sin()[:, 1:]
            m += 1
            return m
        def window(t):
            return t.as_strided((2, 2), (1, 2))
        return window(part(x))
        """,
    "a draw after `out=`": "m = torch.stack([w, w, w]); torch.sin(y, out=m); m.uniform_(); return m",
    **{
        f"a named column of the target in `{write}`": f"m = x.sin(); column = m[..., 0]; {write}; return m"
        for write in ("m += column", "m.add_(column)")
    },
    "`out=` keeps its layout": "m = torch.ones(3, 3); m[0] = w; torch.mul(-y, x, out=m); return m.view(9)",
    "a dtype that is given by position": "m = x.sin(); m *= m.softmax(-1, torch.float64); return m",
    "a write through data to a saved result": (
        "m = x.tanh(); both = sum([[m], [m * 2]], []); m.data[0].sigmoid_(); both[1][1, :] = w; return both[0]"
    ),
    "an operand that is a view of another argument": """
        def scale(a, b):
            a *= b
        m = x.t() * 2
        scale(m, m.diagonal())
        return m
        """,
    "a row beside a store into another": "m = x.sin(); v = m[0]; m[1][2] += 0.5; m.mul_(2); return v",
    "an operand that overlaps its target, and is saved": "m = x * 2; m[:2, 1:] *= m[1:, :2]; m += m; return m",
    "a bound method": "m = x.sin(); plus = m.add; m -= x; return plus(m)",
    "a flag that may be off": "m = torch.tanh(y); F.leaky_relu(m, 0.1, inplace=flag); return m",
    "an operand written later in its expression": "m = x * x.clamp_(-1, 1); x.add_(1); return m",
    "an operand that overlaps the target": "m = x.t(); m[:2, 1:] *= m[1:, :2]",
    "a tensor in an exception": """
        m = x.sin()
        try:
            raise KeyError(m)
        except KeyError as error:
            g = error.args[0]
        m *= 2
        return g
        """,
    "a buffer that constants replace": """
        m = x.clone()
        for i in range(3):
            for j in range(3):
                m[i][j] = 1
        return m
        """,
    "an edit saves what a later write changes": """
        m = x.flip(0)
        for _ in range(n):
            F.silu(m, inplace=True)
        return m.mul_(0.5) + m
        """,
    "an edit that does not cure": """
        m = (-x).tanh_()
        with torch.no_grad():
            m /= x
        return m
        """,
    "one edit allows another": """
        m = 0
        for _ in range(n):
            m += x
            m[1:, 0] += m.sum()
        return m
        """,
    "a key of a dictionary": "m = x.sin(); kept = list({m: 1}); m += x; return kept",
    "a sum of lists": "m = x.sin(); kept = sum([[m], [m * 2]], []); m /= 2; return kept",
    "a context manager": """
        class Lend:
            def __init__(self, item):
                self.item = item
            def __enter__(self):
                return self.item
            def __exit__(self, *error):
                pass
        m = x.sin()
        with Lend(m) as lent:
            pass
        m += 1
        return lent
        """,
    "a forward hook": """
        m, kept, layer = x.sin(), [], nn.Tanh()
        layer.register_forward_hook(lambda module, given, result: kept.append(given[0]))
        layer(m)
        m -= 1
        return kept
        """,
    "the result of an in-place layer is its input": """
        m = x * w
        g = nn.ELU(inplace=True)(next(iter([m])))
        x += g.sin()
        m.div_(2)
        return g
        """,
    "out is an expression": "m = y.double(); return torch.cumsum(m.detach(), 0, out=y * 2)",
    "a column scales the slice that holds it": "m = x.sin(); g = m; m[:, :2] *= m[:, :1]; return g",
    "a layer is given what may be its caller's tensor": """
        m = torch.zeros_like(x)
        m.add_(w)
        g = nn.ReLU(inplace=True)(m.type_as(x))
        m += x
        return g
        """,
    "an allocation that is used before out": """
        m = torch.zeros(3, 3)
        m += w
        torch.sin(y, out=m)
        """,
    "a key of a dictionary is written to": """
        v = w.sin()
        box = list({v: 1})
        try:
            box[0][-1] = x.sum()
        except KeyError:
            box[0] += x
        finally:
            box[0] += w
        return v
        """,
    "an entry that another branch replaces": """
        box = [x, x * 2]
        if not flag:
            v = w
        elif not flag:
            box[-1] = x
        else:
            m = box[-1].sigmoid_()
        return box[-1]
        """,
    "an attribute set on a tensor": "m = x * 2; m.extra = x; m += 2; torch.sin(m, out=m.extra)",
    "an operand shared through NumPy": "v = w.sin(); g = torch.from_numpy(v.detach().numpy()); v *= g; return v",
    "a cure allows the functional form": "m = y.flip(0); m[order - 3] *= m; return m",
}
MODULES = {
    **{
        f"no step over `{steps}`, where `n` passes for a tensor": f"""
            class Net(nn.Module):
                def forward(self, x, y, w, flag, n):
                    for i in {steps}:
                        y = y * y
                    y += 1
                    return x
            run = Net()
            """
        for steps in ("range(n - 1)", "range(n // 2)", "torch.zeros((n - 1, 3))", "x.new_ones(n - 1)", "'a' * (n - 1)")
    },
    "no step over a count that was lowered in place": """
        class Net(nn.Module):
            def forward(self, x, y, w, flag, n):
                n -= 1
                for i in range(n):
                    y = y * y
                y += 1
                return x
        run = Net()
        """,
    "a cast of a receiver that is an expression": """
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.state = torch.ones(3, 3).long()
            def forward(self, x, y, w, flag, n):
                m = (self.state * 3).long()
                if n > 5:
                    self.state = x
                return (m - 1).mul_(self.state)
        run = Net()
        """,
    "a closure casts an attribute": """
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.state = torch.zeros(3, 3)
            def forward(self, x, y, w, flag, n):
                m = -x
                m -= y - self.state
                def widen():
                    self.state = self.state.double()
                    return m
                return widen()
        run = Net()
        """,
    "an attribute of a class": """
        class Shared:
            item = None
        def run(x, y, w, flag, n):
            Shared.item = x
            box = Shared()
            box.item += y.sin()
            box.item += y.sin()
        """,
    "a helper is given a row of an argument": """
        def _mark(x, y, w, flag, n):
            x[n] = 1
        def run(x, y, w, flag, n):
            v, m, g = w, x, x
            m = _mark(m.sigmoid(), m, v.detach().clone(), flag, n)
            return _mark(g[0], m, v.sigmoid(), flag, n)
        """,
}
SCRIPTS = {
    "an operand that is written under another parameter's name": """
        def wrapped(function):
            return lambda x, *rest: function(x, *rest)
        @wrapped
        def scale(a, b):
            return a * b.uniform_()
        w0 = torch.randn(3, 3, requires_grad=True)
        m = scale(w0.sin(), w0 * 2)
        m1 = scale(m, m)
        m += 1
        """,
    "a row outlives its loop in a script": """
        x = torch.randn(3, requires_grad=True)
        m = torch.full((3, 3), 2.0)
        for i in range(3):
            m[i, :] += x
            w = m[i, :]
        m[:, :2] += m[:, :2]
        """,
    "a script nests two buffers": """
        w = torch.randn(3, requires_grad=True)
        m1 = torch.full((3, 3), 2.0)
        for i in reversed(range(3)):
            m1[i, :] += w
            m2 = torch.zeros(3, 3)
            for j in range(3):
                m2[j] *= w
        """,
    "out has another dtype": """
        def total(out, terms):
            torch.cumsum(terms.detach(), 0, out=out)
            return out
        w = torch.randn(3, requires_grad=True)
        m1 = total(torch.zeros(3, 3), torch.stack([w, w, w.double()]))
        total((w.expand(3, 3) > 0).clamp(min=-0.5), m1)
        """,
    "a script fills an alias": """
        w0 = torch.randn(7, 3, requires_grad=True)
        x, y, w = w0[:3] * 1, w0[3:6] * 1, w0[6] * 1
        m = x
        for i in range(3):
            m[i] = w
        """,
}


def _program(source, driver):
    return Program({"model.py": file_text(source)}, driver)


PROGRAMS = {
    **{
        name: _program(f"def run(x, y, w, flag, n):\n{indent(dedent(body), '    ')}", calling("run"))
        for name, body in BODIES.items()
    },
    **{name: _program(dedent(source), calling("run")) for name, source in MODULES.items()},
    **{name: _program(dedent(source), SCRIPT_DRIVER) for name, source in SCRIPTS.items()},
}


@pytest.mark.parametrize("program", [pytest.param(each, id=name) for name, each in PROGRAMS.items()])
def test_no_fault(program):
    failures = Trial(program).run(verify=False).failures
    assert not failures, describe(program, failures[0])
    # This raises if the program does not run, in which case it would test nothing.
    assert difference(program.files, program.files, program.driver) is None
