import os

import pytest
from support.workspace import Workspace


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="Run only the tests that need a GPU, and fail without one.")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU, and runs only with --gpu")
    if config.getoption("--gpu"):
        import torch

        if not torch.cuda.is_available():
            raise pytest.UsageError(f"--gpu needs a GPU, and torch {torch.__version__} finds none")


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if bool(item.get_closest_marker("gpu")) == config.getoption("--gpu")]


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's cache."""
    monkeypatch.setenv("DEINPLACE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def workspace(tmp_path, monkeypatch, capsysbinary):
    root = tmp_path.resolve()
    monkeypatch.chdir(root)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(root.parent))
    for name in ("FORCE_COLOR", "NO_COLOR", "DEINPLACE_DEBUG"):
        monkeypatch.delenv(name, raising=False)
    workspace = Workspace(root, monkeypatch, capsysbinary)
    workspace.add("pyproject.toml", "")
    return workspace
