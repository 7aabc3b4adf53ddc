"""What a verdict rests on, beside the project's files."""

import pytest

TEXT = """
def f(x):
    {}
    y = x.sin()
    y *= 2
    return y
"""
EDIT = "y *= 2", "y = y * 2"


def test_an_ordinary_verdict_is_lasting_and_needs_no_other_file(bench):
    verdict = bench.verdict(TEXT.format("import json"), *EDIT)
    assert (verdict.run, verdict.transient, [each.name for each in verdict.sources]) == ("equal", False, ["model.py"])


@pytest.mark.parametrize("trouble", ["__import__('signal').raise_signal(9)", "raise MemoryError"])
def test_a_lost_worker_or_a_shortage_makes_the_verdict_transient(bench, trouble):
    for _ in range(2):  # the second job starts from the first one's search
        verdict = bench.verdict(TEXT.format(trouble), *EDIT)
        assert (verdict.run, verdict.transient) == ("not-run", True)


@pytest.mark.parametrize("installed", [False, True])
def test_a_module_from_the_search_path_is_a_source(bench_with, tmp_path, monkeypatch, installed):
    library = tmp_path.resolve() / "library"
    (library / ("gains-1.dist-info" if installed else "docs")).mkdir(parents=True)
    (library / "gains.py").write_text("GAIN = 2\n")
    monkeypatch.setenv("PYTHONPATH", str(library))
    bench = bench_with(device="cpu")
    for _ in range(2):  # the second worker starts with an installed library loaded
        sources = bench.verdict(TEXT.format("import gains"), *EDIT).sources
        assert [each for each in sources if each.name != "model.py"] == [library / "gains.py"]
