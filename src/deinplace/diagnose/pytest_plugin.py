"""`pytest --deinplace`. Pytest loads this in every session, so without the flag it does nothing else."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("deinplace").addoption(
        "--deinplace", action="store_true", help="name the in-place writes that break backward in each test"
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("deinplace"):
        from deinplace.diagnose.pytest_tracing import Tracing

        config.pluginmanager.register(Tracing(config), "deinplace-tracing")
