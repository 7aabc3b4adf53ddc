"""The number of this release, and the oldest torch that it works with."""

import re

__version__ = "0.3.0"

OLDEST_TORCH = (2, 4)


def is_too_old(torch_version: str) -> bool:
    return tuple(map(int, re.findall(r"\d+", torch_version)[:2])) < OLDEST_TORCH
