"""`diagnose` on a notebook, and how a notebook's edits are shown."""

import json
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from support.samples import GATE

from deinplace.diagnose.runner import Invocation, run_traced

STEP = "%%time\nloss = gate(torch.ones(2, requires_grad=True)).sum()\nloss.backward()\ndisplay(loss)"


def book(*cells):
    cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    return nbformat.writes(new_notebook(cells=[new_markdown_cell("# Title"), *cells]))


def test_faults_are_named_by_cell_and_cured_there(workspace):
    text = book("!touch made\n%matplotlib inline", GATE.replace("+= x", "+= 1"), STEP)
    notebook = workspace.add("train.ipynb", text)
    done = workspace.run("diagnose", "--diff", "--format", "json", "--output", "faults.json", "train.ipynb")
    (fault,) = json.loads((workspace.root / "faults.json").read_text())["faults"]
    assert fault["write"] == {"path": "train.ipynb", "cell": 3, "line": 6, "op": "add_"}
    assert fault["backward"] == {"path": "train.ipynb", "cell": 4, "line": 3}
    assert (done.status, notebook.read_text()) == (1, text)

    workspace.git("apply", stdin=done.out)
    assert notebook.read_text() == text.replace("y += 1", "y = y + 1")
    assert workspace.run("diagnose", "train.ipynb").status == 0
    assert not (workspace.root / "made").exists()


def test_a_repair_that_needs_probes_reaches_an_earlier_cell(workspace):
    setup = "import torch\nw, table = torch.ones(2, requires_grad=True), torch.ones(2)\nseen = [table]"
    notebook = workspace.add("a.ipynb", book(setup, "loss = (w * table).sum()", "seen[0].zero_()\nloss.backward()"))
    done = workspace.run("diagnose", "--fix", "a.ipynb")
    assert (done.status, b"--> a.ipynb:cell 4:1" in done.out) == (0, True)
    assert "--- a.ipynb:cell 3\n" in done.err and "\n+loss = (w * table.clone()).sum()\n" in done.err
    assert nbformat.read(notebook, 4).cells[2].source == "loss = (w * table.clone()).sum()"


def test_cells_run_as_in_a_kernel(workspace):
    workspace.add("work/data/shared.py", "width = 2")
    workspace.add("work/data/layers.py", GATE)
    cells = [
        "%cd data\n%env WIDTH=2\n%run shared.py",
        new_code_cell("import absent", metadata={"tags": ["raises-exception"]}),
        new_code_cell("1 / 0", metadata={"tags": ["skip-execution"]}),
        "%%bash\nexit 1",
        "import os, torch\nfrom layers import gate\nassert os.environ['WIDTH'] == str(width)",
        STEP,
    ]
    workspace.add("work/train.ipynb", book(*cells))
    done = workspace.run("diagnose", "work/train.ipynb")
    assert (done.status, b"--> work/data/layers.py:6" in done.out) == (1, True)


@pytest.mark.parametrize("line", ["y = 1 / 0", "y = (1 /)"])
def test_another_error_is_told_by_cell(workspace, line):
    workspace.add("a.ipynb", book("x = 1\nx += 1", f"z = 0\n{line}"))
    run = run_traced(Invocation(["a.ipynb"], notebook=(workspace.root / "a.ipynb").read_bytes()), quiet=True)
    assert run.failed and 'a.ipynb:cell 3", line 2' in run.output and line in run.output


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "not a notebook"), (book(), "has no Python cells"), (book("def ("), "syntax error at cell 2, line 1")],
    ids=["broken", "empty", "syntax"],
)
def test_a_notebook_that_cannot_be_used_is_refused(workspace, text, message):
    workspace.add("a.ipynb", text)
    done = workspace.run("diagnose", "--diff", "a.ipynb")
    assert done.status == 2 and f"a.ipynb: {message}" in done.err


def test_people_are_shown_code_and_programs_the_patch(workspace, monkeypatch):
    workspace.add("a.ipynb", book(GATE))
    assert b'+    "    y = y + x\\n",' in workspace.fix("--diff").out
    markdown = workspace.fix("--diff", "--format", "markdown").out
    assert b"Cell 2, line 6" in markdown and b"+    y = y + x\n" in markdown

    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = workspace.fix("--diff").out
    assert shown.startswith(b"--- a.ipynb:cell 2\n") and b"\n+    y = y + x\n" in shown
