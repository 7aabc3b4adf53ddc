"""`deinplace diagnose` and `pytest --deinplace`, as processes. Runs are dear, so each checks several things."""

import json
import os
import signal
import subprocess
import sys
from textwrap import dedent

import pytest

FAULTY = """\
import torch


def score(x):
    p = x.softmax(-1)
    p += x * x
    return p


def step():
    score(torch.randn(3, 4, requires_grad=True)).sum().backward()
"""
COMMAND = [sys.executable, "-m", "deinplace", "diagnose"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    def write(**files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(dedent(text), encoding="utf-8")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    write(model=FAULTY)
    return write


def diagnose(*arguments, **environment):
    return subprocess.run(
        [*COMMAND, *arguments], capture_output=True, encoding="utf-8", env=os.environ | environment, timeout=300
    )


def test_an_endless_training_is_stopped_and_its_fault_told_once(project):
    project(
        train="""
        import os, sys, torch, model
        print(__name__, sys.argv, os.path.isabs(__file__))
        while True:
            torch.compile(model.step, fullgraph=True)()
        """
    )
    done = diagnose("--steps", "3", "--format", "json", "train.py", "--steps", "9", "-h")
    report = json.loads(done.stdout)
    [fault] = report["faults"]
    assert (done.returncode, report["version"], report["backward_passes"]) == (1, 1, 3)
    assert fault["write"] == {"path": "model.py", "line": 6, "op": "add_"}
    assert fault["saved_by"] == {"path": "model.py", "line": 5, "op": "softmax"}
    assert "__main__ ['train.py', '--steps', '9', '-h'] True" in done.stderr


def test_a_sound_module_with_loader_workers_gets_no_alarm(project):
    project(
        train="""
        import torch
        from torch.utils.data import DataLoader
        if __name__ == "__main__":
            net = torch.nn.Linear(2, 1)
            for context in ("fork", "spawn"):
                for batch in DataLoader(torch.ones(4, 2), 2, num_workers=1, multiprocessing_context=context):
                    net(batch).relu_().sum().backward()
        """
    )
    done = diagnose("-m", "train")
    assert (done.returncode, done.stdout) == (0, "No faults in 4 backward passes.\n")


def test_another_error_shows_its_own_traceback_after_the_faults_so_far(project):
    project(train="import model\nmodel.step()\n{}['absent']\n")
    done = diagnose("train.py")
    assert done.returncode == 2
    assert "p += x * x" in done.stdout
    assert "KeyError: 'absent'" in done.stderr
    assert done.stderr.count('  File "') == 1


def test_a_write_inside_a_library_shows_both_lines(project, tmp_path):
    library = tmp_path / "site-packages"
    library.mkdir()
    (library / "scaling.py").write_text("def double(x):\n    x *= 2\n")
    project(train="import torch, scaling\né = torch.ones(1, requires_grad=True); scaling.double(é)\n")
    done = diagnose("train.py", PYTHONPATH=str(library))
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    for part in ("error[leaf-write]", "--> train.py:2", "scaling.double(é)", "scaling.py:2: x *= 2"):
        assert part in done.stdout


def test_ctrl_c_prints_what_was_found(project):
    project(train="import model, time\nmodel.step()\nprint('ready', flush=True)\ntime.sleep(300)\n")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell starts background jobs with Ctrl-C ignored, and the command would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([*COMMAND, "train.py"], start_new_session=True, **pipes) as process:
        assert "ready\n" in process.stderr
        os.killpg(process.pid, signal.SIGINT)
        report, messages = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "p += x * x" in report
    assert messages == "Interrupted.\n"


def test_torchrun_gives_one_report_a_rank(project):
    project(
        train="""
        import torch, model
        torch.distributed.init_process_group("gloo")
        net = torch.nn.parallel.DistributedDataParallel(torch.nn.BatchNorm1d(3))
        (net(torch.randn(4, 3)) + model.score(net(torch.randn(4, 3)))).sum().backward()
        torch.distributed.destroy_process_group()
        """
    )
    torchrun = ["torchrun", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"]
    done = diagnose("--format", "json", *torchrun, "train.py", GLOO_SOCKET_IFNAME="lo")
    # Older versions of torch also count the second call's broadcast of the buffers as a write.
    faults = [fault for fault in json.loads(done.stdout)["faults"] if fault["cause"] != "buffer-broadcast"]
    assert [(fault["rank"], fault["write"]["line"]) for fault in faults] == [(0, 6), (1, 6)]


def test_a_command_that_is_itself_a_rank_keeps_a_report_of_its_own(project, tmp_path):
    project(
        train="""
        import multiprocessing, model
        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Process(target=model.step).start()
        """
    )
    diagnose("--format", "json", "--output", "faults.json", "train.py", TORCHELASTIC_RUN_ID="run", RANK="3")
    [fault] = json.loads((tmp_path / "faults.rank3.json").read_text())["faults"]
    assert (fault["rank"], fault["write"]["line"]) == (3, 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "absent.py: no such file"),
        (["python", "model.py"], "leave out `python`"),
        (["."], "is a folder"),
        (["train.ipynb"], "no such file"),
        (["--python", "./absent", "model.py"], "cannot run ./absent"),
        (["--output", "model.py", "model.py"], "would overwrite"),
    ],
)
def test_bad_input_is_told_in_one_line(project, arguments, message):
    done = diagnose(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_an_environment_without_torch_is_named(project, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    done = diagnose("--python", "bare/bin/python", "model.py")
    assert done.returncode == 2
    assert "bare/bin/python cannot import torch" in done.stderr
    assert "bare/bin/python cannot import torch" in diagnose("model.py", VIRTUAL_ENV=str(tmp_path / "bare")).stderr
    (tmp_path / "pyproject.toml").write_text('[tool.deinplace]\npython = "bare/bin/python"')
    assert "bare/bin/python cannot import torch" in diagnose("-m", "model").stderr


def test_diff_prints_a_confirmed_patch_and_fix_makes_only_the_needed_edit(project, tmp_path):
    source = FAULTY.replace("    return p\n", "    total = x * 2\n    total += p\n    return total\n")
    source = source.replace("x * x", "1")  # a number needs no cast
    source += "\n\ndef wrap():\n    return torch.autograd.Variable(torch.ones(1))\n"
    project(model=source, train="import model\nmodel.step()\n")
    (tmp_path / "pyproject.toml").write_text('[tool.deinplace]\nfrom-version = "0.3"')  # a repair migrates nothing
    cured = source.replace("p += 1", "p = p + 1")

    done = diagnose("--diff", "train.py")
    assert done.returncode == 1
    assert "ran 1 backward pass, with no fault" in done.stderr
    assert (tmp_path / "model.py").read_text() == source
    assert [line for line in done.stdout.splitlines() if line[:2] in ("+ ", "- ")] == ["-    p += 1", "+    p = p + 1"]

    done = diagnose("--fix", "--format", "json", "-m", "train")
    report = json.loads(done.stdout)
    assert (done.returncode, len(report["faults"]), report["remaining"]) == (0, 1, [])
    assert (tmp_path / "model.py").read_text() == cured


def test_the_runs_of_a_repair_change_no_file_and_still_find_what_they_wrote(project, tmp_path):
    project(
        train="""
        import os, pathlib, shutil, sqlite3, torch, model
        os.makedirs("runs/1")
        torch.save(torch.ones(1), "runs/1/last.pt")
        os.replace("runs/1/last.pt", "best.pt")
        with open("log.txt", "a") as log:
            log.write("new")
        assert torch.load("best.pt") == 1 and pathlib.Path("log.txt").read_text() == "oldnew"
        assert os.listdir("runs") == ["1"]
        shutil.rmtree("data")
        assert not os.path.exists("data/input")
        sqlite3.connect("results.db").execute("create table t (x)")
        model.step()
        """
    )
    (tmp_path / "data").mkdir()
    for name in ("log.txt", "best.pt", "data/input"):
        (tmp_path / name).write_text("old")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*") if path.suffix != ".py"}

    before = contents()
    done = diagnose("--fix", "train.py", PYTHONDONTWRITEBYTECODE="1")
    assert done.returncode == 0, done.stderr
    assert contents() == before
    assert done.stderr.splitlines()[-1].startswith("Evidence: on one seed")


def run_pytest(*arguments):
    return subprocess.run([sys.executable, "-m", "pytest", "-q", *arguments], capture_output=True, text=True)


def test_the_plugin_fails_faulty_tests_and_warns_of_silent_ones(project):
    project(
        test_model="""
        import model, torch

        def test_first():
            model.step()

        def test_same_fault_again():
            model.step()

        def test_silent():
            h = torch.ones(1, requires_grad=True).exp()
            h.data += 1
            h.backward()

        def test_sound():
            torch.ones(1, requires_grad=True).exp().backward()
        """
    )
    output = run_pytest("--deinplace").stdout
    assert "2 failed, 2 passed, 1 warning" in output
    assert output.count("6 |     p += x * x") >= 2
    assert "warning[data-write]" in output


def test_the_plugin_imports_no_torch_without_its_flag(project):
    project(
        test_imports="""
        import sys

        def test_imports():
            assert "deinplace.diagnose.pytest_plugin" in sys.modules
            assert "torch" not in sys.modules
        """
    )
    assert "1 passed" in run_pytest().stdout
