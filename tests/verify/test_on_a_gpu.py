"""The verifier on a real GPU."""

import pytest

from deinplace.project.errors import InputError
from deinplace.verify import Verifier, VerifySettings

pytestmark = pytest.mark.gpu

FUNCTION = "def f(x):\n    y = x.sin()\n    y *= 2\n    return y\n"
RIGHT = ("y *= 2", "y = y * 2")
NET = """
SCALE = torch.full((1,), 2.0).cuda()
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.drop = nn.Conv2d(3, 32, 3).cuda(), nn.Dropout()
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = True
    def forward(self, image):
        y = self.drop(self.conv(image)).sigmoid()
        y *= SCALE
        rows = y.flatten(1)[:, :8]
        return torch.bmm(rows[:, :, None], rows[:, None, :])
"""


@pytest.fixture(scope="module")
def verifier():
    with Verifier(VerifySettings(device="cuda")) as shared:
        yield shared


def test_auto_runs_on_both_devices(bench_with):
    bench = bench_with(device="auto")
    detail = bench.verdict(FUNCTION, *RIGHT).detail
    assert "runs on cpu" in detail and "runs on cuda" in detail
    assert bench.verdict(FUNCTION, "y *= 2", "y = y * (2 + y.is_cuda)").run == "different"


def test_a_model_with_dropout_and_tensors_that_it_moves_itself_is_repaired(bench):
    verdict = bench.verdict(NET, "y *= SCALE", "y = y * SCALE", find_cures=True)
    assert verdict.run == "repaired" and "runs on cuda" in verdict.detail


def test_another_layout_is_no_difference(bench):
    last = "self.conv(image.contiguous(memory_format=torch.channels_last)).contiguous()"
    assert bench.verdict(NET.replace("y *= SCALE", "y = y * SCALE"), "self.conv(image)", last).run == "equal"


def test_an_optimizer_steps_on_both_devices(bench_with):
    text = FUNCTION.replace("    y = ", "    torch.optim.Adam([nn.Parameter(x.detach())]).step()\n    y = ")
    assert "runs on cuda" in bench_with(device="auto").verdict(text, *RIGHT).detail


def test_a_nondeterministic_kernel_raises_no_alarm(bench):
    text = "def f(x):\n    rows = x.repeat(5000, 1)\n    y = torch.zeros_like(x)\n"
    text += "    y.index_add_(0, torch.zeros(len(rows), device=x.device).long(), rows.sin())\n    return y\n"
    assert bench.verdict(text, "y.index_add_(", "y = y.index_add(").run == "equal"


def test_more_than_a_workers_share_of_the_gpu_is_no_difference(bench):
    greedy = "y = y * 2 + 0 * len(torch.empty(5 << 30, dtype=torch.uint8, device=y.device))"
    verdict = bench.verdict(FUNCTION, "y *= 2", greedy)
    assert verdict.run == "not-run" and "out of memory" in verdict.detail


def test_a_device_side_assert_costs_only_its_edit(bench):
    text = FUNCTION + FUNCTION.replace("f(", "g(").replace("2", "3")
    beyond = "y = y * 2 + y[torch.tensor([10_000], device=y.device)]"
    bad, good = bench.verdicts(text, ("y *= 2", beyond), ("y *= 3", "y = y * 3"))
    assert (bad.run, good.run) == ("different", "equal")


def test_code_that_runs_only_on_the_cpu_is_an_error(bench):
    with pytest.raises(InputError, match="--device cuda"):
        bench.verdict(FUNCTION.replace("x.sin()", "x.sin() + torch.ones(x.shape)"), *RIGHT)
