"""The extension and `trace()` in a real kernel."""

import json
from pathlib import Path

import pytest
from support import kernel as kernels

EXAMPLE = Path(__file__).parents[2] / "examples" / "notebook.ipynb"
IMPORTS = "%load_ext deinplace\nimport torch\nfrom torch import nn"
GATE = """\
class Gate(nn.Linear):
    def forward(self, x):
        y = torch.sigmoid(super().forward(x))
        y += 1
        return y"""
BUILD = "model = Gate(2, 2)"
STEP = "model(torch.ones(2)).sum().backward()"
EARLY_STEP = """\
for _ in range(3):
    code = encoder(torch.randn(4, 2))
    first, second = critic(code.detach()).sum(), critic(code).square().sum()
    judging.zero_grad()
    first.backward()
    judging.step()
    coding.zero_grad()
    second.backward()
    coding.step()"""
# The replay's runs fork from a process that has imported torch, which saves seconds for each.
QUICK_RUNS = f"""\
import sys
__spec__ = None
sys.path.append({str(Path(__file__).parents[1])!r})
from support import tracing
from deinplace.diagnose import runner
runner._execute = tracing.execute"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebooks")


@pytest.fixture(scope="module")
def running(folder):
    with kernels.started(folder) as kernel:
        yield kernel


@pytest.fixture
def kernel(running):
    """The kernel with no names and no history. A new one would import torch again."""
    running.run("get_ipython().reset(new_session=True); get_ipython().execution_count = 1", silent=True)
    return running


def test_the_example_goes_from_the_error_to_a_model_that_trains(kernel):
    cells = [
        "".join(cell["source"]) for cell in json.loads(EXAMPLE.read_text())["cells"] if cell["cell_type"] == "code"
    ]
    *setup, failing, traced = cells
    kernel.run(*setup)
    *error, hint = kernel.attempt(failing).traceback
    assert "modified by an inplace operation" in error[-1] and "`%%deinplace`" in hint

    before = kernel.value("model.state_dict(), [each.grad for each in model.parameters()]")
    kernel.run("optimizer.zero_grad()", store_history=False)
    shown = kernel.run(traced)
    assert "--> Cell In[2], line 9" in shown.text
    assert "\x1b[32m+        weights = weights * tokens.shape[1]" in shown.printed
    assert before.startswith(kernel.value("model.state_dict()"))
    assert kernel.value("[each.grad for each in model.parameters()]") == str([None] * 4)

    trained = float(kernel.run(shown.new_cell).text.split()[-1])
    assert float(kernel.run(traced).text.split()[1]) < trained


def test_a_cure_in_the_traced_cell_is_offered_with_its_other_magics(kernel):
    cell = "%%time\n\n!echo one \\\n  two\ny = w.exp()\ny *= 2  #@param\ny.sum().backward()"
    shown = kernel.run(IMPORTS, "w = torch.zeros(2, requires_grad=True)", f"%%deinplace\n{cell}")
    assert "--> Cell In[3], line 7" in shown.text
    assert shown.new_cell == cell.replace("y *= 2", "y = y * 2")
    kernel.run(shown.new_cell)
    assert kernel.value("w.grad.tolist()") == "[2.0, 2.0]"


@pytest.mark.parametrize(
    ("cells", "place"),
    [
        ([f"%%time\n{GATE}", "%%time\nunrelated = 1", BUILD], "In[2], line 5"),
        ([f"%%capture\n\n{GATE}", "def (", BUILD], "In[2], line 6"),
        ([GATE, BUILD, GATE], "In[4], line 4"),
        ([GATE.replace("+=", "-="), BUILD, GATE, BUILD], "In[4], line 4"),
        ([f"{GATE}\n{BUILD}\n{STEP}"], "In[2], line 4"),
    ],
    ids=["timed", "captured", "run twice", "redefined", "built by a cell that failed"],
)
def test_the_cured_cell_rebuilds_the_model(kernel, cells, place):
    for cell in (IMPORTS, *cells):
        kernel.attempt(cell)
    shown = kernel.run(f"%%deinplace\n{STEP}")
    assert f"--> Cell {place}" in shown.text
    kernel.run(shown.new_cell, STEP)


def test_the_cured_cell_keeps_a_setting_that_was_changed_later(kernel):
    shown = kernel.run(IMPORTS, f"rate = 1\n{GATE}", BUILD, "rate = 2", f"%%deinplace\n{STEP}")
    kernel.run(shown.new_cell)
    assert kernel.value("rate") == "2"


def test_a_flag_that_was_set_before_the_trace_is_cured(kernel):
    build = "model = nn.Sequential(nn.Linear(2, 2), nn.Sigmoid(), nn.ReLU(inplace=True))"
    shown = kernel.run(IMPORTS, build, "print('unrelated')", f"%%deinplace\n{STEP}")
    assert "inplace=False" in shown.new_cell and "unrelated" not in shown.new_cell
    kernel.run(shown.new_cell)


def test_a_write_that_another_cell_relies_on_is_not_made_functional(kernel):
    cell = "y = w.exp()\nkept.append(y)\ny *= 2\ny.sum().backward()\nprint(kept[-1])"
    shown = kernel.run(IMPORTS, "w, kept = torch.zeros(2, requires_grad=True), []", f"%%deinplace\n{cell}")
    assert "1 error" in shown.text and "y = y * 2" not in shown.text


def test_a_cure_in_a_module_is_shown_and_not_written(kernel, folder):
    text = f"import torch\nfrom torch import nn\n{GATE}\n"
    (folder / "gates.py").write_text(text)
    shown = kernel.run(IMPORTS, f"from gates import Gate\n{BUILD}", f"%%deinplace\n{STEP}")
    assert "+        y = y + 1" in shown.text and "Edit gates.py" in shown.text
    assert (shown.new_cell, (folder / "gates.py").read_text()) == (None, text)


def test_only_a_replay_cures_a_training_loop_and_it_leaves_the_kernel_alone(kernel):
    build = """\
encoder, critic = nn.Linear(2, 2), nn.Linear(2, 1)
coding, judging = (torch.optim.SGD(each.parameters(), lr=0.1) for each in (encoder, critic))"""
    kernel.run(QUICK_RUNS, store_history=False)
    shown = kernel.run(IMPORTS, build, f"%%deinplace\n{EARLY_STEP}")
    assert "error[optimizer-step]" in shown.text and "--replay" in shown.text and shown.new_cell is None

    before = kernel.value("critic.state_dict()")
    shown = kernel.run(f"%%deinplace --replay\n{EARLY_STEP}")
    assert "--> Cell In[4], line 7" in shown.text and "the same as in the traced original" in shown.text
    assert kernel.value("critic.state_dict()") == before
    kernel.run(shown.new_cell)
    assert kernel.value("critic.state_dict()") != before


def test_a_choice_is_offered_only_on_request_and_starts_from_clean_state(kernel):
    build = "cell, state = nn.RNNCell(1, 1), None\noptimizer = torch.optim.SGD(cell.parameters(), lr=0.1)"
    loop = """\
for _ in range(3):
    state = cell(torch.ones(1), state)
    optimizer.zero_grad()
    state.sum().backward(retain_graph=True)
    optimizer.step()"""
    kernel.run(QUICK_RUNS, store_history=False)
    kernel.run(IMPORTS, build)
    assert kernel.attempt(loop).traceback
    shown = kernel.run(f"%%deinplace --replay\n{loop}")
    assert "This cure is a choice" in shown.text and shown.new_cell is None
    kernel.run(kernel.run(f"%%deinplace --replay --unsafe-fixes\n{loop}").new_cell)


def test_a_graph_from_another_cell_is_sent_to_the_replay(kernel):
    kernel.run(IMPORTS, "y = torch.ones(2, requires_grad=True).exp()\ny[0] = 0")
    for _ in range(2):  # The first try frees a part of the graph.
        assert "--replay" in kernel.attempt("%%deinplace\ny.sum().backward()").text


def test_other_errors_pass_through_without_the_hint(kernel):
    kernel.run(IMPORTS)
    for cell in ("torch.ones(2) + torch.ones(3)", "%%deinplace\ntorch.ones(2) + torch.ones(3)"):
        assert "must match the size" in kernel.attempt(cell).traceback[-1]
    assert "did you mean `--replay`" in kernel.attempt("%%deinplace --repaly\npass").text


def test_reloading_adds_one_hint_and_unloading_none(kernel):
    kernel.run(IMPORTS, "%reload_ext deinplace", GATE, BUILD)
    assert sum("%%deinplace" in line for line in kernel.attempt(STEP).traceback) == 1
    kernel.run("%unload_ext deinplace")
    assert not any("%%deinplace" in line for line in kernel.attempt(STEP).traceback)


def test_trace_names_cells_and_gives_the_patch(kernel):
    traced = f"%%time\nimport deinplace\nwith deinplace.trace() as found:\n    {STEP}"
    assert "--> Cell In[2], line 4" in kernel.run(IMPORTS, GATE, BUILD, traced).text
    patch = kernel.value("found.patch()").splitlines()
    assert patch[0] == "--- Cell In[2]" and "+        y = y + 1" in patch
