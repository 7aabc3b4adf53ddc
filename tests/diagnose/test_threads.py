"""The tracer on autograd's own threads, on the user's, and under `nn.DataParallel`.

On CUDA every backward node runs on a thread with no Python frame. On the CPU the engine moves to one when backward
passes are nested more than 60 deep.
"""

import contextlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from torch import nn

import deinplace

pytestmark = pytest.mark.filterwarnings("ignore")


def marks(place):
    return place.text.partition("#")[2].split()


class Nested(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, action):
        ctx.action = action
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        with torch.enable_grad():
            ctx.action()
        return gradient, None


def gradient_on_an_engine_thread(x, y):
    """Returns the gradient of `y` with its graph, from a pass whose nodes have no Python frame below them."""
    found = []

    def descend():
        probe, bare = torch.ones((), requires_grad=True), []
        probe.register_hook(lambda gradient: bare.append(sys._getframe().f_back is None))
        (probe * 1).backward()
        if bare[0]:
            found.extend(torch.autograd.grad(y, x, create_graph=True))
        else:
            Nested.apply(torch.ones((), requires_grad=True), descend).backward()  # backward

    descend()
    return found[0]


def test_a_save_on_an_engine_thread_is_put_down_to_the_backward_call():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(5000)
    try:
        with deinplace.trace() as found:
            x = torch.ones(3, requires_grad=True)
            scale = torch.full((3,), 2.0)
            gradient = gradient_on_an_engine_thread(x, (x * scale).tanh().sum())
            scale += 1  # write
            gradient.sum().backward()
    finally:
        sys.setrecursionlimit(limit)
    [fault] = found.faults
    assert marks(fault.write) == ["write"]
    assert {save.place.path for save in fault.saves} == {__file__}
    assert ["backward"] in [marks(save.place) for save in fault.saves]


def faulty(x):
    h = x.exp()  # saved
    h += 1  # write
    return h


def test_a_thread_of_the_users_is_traced_and_may_outlive_the_trace():
    x = torch.ones(3, requires_grad=True)
    with ThreadPoolExecutor(4) as pool:
        with deinplace.trace() as found:
            sum(pool.map(faulty, [x] * 64)).sum().backward()
            assert pool.submit(torch.func.grad(torch.sin), torch.zeros(())).result() == 1
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            pool.submit(faulty, x).result().sum().backward()
    [fault] = found.faults
    assert (marks(fault.write), marks(fault.saves[0].place)) == (["write"], ["saved"])
    assert threading.Thread.start.__module__ == "threading"


@pytest.fixture
def in_parallel(monkeypatch):
    """Runs two replicas through torch's own `parallel_apply`, whose calls on devices and streams do nothing."""
    idle = mock.Mock(return_value=contextlib.nullcontext())
    accelerator = mock.Mock(current_stream=idle, device_index=idle, stream=idle, device=idle)
    accelerator.current_accelerator.return_value = torch.device("cpu")
    module = sys.modules[nn.parallel.parallel_apply.__module__]
    monkeypatch.setattr(
        module, "torch", SimpleNamespace(**vars(torch) | {"accelerator": accelerator, "cuda": accelerator})
    )

    def replica_of(layer):
        replica = layer._replicate_for_data_parallel()
        replica._modules = {name: replica_of(part) for name, part in layer._modules.items()}
        return replica

    def run(layer, x):
        return torch.cat(nn.parallel.parallel_apply([replica_of(layer) for _ in "ab"], [x, x], devices=[0, 1]))  # call

    return run


def test_a_replica_of_torchs_own_layers_is_put_down_to_its_call_and_its_flag(in_parallel):
    with deinplace.trace() as found:
        relu = nn.ReLU(inplace=True)  # layer
        in_parallel(nn.Sequential(nn.Tanh(), relu), torch.ones(3, requires_grad=True)).sum().backward()
    [fault] = found.faults
    assert [marks(place) for place in (fault.write, fault.saves[0].place, fault.layer)] == [
        ["call"],
        ["call"],
        ["layer"],
    ]


def test_an_error_in_a_replica_names_its_own_line(in_parallel):
    class Writes(nn.Module):
        def forward(self, x):
            x += 1  # write
            return x

    with pytest.raises(RuntimeError, match="in replica 0"), deinplace.trace() as found:
        in_parallel(Writes(), torch.ones(3, requires_grad=True))
    [fault] = found.faults
    assert (fault.cause.name, marks(fault.write)) == ("leaf-write", ["write"])


@pytest.mark.gpu
def test_a_gradient_penalty_on_a_gpu():
    with deinplace.trace() as found:
        x, scale = torch.ones(3, device="cuda", requires_grad=True), torch.full((3,), 2.0, device="cuda")
        (gradient,) = torch.autograd.grad((x * scale).tanh().sum(), x, create_graph=True)  # backward
        scale += 1  # write
        gradient.sum().backward()
    [fault] = found.faults
    assert marks(fault.write) == ["write"]
    assert ["backward"] in [marks(save.place) for save in fault.saves]


@pytest.mark.gpu
def test_data_parallel_on_a_gpu():
    with deinplace.trace() as found:
        relu = nn.ReLU(inplace=True)  # layer
        net = nn.DataParallel(
            nn.Sequential(nn.Linear(3, 3), nn.Tanh(), relu).cuda(), [0, torch.cuda.device_count() - 1]
        )
        net(torch.ones(4, 3, device="cuda")).sum().backward()  # call
    [fault] = found.faults
    assert (marks(fault.write), marks(fault.layer)) == (["call"], ["layer"])
