import os
from dataclasses import replace
from pathlib import Path

import pytest
from support.samples import GATE

from deinplace.pipeline import Request, run
from deinplace.pipeline.processor import Processor
from deinplace.records.verdicts import Verdict


@pytest.fixture
def analysed(workspace, monkeypatch, tmp_path_factory):
    """Runs `check` on one file, and says whether that was analysed anew."""
    monkeypatch.setenv("DEINPLACE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    workspace.add("model.py", GATE)
    calls, analyse = [], Processor.analyse
    monkeypatch.setattr(Processor, "analyse", lambda *arguments: calls.append(arguments) or analyse(*arguments))
    first = workspace.run("check", "model.py")

    def check(*arguments):
        calls.clear()
        assert workspace.run("check", "model.py", *arguments) == first
        return bool(calls)

    check.calls = calls
    return check


def test_an_unchanged_run_is_reused(analysed):
    assert not analysed()
    assert not analysed("--jobs", "3")
    assert analysed("--no-cache")


def test_settings_and_other_files_count(workspace, analysed):
    assert analysed("--unsafe-fixes")
    workspace.add("other.py", "a = 1\n")
    assert analysed()
    workspace.add("other.py", "a = 2\n")
    assert not analysed()


HELPER = """\
import torch
from layers import act
def _double(h):
    h *= 2
    return h
def f(x):
    return _double(act(x))
"""
LAYERS = "from base import inner\n\n\ndef act(x):\n    return inner(x)\n"
BASE = "def inner(x):\n    return x.exp()\n"
FILES = {"pkg/__init__.py": "", "model.py": HELPER, "layers.py": LAYERS, "base.py": BASE, "other.py": "import model\n"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("base.py", "def inner(x):\n    return x\n"),
        ("base.py", "def inner(x):\n    return x + 1\n"),
        ("layers.py", "def act(x):\n    return x\n"),
        ("other.py", "import model\n\n\ndef g(x):\n    y = x.exp()\n    return model._double(y), y\n"),
        ("other.py", "import model\n\n\ndef g(x, name):\n    return getattr(model, name)(x), x\n"),
        ("other.py", "import model\nmodel._double(\n"),
    ],
)
def test_a_changed_callee_or_a_new_caller_counts(workspace, monkeypatch, tmp_path_factory, name, text):
    monkeypatch.setenv("DEINPLACE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    for each, content in FILES.items():
        workspace.add(each, content)
    command = "fix", "--diff", "--no-verify", "--verbose", "--jobs", "1", "layers.py", "model.py"
    before = workspace.run(*command)
    workspace.add(name, text)
    assert workspace.run(*command) == workspace.run(*command, "--no-cache") != before


@pytest.mark.parametrize(
    ("body", "counts"),
    [
        ("return net.body(x) + 1", False),
        ("return [x := layer(x) for layer in net.body][0] + net.body[1](x)", True),
        ("net.body.pop(0)", True),
    ],
)
def test_a_file_that_only_shares_a_word_counts_once_it_answers_otherwise(workspace, analysed, body, counts):
    layers = "nn.Sequential(nn.Linear(3, 3), nn.ReLU(inplace=True))"
    model = f"from torch import nn\nclass Net(nn.Module):\n    def __init__(self):\n        self.body = {layers}\n"
    user = "import torch\ndef use(x):\n    net = torch.load('net.pt')\n    {}\n"
    workspace.add("net.py", f"{model}    def forward(self, x):\n        return self.body(x)\n")
    workspace.add("user.py", user.format("return net.body(x)"))
    before = workspace.run("check", "--verbose", "net.py")
    workspace.add("user.py", user.format(body))
    analysed.calls.clear()
    after = workspace.run("check", "--verbose", "net.py")
    assert bool(analysed.calls) == counts == (after != before)
    assert after == workspace.run("check", "--verbose", "--no-cache", "net.py")


def test_installed_versions_count(analysed, tmp_path_factory, monkeypatch):
    packages = tmp_path_factory.mktemp("packages")
    (packages / "torch-9.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(packages)
    assert analysed()


def test_a_damaged_or_unusable_cache_is_a_miss(workspace, analysed, monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("damaged")
    monkeypatch.setenv("DEINPLACE_CACHE_DIR", str(folder))
    assert analysed()
    (entry,) = folder.glob("*/" + "?" * 32)
    entry.write_bytes(entry.read_bytes()[:50])
    assert analysed() and not analysed()
    monkeypatch.setenv("DEINPLACE_CACHE_DIR", str(workspace.root / "model.py"))
    assert analysed()


def test_an_entry_with_one_changed_byte_is_a_miss(analysed):
    (entry,) = Path(os.environ["DEINPLACE_CACHE_DIR"]).glob("*/" + "?" * 32)
    assert b"y += x" in entry.read_bytes()
    entry.write_bytes(entry.read_bytes().replace(b"y += x", b"y -= x"))
    assert analysed()


def test_what_was_seen_of_a_passing_state_is_neither_kept_nor_written(workspace):
    path = workspace.add("model.py", "def centre(x):\n    x.sub_(x.mean())\n    return x\n")
    caller = "from model import centre\ndef use(x):\n    h = x.cumsum(0)\n    {}centre(h)\n    return h\n"
    before = path.read_text()
    workspace.add("user.py", caller.format(""))

    def stash_and_pop(done, total):
        workspace.add("user.py", caller.format("" if done else "h = "))

    run(Request([path], "write", {"verify": False}), stash_and_pop)
    assert path.read_text() == before
    assert workspace.fix("--diff", path).out == b""


@pytest.fixture
def verified(workspace, monkeypatch):
    """Runs `fix --diff` with a verifier that gives these answers in turn, and says whether it was asked."""
    workspace.add("model.py", GATE)
    monkeypatch.setattr("deinplace.verify.Verifier.start", lambda self: None)

    def fix(*verdicts, meanwhile=lambda: None):
        asked = []

        def check_edits(self, root, code, edits, render, **options):
            meanwhile()
            asked.append(verdicts[min(len(asked), len(verdicts) - 1)])
            return [asked[-1]] * len(edits)

        monkeypatch.setattr("deinplace.verify.Verifier.check_edits", check_edits)
        assert workspace.run("fix", "--diff").status == 1
        return bool(asked)

    return fix


REPAIRED = Verdict("repaired", "", cures=True)


@pytest.mark.parametrize(
    "verdicts",
    [
        [Verdict("not-run", "", transient=True)],
        [Verdict("different", "", transient=True), REPAIRED],
        [Verdict("not-run", "", missing_imports=("absent",))],
    ],
)
def test_a_result_that_another_attempt_may_better_is_not_kept(verified, verdicts):
    assert verified(*verdicts)
    assert verified(REPAIRED)
    assert not verified(REPAIRED)


def test_what_the_code_loaded_from_elsewhere_counts(verified, tmp_path_factory):
    library = tmp_path_factory.mktemp("editable") / "library.py"
    library.write_text("scale = 1\n")
    verdict = replace(REPAIRED, sources=(library,))
    assert verified(verdict) and not verified(verdict)
    library.write_text("scale = 2\n")
    assert verified(verdict, meanwhile=lambda: library.write_text("scale = 3\n"))
    assert verified(verdict) and not verified(verdict)


def test_a_run_during_which_a_file_was_written_is_not_kept(workspace, verified):
    assert verified(REPAIRED, meanwhile=lambda: workspace.add("model.py", GATE))
    assert verified(REPAIRED)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("limit.json", "LIMIT = int(open(__file__.replace('model.py', 'limit.json')).read()[-1])"),
        ("ignored.py", "from ignored import LIMIT"),
    ],
)
def test_other_files_that_the_code_reads_count(workspace, name, line):
    workspace.add(".gitignore", "ignored.py\n")
    workspace.add("model.py", GATE.replace("def gate(x):", f"{line}\ndef gate(x):\n    assert LIMIT"))
    workspace.add(name, "LIMIT = 0")
    assert "verified" not in workspace.run("fix", "--diff").err
    workspace.add(name, "LIMIT = 1")
    assert "verified repaired" in workspace.run("fix", "--diff").err
