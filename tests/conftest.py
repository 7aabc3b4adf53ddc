import pytest


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's cache."""
    monkeypatch.setenv("DEINPLACE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
