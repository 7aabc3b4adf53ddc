"""`fix --legacy --run`, with real processes."""

import json
import sys

import pytest

from deinplace.diagnose.watching import runner
from deinplace.verify.worker.process import landlock

TRAIN = """\
import json, os, torch
from torch.autograd import Variable
from helper import first

os.mkdir("checkpoints")
sizes = json.loads("[2, 5]")
net = torch.nn.Linear(*sizes)
for step in range(2):
    loss = net(Variable(torch.ones(1, 2), volatile=False)).sum()
    loss.backward()
    print "steps", sizes[1] / sizes[0]
assert first(getattr(loss, "data")) * 0 + sizes[1] / sizes[0] >= 2
"""
HELPER = """\
import torch.nn as nn
norms = {"flat": nn.BatchNorm2d(1), "deep": nn.BatchNorm2d(1)}
def first(values):
    list(norms.values())[0].eval()(getattr(values, "expand")(2, 1))
    return values[0]
"""


def test_it_cures_errors_and_answers_the_list_until_the_program_trains(workspace):
    train, helper = workspace.add("train.py", TRAIN), workspace.add("helper.py", HELPER)
    done = workspace.run("fix", "--legacy", "--run", "train.py", "--format", "json")
    report = json.loads(done.out)
    assert done.status == 0 and "`train.py` trains: it ran to its end (backward passes: 2, runs: 4)" in done.err
    assert "values.item()" in helper.read_text() and train.read_text().count("sizes[1] // sizes[0]") == 2
    assert '"flat": nn.BatchNorm1d(1), "deep": nn.BatchNorm2d(1)' in helper.read_text()
    assert "to do" not in train.read_text() and not (train.parent / "checkpoints").exists()
    assert {(each["fixed"], each["run"]) for each in report["findings"]} == {(True, "runs")}
    assert [each["line"] for each in report["findings"] if each["rule"] == "legacy-python-division"] == [11, 12]


def test_an_error_that_is_left_is_named_and_fails_the_command(workspace):
    train = workspace.add("train.py", 'import torch\nprint "start"\nopen("absent")\nprint "end"\n')
    done = workspace.run("fix", "--legacy", "--run", "python train.py", "--format", "json")
    findings = [(each["line"], each["rule"], each["run"]) for each in json.loads(done.out)["findings"]]
    assert done.status == 1 and "still fails, and no rule applies" in done.err and "absent" in done.err
    assert sorted(findings) == [
        (2, "legacy-python-syntax", "runs"),
        (3, "legacy-run", "not-run"),
        (4, "legacy-python-syntax", "not-run"),
    ]
    assert 'print("end")' in train.read_text()


def test_an_endless_training_is_stopped(workspace, monkeypatch):
    monkeypatch.setattr(runner, "PATIENCE", 0.0)
    path = workspace.add("train.py", "import torch\nwhile True:\n    torch.ones(1, requires_grad=True).backward()\n")
    run = runner.run_watched(sys.executable, [str(path)], {path: path.read_text()}, [path])
    assert run.was_stopped and not run.failed and run.backward_passes == 4


def test_a_script_that_is_not_there_is_an_error_before_any_edit(workspace):
    train = workspace.add("train.py", TRAIN)
    done = workspace.run("fix", "--legacy", "--run", "trian.py")
    assert done.status == 2 and "trian.py: no such file" in done.err and train.read_text() == TRAIN


@pytest.mark.skipif(landlock.version() < 3, reason="needs Landlock")
def test_a_child_process_cannot_write_to_the_users_files(workspace):
    kept = workspace.add("weights.txt", "old")
    workspace.add("train.py", 'import os, torch\nos.system("echo new > weights.txt")\nprint "done"\n')
    assert workspace.run("fix", "--legacy", "--run", "train.py").status == 0
    assert kept.read_text() == "old"
