"""The tracer, on faulty and sound code. A comment such as `# write` marks the line that a report must name."""

import gc
import sys

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

import deinplace
from deinplace.diagnose.saved import Saved, WatchedStorage

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def leaf(*shape):
    return torch.randn(*shape, requires_grad=True)


def store_through_view():
    p = leaf(3, 4).softmax(-1)  # saved
    p.t()[0] = 0  # write
    p.sum().backward()


def layer_flag():
    relu = nn.ReLU(inplace=True)  # layer
    h = leaf(3).sigmoid()  # saved
    relu(h).sum().backward()  # write


def flag_set_later():
    layers = nn.Sequential(nn.ReLU(inplace=True), nn.Tanh(), nn.ReLU())
    layers[2].inplace = True  # layer
    layers(leaf(3) * 1).sum().backward()  # saved write


def write_in_a_closure():
    w = leaf(3)

    def closure():
        h = w.exp()  # saved
        h += 1  # write
        h.sum().backward()
        return h.sum()

    torch.optim.LBFGS([w], max_iter=1).step(closure)


def weights_loaded():
    net = nn.Linear(2, 2)
    out = net(leaf(2))  # saved
    net.load_state_dict(nn.Linear(2, 2).state_dict())  # write
    out.sum().backward()


def write_in_a_checkpoint():
    def block(x):
        h = x.sigmoid()  # saved
        h *= 3  # write
        return h.sin()

    checkpoint(block, leaf(2), use_reentrant=False).sum().backward()


def hidden_write_then_real_one():
    h = leaf(3).exp()  # saved
    h.data.add_(1)
    h += 1  # write
    h.sum().backward()


def out_keyword():
    noise = torch.ones(3)
    y = leaf(3) * noise  # saved
    torch.randn(3, out=noise)  # write
    y.sum().backward()


def inside_checkpoint():
    def block(x):
        h = x.tanh()  # saved
        h *= 2  # write
        return h

    checkpoint(block, leaf(3), use_reentrant=True).sum().backward()


def max_norm():
    table = nn.Embedding(4, 3, max_norm=0.1)  # layer
    scores = leaf(3) * table.weight  # saved
    (scores.sum() + table(torch.tensor([1])).sum()).backward()  # write


def step_before_backward(**options):
    net = nn.Linear(3, 1)
    optimizer = torch.optim.Adam(net.parameters(), **options)
    score = net(leaf(2, 3))  # saved
    score.sum().backward(retain_graph=True)
    optimizer.step()  # write
    score.mean().backward()


def foreach_step():
    step_before_backward(foreach=True)


def fused_step():
    step_before_backward(fused=True)


def update_by_hand():
    w = leaf(3)
    loss = (w * w).sum()  # saved
    with torch.no_grad():
        w -= 0.1  # write
    loss.backward()


def carried_state():
    cell, hidden = nn.RNNCell(3, 3), None
    optimizer = torch.optim.SGD(cell.parameters(), 0.1)
    for _ in range(5):
        hidden = cell(leaf(1, 3), hidden)  # saved
        hidden.sum().backward(retain_graph=True)
        optimizer.step()  # write


def reused_forward():
    net = nn.Linear(3, 1)
    optimizer = torch.optim.SGD(net.parameters(), 0.1)
    score = net(leaf(2, 3))  # saved
    for _ in range(3):
        score.square().sum().backward(retain_graph=True)
        optimizer.step()  # write


class Running(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("scale", torch.ones(3))

    def forward(self, x):
        self.scale.mul_(0.9)  # write
        return x * self.scale  # saved


def buffer_between_forwards():
    module = Running()
    (module(leaf(3)) + module(leaf(3))).sum().backward()


def data_write():
    h = leaf(3).exp()  # saved
    h.data += 1  # write
    h.sum().backward()


def data_assignment():
    w = leaf(3)
    loss = (w * w).sum()  # saved
    w.data = w.data - 0.1  # write
    loss.backward()


def leaf_write():
    leaf(3)[0] = 1  # write


def split_write():
    q, _ = (leaf(4) * 1).chunk(2)
    q *= 2  # write


def base_of_split_write():
    whole = leaf(4) * 1
    q, _ = whole.chunk(2)
    whole += 1  # write
    return q.sin()


def hook_write():
    net = nn.Linear(3, 3)
    net.register_full_backward_hook(lambda *_: None)
    F.relu(net(leaf(3)), inplace=True)  # write


def vmap_write():
    def fill(x):
        total = torch.zeros(3)
        total += x  # write
        return total

    torch.vmap(fill)(leaf(2, 3))


FAULTY = [
    (store_through_view, "error", "overwrite"),
    (layer_flag, "error", "inplace-layer"),
    (flag_set_later, "error", "inplace-layer"),
    (hidden_write_then_real_one, "error", "overwrite"),
    (out_keyword, "error", "overwrite"),
    (inside_checkpoint, "error", "overwrite"),
    (max_norm, "error", "embedding-max-norm"),
    (step_before_backward, "error", "optimizer-step"),
    (foreach_step, "error", "optimizer-step"),
    (update_by_hand, "error", "optimizer-step"),
    (carried_state, "error", "carried-state"),
    (reused_forward, "error", "reused-forward"),
    (buffer_between_forwards, "error", "buffer-update"),
    (leaf_write, "error", "leaf-write"),
    (split_write, "error", "split-write"),
    (base_of_split_write, "error", "split-write"),
    (hook_write, "error", "backward-hook"),
    (vmap_write, "error", "vmap-write"),
    (data_write, "warning", "data-write"),
    (data_assignment, "warning", "data-write"),
    (fused_step, "warning", "fused-step"),
    (write_in_a_closure, "error", "overwrite"),
    (weights_loaded, "error", "optimizer-step"),
    (write_in_a_checkpoint, "warning", "checkpoint-write"),
]


def raises(program):
    try:
        program()
    except RuntimeError:
        return True
    return False


def marks(place):
    return place.text.partition("#")[2].split()


@pytest.mark.parametrize(("program", "level", "cause"), FAULTY)
def test_a_fault_is_named_once_with_its_cause(program, level, cause):
    assert raises(program) == (level == "error")
    try:
        with deinplace.trace() as found:
            program()
    except RuntimeError:
        assert found.faults[0].ended_run
    [fault] = found.faults
    assert (fault.level, fault.cause.name) == (level, cause)
    assert "write" in marks(fault.write)
    assert fault.ended_run or "saved" in marks(fault.saves[0].place)
    assert "layer" in marks(fault.layer) if cause in ("inplace-layer", "embedding-max-norm") else not fault.layer


@pytest.mark.gpu
@pytest.mark.parametrize(("program", "level", "cause"), FAULTY)
def test_a_fault_is_named_on_a_gpu(program, level, cause):
    with torch.device("cuda"):
        test_a_fault_is_named_once_with_its_cause(program, level, cause)


def dead_branch():
    h = leaf(3) * 1
    unused = h.sin()
    h += 1
    h.sum().backward()
    return unused


def recurrent_cells():
    for cell in (nn.GRUCell(3, 3), nn.GRU(3, 3), nn.LSTM(3, 3), nn.LSTMCell(3, 3)):
        cell(leaf(2, 3))[0].sum().backward()


def noisy_and_normalised():
    net = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.RReLU(), nn.Dropout(), nn.ReLU(inplace=True))
    loss = net(leaf(4, 3)).sum() + net(leaf(4, 3)).sum()
    net[1].running_mean.data.zero_()
    loss.backward()


def hidden_write_of_the_same_values():
    h = leaf(3).sqrt()
    h.data.clamp_(max=100)
    h.sum().backward()


def function_transforms():
    x = leaf(2, 3)
    torch.vmap(torch.func.grad(lambda row: row.sin().sum()))(x).sum().backward()
    torch.func.hessian(lambda x: x.exp().sum())(x)


def sparse_and_double_backward():
    table = nn.Embedding(4, 3, sparse=True)
    torch.sparse.mm(torch.eye(2).to_sparse(), table(torch.tensor([0, 1]))).sum().backward()
    torch.optim.SGD(table.parameters(), 0.1).step()
    x = leaf(3)
    torch.autograd.grad(x.pow(3).sum(), x, create_graph=True)[0].norm().backward()


def checkpoints_and_inference():
    for reentrant in (True, False):
        checkpoint(torch.sin, leaf(3), use_reentrant=reentrant).sum().backward()
    with torch.inference_mode():
        torch._foreach_add_([torch.ones(3).add_(1)], 1)


def compiled():
    torch.compile(lambda x: x.sin() * 2, backend="eager")(leaf(3)).sum().backward()


@pytest.mark.parametrize(
    "program",
    [
        dead_branch,
        recurrent_cells,
        noisy_and_normalised,
        hidden_write_of_the_same_values,
        function_transforms,
        sparse_and_double_backward,
        checkpoints_and_inference,
        compiled,
    ],
)
def test_sound_code_gets_no_alarm(program):
    with deinplace.trace() as found:
        program()
    assert found.backward_passes
    assert found.faults == []


def test_tracing_goes_on_after_a_function_transform():
    with deinplace.trace() as found:
        function_transforms()
        store_through_view()
    assert [fault.saves[0].operation for fault in found.faults] == ["softmax"]


def test_one_run_finds_every_fault_and_keeps_the_true_gradient():
    x = leaf(3)
    with deinplace.trace() as found:
        a = x.exp()
        a += 1
        b = a.tanh()
        b *= 2
        b -= 1
        b.sum().backward()
    assert {fault.write.text.strip() for fault in found.faults} == {"a += 1", "b *= 2"}
    assert [place.text.strip() for fault in found.faults for place in fault.later_writes] == ["b -= 1"]
    torch.testing.assert_close(x.grad, torch.autograd.grad((2 * (x.exp() + 1).tanh()).sum(), x)[0])


def test_a_silent_fault_keeps_the_gradient_that_pytorch_gives():
    w = torch.ones(3, requires_grad=True)
    with deinplace.trace():
        loss = (w * w).sum()
        w.data.add_(1)
        loss.backward()
    assert w.grad.tolist() == [4, 4, 4]


def test_the_report_shows_source_library_line_and_cure(capsys):
    with deinplace.trace():
        layer_flag()
    report = capsys.readouterr().err
    for part in (
        "relu = nn.ReLU(inplace=True)",
        "`sigmoid` saves",
        "^ `relu_` overwrites it",
        "torch/nn/functional.py",
    ):
        assert part in report
    assert "`inplace=False`" in report
    assert "\x1b" not in report
    if sys.version_info >= (3, 11):
        assert "|     ^^^^^^^ `relu_`" in report


def test_torch_is_as_it_was_afterwards():
    before = dict(vars(torch.Tensor)), nn.Module.__setattr__
    with deinplace.trace():
        h = leaf(3).exp()
    assert (dict(vars(torch.Tensor)), nn.Module.__setattr__) == before
    h += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        h.sum().backward()
    assert raises(store_through_view)


def test_nothing_is_kept_from_finished_steps():
    net = nn.Sequential(nn.Linear(3, 3), nn.Tanh(), nn.ReLU(inplace=True))
    optimizer = torch.optim.SGD(net.parameters(), 0.1)

    def objects_after(steps):
        for _ in range(steps):
            net(leaf(2, 3))  # A graph that backward never frees.
            net(leaf(2, 3)).sum().backward()
            optimizer.step()
        gc.collect()
        return gc.get_objects()

    with deinplace.trace():
        early = len(objects_after(20))
        late = objects_after(300)
    assert not [each for each in late if type(each) in (Saved, WatchedStorage)]
    assert len(late) - early < 100
