"""The command on systems without `fork`, under interpreters that are too old, and with broken streams."""

import json
import os
import subprocess
import sys

import pytest
from support import pretended
from support.samples import GATE

COMMAND = [sys.executable, "-m", "deinplace"]
SHARES = """\
import torch


def share(x):
    p = x.softmax(-1)
    p *= 2
    return p


def stuck(x):
    p = x.softmax(-1)
    p *= wait()
    return p


def wait():
    from spinning import spin

    return spin()
"""


def run(*arguments, **streams):
    return subprocess.run([*COMMAND, *arguments], **{"stdout": subprocess.PIPE, **streams}, stderr=subprocess.PIPE)


def test_verification_needs_nothing_of_posix(workspace, monkeypatch):
    pretended.install(pretended.NO_POSIX, workspace.root, monkeypatch)
    workspace.add("nets/model.py", SHARES)
    workspace.add(
        "nets/spinning.py",
        "import threading\n\ndef spin():\n    while not threading.Event().wait(0.3):\n        pass\n",
    )
    monkeypatch.setenv("TMPDIR", str(scratch := workspace.add(".tmp/.keep", "").parent))
    done = run("fix", "--diff", "--format", "json", "nets/model.py")
    share, stuck = json.loads(done.stdout)["findings"]
    assert (share["path"], share["run"], stuck["run"]) == ("nets/model.py", "repaired", "not-run"), done.stderr
    assert "does not finish" in stuck["evidence"]
    assert os.listdir(scratch) == [".keep"]


def test_spawned_processes_give_the_report_of_one(workspace, monkeypatch):
    for number in range(16):
        workspace.add(f"gate_{number}.py", GATE)
    alone = workspace.run("check", "--no-cache", "--jobs", "1")
    pretended.install(pretended.NO_POSIX, workspace.root, monkeypatch)
    assert run("check", "--no-cache", "--jobs", "2").stdout == alone.out != b""


def test_an_unknown_start_method_is_an_error(workspace, monkeypatch):
    workspace.add("gate.py", GATE)
    monkeypatch.setenv("DEINPLACE_START_METHOD", "forkserver")
    done = workspace.run("fix", "--no-cache")
    assert done.status == 2 and "DEINPLACE_START_METHOD is `forkserver`" in done.err


@pytest.mark.parametrize("command", [["fix", "--no-cache"], ["diagnose"]])
def test_a_torch_that_is_too_old_is_named(workspace, monkeypatch, command):
    path = workspace.add("gate.py", GATE)
    workspace.add(".old/torch/__init__.py", "__version__ = '1.13.1+cu117'")
    monkeypatch.setenv("PYTHONPATH", str(workspace.root / ".old"), prepend=os.pathsep)
    done = run(*command, "--python", sys.executable, "gate.py")
    assert done.returncode == 2 and path.read_text() == GATE
    assert f"{sys.executable} has torch 1.13.1+cu117, and 2.4 or later is needed" in done.stderr.decode()


@pytest.mark.parametrize(
    ("command", "version", "needed"), [("fix", "3.8", "3.9"), ("fix", "2.7", "3.9"), ("diagnose", "3.9", "3.10")]
)
def test_a_python_that_is_too_old_is_named(workspace, command, version, needed):
    workspace.add("gate.py", GATE)
    python = workspace.add("python", f'#!/bin/sh\n[ "$1" = -c ] && echo {version}\n')
    python.chmod(0o755)
    done = workspace.run(command, "--python", python, "gate.py")
    assert done.status == 2 and f"{python} is Python {version}, and {needed} or later is needed" in done.err


def broken_stdout(kind):
    if kind == "closed":
        return {"preexec_fn": lambda: os.close(1)}
    if kind == "full":
        return {"stdout": os.open("/dev/full", os.O_WRONLY)}
    reading, writing = os.pipe()
    os.close(reading)
    return {"stdout": writing}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("kind", ["closed", "full", "unread"])
@pytest.mark.parametrize("command", ["check --report json=a.json", "fix --no-verify --diff --output a.json", "--help"])
def test_a_broken_stdout_is_a_plain_error_and_reports_are_saved(workspace, kind, command):
    workspace.add("gate.py", GATE)
    done = run(*command.split(), **broken_stdout(kind))
    *earlier, last = done.stderr.decode().splitlines()
    assert done.returncode == 2 and last.startswith("error: cannot write to stdout: ")
    assert not any("Error" in line or "error:" in line for line in earlier)
    assert command == "--help" or "gate.py" in (workspace.root / "a.json").read_text()
