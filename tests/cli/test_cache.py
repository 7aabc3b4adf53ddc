import pytest
from cli.samples import GATE

from deinplace.pipeline.processor import Processor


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
    assert analysed()


def test_installed_versions_count(analysed, tmp_path_factory, monkeypatch):
    packages = tmp_path_factory.mktemp("packages")
    (packages / "torch-9.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(packages)
    assert analysed()


def test_a_damaged_or_unusable_cache_is_a_miss(workspace, analysed, monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("damaged")
    monkeypatch.setenv("DEINPLACE_CACHE_DIR", str(folder))
    assert analysed()
    (entry,) = folder.glob("*/*")
    entry.write_bytes(entry.read_bytes()[:50])
    assert analysed() and not analysed()
    monkeypatch.setenv("DEINPLACE_CACHE_DIR", str(workspace.root / "model.py"))
    assert analysed()
