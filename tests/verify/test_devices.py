"""Verification where there is a GPU, with a stand-in for one, and CUDA code where there is none."""

import sys

import pytest
import torch
from support import pretended

from deinplace.project.errors import InputError
from deinplace.verify import Verifier, VerifyError, VerifySettings
from deinplace.verify.worker.execution.building import Builder
from deinplace.verify.worker.execution.recipes import Setting, Spec

TWO_FUNCTIONS = """
def first(x):
    {}
    x = x + 1
    return x
def second(x):
    x = x + 2
    return x
"""
FIRST, SECOND = ("x + 1", "1 + x"), ("x + 2", "2 + x")
ASSERTED = "CUDA error: device-side assert triggered"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return tmp_path_factory.mktemp("gpu") / ".site"


@pytest.fixture(scope="module")
def verifiers(site):
    """One for `auto` and one for `cuda`, whose servers have been started with the stand-in."""
    with Verifier(VerifySettings(device="auto")) as auto, Verifier(VerifySettings(device="cuda")) as cuda:
        with pytest.MonkeyPatch.context() as patch:
            pretended.install(pretended.GPU, site.parent, patch)
            patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
            for verifier in (auto, cuda):
                verifier._server.team().close()
        yield auto, cuda


@pytest.fixture
def auto(bench, verifiers):
    bench.verifier = verifiers[0]
    return bench


@pytest.fixture
def cuda(bench, verifiers):
    bench.verifier = verifiers[1]
    return bench


@pytest.fixture
def fault(site, verifiers):
    (site / "fault").write_text("all devices are busy")
    yield "CUDA does not start: RuntimeError: all devices are busy"
    (site / "fault").unlink()


def test_both_devices_run_even_after_a_preloaded_library_has_asked_for_cuda(auto, site):
    (site / "asking-1.0.dist-info").mkdir()
    (site / "asking.py").write_text("import torch\nHAS_GPU = torch.cuda.is_available()\n")
    text = "import asking\n" + TWO_FUNCTIONS.format("assert asking.HAS_GPU == torch.on_gpu")
    for version in (text, text + "\n"):
        detail = auto.verdict(version, *FIRST).detail
        assert "runs on cpu, identical; " in detail and detail.endswith("runs on cuda, identical")


def test_a_difference_on_cuda_alone_refuses_the_edit(auto):
    wrong, right = auto.verdicts(TWO_FUNCTIONS.format("pass"), ("x + 1", "x + 1 + torch.on_gpu"), SECOND)
    assert (wrong.run, right.run) == ("different", "equal")
    assert wrong.detail.endswith("cuda")


def test_a_module_level_tensor_is_moved_in_the_worker_for_cuda(auto):
    text = "MOVED = torch.moves < torch.ones(()).cuda() * torch.moves\n"
    verdict = auto.verdict(text + TWO_FUNCTIONS.format("assert MOVED == torch.on_gpu"), *FIRST)
    assert verdict.run == "equal" and "runs on cuda" in verdict.detail


def test_cuda_runs_are_seeded_limited_and_exact(auto):
    footing = "torch.gpu_seeds and torch.gpu_shares == [0.25] and not torch.backends.cudnn.allow_tf32"
    assert "runs on cuda" in auto.verdict(TWO_FUNCTIONS.format(f"assert not torch.on_gpu or {footing}"), *FIRST).detail


@pytest.mark.skipif(sys.platform != "linux", reason="memory has no limit here")
@pytest.mark.parametrize("where", ["torch.on_gpu", "not torch.on_gpu"])
def test_memory_is_limited_beside_a_gpu(auto, where):
    verdict = auto.verdict(TWO_FUNCTIONS.format("pass"), "x + 1", f"x + 1 + 0 * len(bytes(({where}) * 6 << 30))")
    assert verdict.run == "not-run" and "MemoryError" in verdict.detail


def test_an_original_that_fails_on_cuda_is_told(auto):
    verdict = auto.verdict(TWO_FUNCTIONS.format("assert not torch.on_gpu, 'two devices'"), *FIRST)
    assert verdict.run == "equal"
    assert "not run on cuda" in verdict.detail and "two devices" in verdict.detail


def test_a_repair_counts_on_both_devices(auto):
    text = "def f(x):\n    y = x.exp()\n    y *= 2\n    return y\n"
    verdict = auto.verdict(text, "y *= 2", "y = y * 2", find_cures=True)
    assert verdict.run == "repaired" and "runs on cuda" in verdict.detail


def test_a_gpu_that_does_not_start_is_a_warning(auto, fault, capsys):
    verdict = auto.verdict(TWO_FUNCTIONS.format("pass"), *FIRST)
    assert verdict.run == "equal" and verdict.transient and fault in verdict.detail
    assert capsys.readouterr().err.count(fault) == 1


def test_a_gpu_that_was_asked_for_and_does_not_start_is_an_error(cuda, fault):
    with pytest.raises(VerifyError, match=fault):
        cuda.verdict(TWO_FUNCTIONS.format("pass"), *FIRST)


def test_only_the_device_that_was_asked_for_is_compared(cuda):
    verdict = cuda.verdict(TWO_FUNCTIONS.format("pass"), "x + 1", "x + torch.on_gpu")
    assert verdict.run == "equal" and "cpu" not in verdict.detail


def test_a_file_that_never_runs_on_the_device_that_was_asked_for_is_an_error(cuda):
    with pytest.raises(InputError, match=r"--device cuda: the original fails with .*two devices"):
        cuda.verdict(TWO_FUNCTIONS.format("assert not torch.on_gpu, 'two devices'"), *FIRST)


FAILING = """
def fail(error, spoils=False):
    torch.spoilt = spoils
    raise error
class Late(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x + 1)
    backward = staticmethod(lambda ctx, g: fail(torch.cuda.OutOfMemoryError("CUDA out of memory")))
def check():
    if getattr(torch, "spoilt", False):
        raise RuntimeError("CUDA error: device-side assert triggered")
"""


@pytest.mark.parametrize("rewrite", ["fail(torch.cuda.OutOfMemoryError('CUDA out of memory'))", "Late.apply(x)"])
def test_a_full_gpu_is_no_difference(bench, rewrite):
    verdict = bench.verdict(TWO_FUNCTIONS.format("pass") + FAILING, "x + 1", rewrite)
    assert (verdict.run, verdict.transient) == ("not-run", True)


def test_a_failed_kernel_costs_only_the_edit_that_caused_it(bench):
    text = TWO_FUNCTIONS.format("pass").replace("def second(x):", "def second(x):\n    check()") + FAILING
    bad, good = bench.verdicts(text, ("x + 1", f"fail(RuntimeError({ASSERTED!r}), spoils=True)"), SECOND)
    assert (bad.run, good.run) == ("different", "equal")
    assert ASSERTED in bad.detail


def test_a_failed_kernel_in_the_original_costs_only_its_function(bench):
    text = TWO_FUNCTIONS.format(f"fail(RuntimeError({ASSERTED!r}), spoils=True)") + FAILING
    bad, good = bench.verdicts(text.replace("def second(x):", "def second(x):\n    check()"), FIRST, SECOND)
    assert (bad.run, good.run) == ("not-run", "equal")


def test_jitter_and_an_optimizers_weights_are_made_on_the_device():
    builder = Builder(None, Setting(device="meta"), jitter=True)
    layer = torch.nn.Linear(2, 2, device="meta")
    with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):  # which, unlike `meta` alone, compares devices
        builder._shake(torch.empty_like(layer.weight, requires_grad=False), 0)
    weights = builder.build(Spec("parameters"), (0,))
    assert {tensor.device.type for each in weights for tensor in (each, each.grad)} == {"meta"}


SPELLINGS = [
    "x = x.cuda(0, non_blocking=True)",
    "x = x.to('cuda:1')",
    "x = x.to(0)",
    "x = x.to(device=0, dtype=x.dtype)",
    "x = x.to(x.get_device())",
    "x = x.to(torch.device(0))",
    "x = x.to(torch.device('cuda', 0))",
    "x = x.to('mps')",
    "x = x.type('torch.cuda.FloatTensor')",
    "x = x.type(torch.cuda.FloatTensor)",
    "x = x * torch.cuda.FloatTensor([2])",
    "x = x * torch.ones((), device=torch.cuda.current_device())",
    "x = x * torch.ones((), pin_memory=True)",
    "x = nn.PReLU().to(0)(x)",
    "with torch.cuda.device(0): x = x * 2",
    "with torch.device('cuda'): x = x * torch.ones(())",
    "with torch.cuda.stream(torch.cuda.Stream()): torch.cuda.current_stream().synchronize()",
    "torch.cuda.Event(enable_timing=True).record(); torch.optim.Adam(nn.PReLU().cuda().parameters()).step()",
    "x = x * torch.rand((), generator=torch.Generator('cuda').manual_seed(1), device='cuda')",
    "assert isinstance(torch.Generator(device='cuda'), torch.Generator)",
    "assert x.is_cuda",
    "assert all(each.is_cuda for each in [x]) and x.dim()",
    "if not x.is_cuda:\n        raise ValueError('too slow')",
    "x = x.cuda()\n    assert not x.is_cuda",
]


@pytest.mark.parametrize("statement", SPELLINGS)
def test_cuda_code_runs_on_the_cpu(bench, statement):
    verdict = bench.verdict(TWO_FUNCTIONS.format(statement), *FIRST)
    assert verdict.run == "equal", verdict.detail


def test_a_branch_for_cuda_is_not_taken_on_the_cpu(bench):
    text = "def f(x):\n    assert x.is_cuda\n    if x.is_cuda:\n        return x + 1\n    return x + 2\n"
    assert [verdict.run for verdict in bench.verdicts(text, FIRST, SECOND)] == ["not-run", "equal"]


def test_a_file_that_is_imported_may_use_cuda_too(bench):
    bench.write("torch.set_default_device('cuda')\nONE = torch.ones(()).cuda()\n", "constants.py")
    assert bench.verdict("from constants import ONE\n" + TWO_FUNCTIONS.format("x = x * ONE"), *FIRST).run == "equal"
