"""Traces a pytest session, and fails each test that PyTorch would have failed."""

from __future__ import annotations

import warnings
from collections.abc import Generator
from contextlib import ExitStack

import pytest

from deinplace.diagnose.tracer import Tracer
from deinplace.report.faults import as_text


class SilentFaultWarning(UserWarning):
    """A gradient was wrong, and PyTorch raised nothing."""


class Tracing:
    def __init__(self, config: pytest.Config) -> None:
        self._tracer = Tracer()
        # For the whole session: modules and shared fixtures build layers too.
        stack = ExitStack()
        stack.enter_context(self._tracer.running())
        config.add_cleanup(stack.close)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, object, object]:
        __tracebackhide__ = True
        try:
            return (yield)
        except RuntimeError as error:
            self._tracer.explain(error)
            raise
        finally:
            found = self._tracer.take_faults()
            if any(fault.level == "error" for fault in found.faults):
                pytest.fail(as_text(found), pytrace=False)
            if found.faults:
                warnings.warn(as_text(found), SilentFaultWarning, stacklevel=1)

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call
