"""Where an error is expected of a write that has to stay, and which cure it gets."""

from textwrap import dedent

import pytest
from support import fixing
from support.planning import propose

HOOKS = "with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda copy: copy):"
BLOCKS = """
import torch
import absent
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = absent.ModuleList()
        for width in (3, 3):
            block = {layer}
            self.blocks.append(block)
    def forward(self, x):
        out = self.blocks[0](x)
        out += x
        return out
"""
FUSED = BLOCKS.format(layer="absent.ConvBnReLU2d(width)")
FROZEN_TABLE = """
import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.words = torch.nn.Embedding(5, 3).requires_grad_(False)
        self.words.register_forward_hook(lambda layer, given, out: out.requires_grad_(True))
    def forward(self, ids, extra):
        out = self.words(ids)
        out[:, 0] = extra
        return out
"""


def fixed(source):
    files, findings = fixing.fix({"model.py": dedent(source)}, verify=False)
    return files["model.py"], [(each.likely_error, each.fixed) for each in findings]


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        ("absent.ConvBnReLU2d(width)", True),
        ("absent.ConvBlock(width, activation=torch.nn.Tanh())", True),
        ("absent.DenseLayer(width, act={'kind': 'relu'})", True),
        ("absent.ConvLeakyReLU(width)", False),
        ("absent.ReLUConv(width)", False),
        ("absent.ConvBlock(width, act='gelu')", False),
        ("absent.ConvBlock(width, act='relu', order='nac')", False),
        ("absent.Perceptron(width, act='relu')", False),
    ],
)
def test_a_layer_of_a_library_that_ends_in_an_activation_keeps_its_result(layer, expected):
    text, findings = fixed(BLOCKS.format(layer=layer))
    assert findings == [(expected, expected)]
    assert (HOOKS in text) == expected
    assert "out += x" in text
    assert fixed(text) == (text, [(False, False)])


@pytest.mark.parametrize(
    "addition",
    [
        "def clip(weight):\n    weight.data.clamp_(-1, 1)",
        "noisy = torch.nn.RReLU()",
        "scripted = torch.jit.script(Model())",
    ],
)
def test_autograd_makes_no_copies_where_that_could_show(addition):
    assert fixed(FUSED + addition) == (FUSED + addition, [(True, False)])


def test_other_saves_are_copied_by_autograd_only_once_a_run_has_shown_the_error():
    source = dedent("""
        import torch
        def grow(x):
            kept = [x.sin()]
            kept[0].relu_()
            kept.append(kept[0])
            kept[0].mul_(2)
            return kept
        """)
    assert HOOKS not in fixed(source)[0]
    files, findings = fixing.fix({"model.py": source}, verify=True)
    assert HOOKS in files["model.py"]
    assert [each.run for each in findings if each.likely_error] == ["repaired"]


def test_a_write_that_autograd_refuses_gets_no_copy_of_a_save():
    source = """
        def blank(x, soft):
            whole = x.sin()
            left, right = whole.chunk(2)
            for _ in range(2):
                if soft:
                    extra = left.cos()
                else:
                    left = left.reshape(-1).float()
                    left[0] = 0
            return whole, extra
        """
    assert fixed(source) == (dedent(source), [(True, False)])


def test_an_error_that_outlives_its_edit_is_reported():
    text, findings = fixed("""
        def mix(x):
            y = x.exp()
            kept = [y]
            y.relu_()
            y += 1
            return kept, y
        """)
    assert any(proposal.likely_error for proposal in propose(text)[1]) == ((True, False) in findings)


def test_an_output_that_a_hook_makes_a_leaf_is_copied_only_then():
    text, findings = fixed(FROZEN_TABLE)
    assert findings == [(True, True)]
    assert "if out.is_leaf and out.requires_grad and torch.is_grad_enabled():\n            out = out.clone()" in text
    assert fixed(text)[0] == text


def test_state_that_a_step_saves_and_returns_is_copied_for_backward():
    text, findings = fixed("""
        import torch
        def step(x, state=None):
            (total,) = state or [torch.zeros_like(x)]
            total += x.sin()
            return x * total, [total]
        """)
    assert findings == [(True, True)]
    assert "x * total.clone()" in text


def test_a_layer_that_is_looked_up_by_name_is_followed():
    text, _ = fixed("""
        from torch import nn
        class Block(nn.Module):
            def __init__(self, axes):
                super().__init__()
                self.mix = getattr(nn, f"Conv{axes}d")(3, 3, 1)
            def forward(self, x):
                out = self.mix(x)
                out += x
                return out
        """)
    assert "out = out + x" in text


def test_set_up_in_a_helper_of_the_constructor_goes_under_no_grad():
    text, findings = fixed("""
        from torch import nn
        class Head(nn.Module):
            def __init__(self):
                super().__init__()
                self.out = nn.Linear(3, 3)
                self._shift()
            def _shift(self, prior=None):
                self.out.bias[:2] += 1.0 if prior is None else prior.log()
        """)
    assert findings == [(True, True)]
    assert "no_grad" in text


RECURRENT = """
import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = torch.nn.LSTM(3, 3)
    def forward(self, x):
        out, _ = self.rnn(x)
        first = out[0]
        out += 1
        return out + first
"""
BANK = """
import torch
class Lookup(torch.autograd.Function):
    @staticmethod
    def backward(context, gradient):
        x, bank = context.saved_tensors
        {}
        return gradient @ bank, None
"""


@pytest.mark.parametrize(
    ("other", "is_cured"),
    [
        (BANK.format("pass"), True),
        (BANK.format("bank.add_(x.mean(0))"), False),
        ("from torch.func import grad\ndef saliency(model, x):\n    return grad(lambda v: model(v).sum())(x)\n", False),
        ("import torch\ndef export(model):\n    return torch.jit.script(model)\n", False),
        ("import re\ndef pattern(text):\n    return re.compile(text)  # not torch.func\n", True),
    ],
)
def test_no_copies_are_kept_where_another_file_needs_the_saved_tensors_themselves(other, is_cured):
    files, _ = fixing.fix({"model.py": RECURRENT, "other.py": other}, verify=False)
    assert (HOOKS in files["model.py"]) == is_cured
