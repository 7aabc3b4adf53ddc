import sys
import venv
from pathlib import Path

import pytest
import torch

from deinplace.verify import VerifyError

FUNCTION = "def f(x):\n    y = x.sin()\n    y *= 2\n    return y\n"
RIGHT, WRONG = ("y *= 2", "y = y * 2"), ("y *= 2", "y = y * 3")


def test_a_seed_repeats_a_run_and_another_does_not(bench, bench_with):
    first = bench.verdict(FUNCTION, *WRONG).detail
    assert bench.verdict(FUNCTION + "\n", *WRONG).detail == first
    other = bench_with(seed=5).verdict(FUNCTION, *WRONG).detail
    assert "seed 5" in other
    assert other.partition(", for")[0] != first.partition(", for")[0]


def test_cuda_without_a_gpu_is_an_error(bench_with, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    with pytest.raises(VerifyError, match="needs a GPU"):
        bench_with(device="cuda").verdict(FUNCTION, *RIGHT)


def test_an_interpreter_that_does_not_exist(bench_with):
    with pytest.raises(VerifyError, match="cannot run /no/python"):
        bench_with(python=Path("/no/python")).verdict(FUNCTION, *RIGHT)


def test_workers_run_in_the_users_environment(bench_with, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env" / "bin" / "python"
    with pytest.raises(VerifyError, match="cannot import torch"):
        bench_with(python=python).verdict(FUNCTION, *RIGHT)
    libraries = next((tmp_path / "env").glob("lib/*/site-packages"))
    (libraries / "torch.pth").write_text(str(Path(torch.__file__).parents[1]))
    (libraries / "only_there.py").write_text("def wave(x):\n    return x.sin()\n")
    text = "from only_there import wave\n" + FUNCTION.replace("x.sin()", "wave(x)")
    assert bench_with(python=python).verdict(text, *RIGHT).run == "equal"


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_no_other_interpreter_stands_in_for_the_active_environments(bench_with, tmp_path, monkeypatch, variable):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv(variable, str(tmp_path / "env"))
    with pytest.raises(VerifyError, match=r"^cannot run \S+/env/bin/python.*--python$"):
        bench_with().verdict(FUNCTION, *RIGHT)
    venv.create(tmp_path / "env", symlinks=True)
    with pytest.raises(VerifyError, match=r"^\S+/env/bin/python cannot import torch.*--python$"):
        bench_with().verdict(FUNCTION, *RIGHT)


def test_run_supplies_what_no_search_would_find(bench, bench_with, monkeypatch, capfd):
    text = """
    class Net(nn.Module):
        def __init__(self, key):
            super().__init__()
            self.key, self.act = key, nn.ReLU(inplace=True)
        def forward(self, x, job):
            assert hash(self.key) % 1000 == 777 and job.size == 13
            y = self.act(x + 1).softmax(-1)
            y *= 2
            return y
    """
    script = """
    from model import Net
    class Job:
        def __init__(self):
            self.size = 13
    print("training")
    Net(777)(torch.randn(13, 2, requires_grad=True), Job()).sum().backward()
    """
    assert bench.verdict(text, *RIGHT).run == "not-run"
    bench.write(script, "../old/scripts/train.py")
    monkeypatch.chdir(bench.root)
    monkeypatch.setenv("PYTHONPATH", str(bench.root))
    recorded = bench_with(run="scripts/train.py", python=Path(sys.executable))
    verdicts = recorded.verdicts(text, RIGHT, ("nn.ReLU(inplace=True)", "nn.Tanh()"))
    assert [verdict.run for verdict in verdicts] == ["repaired", "different"]
    assert "Net(key=777)" in verdicts[1].detail
    assert capfd.readouterr().out == ""


def test_a_command_that_does_not_start_is_an_error(bench_with):
    with pytest.raises(VerifyError, match="before it ran any code"):
        bench_with(run="no_such_script.py").verdict(FUNCTION, *RIGHT)


def test_a_syntax_error_names_its_file(bench):
    with pytest.raises(VerifyError, match=r"new\.py: syntax error"):
        bench.compare(FUNCTION, ("return y", "return ("))
