"""Text reports always hold colour codes, which the printer strips where they do not belong."""

from __future__ import annotations

import re

from deinplace.report.wording import printable

BOLD, DIM, RED, GREEN, YELLOW, CYAN = 1, 2, 31, 32, 33, 36
_CODE = re.compile(r"\x1b\[\d+m")


def paint(text: str, style: int) -> str:
    return f"\x1b[{style}m{printable(text)}\x1b[0m"


def plain(text: str) -> str:
    return _CODE.sub("", text)
