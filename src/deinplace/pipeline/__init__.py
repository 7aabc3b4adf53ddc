"""Discover, analyse, propose, verify, write."""

from deinplace.pipeline.request import Request
from deinplace.pipeline.run import run, write

__all__ = ["Request", "run", "write"]
