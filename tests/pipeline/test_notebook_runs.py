"""What IPython runs and a module could not is verified all the same."""

import json

import pytest
from support import fixing

FAULT = "def f(x):\n    p = x.softmax(-1)\n    p += x\n    display(p.shape)\n    return p"


@pytest.fixture(scope="module", autouse=True)
def verifier():
    with fixing.shared_verifier():
        yield


@pytest.mark.parametrize(
    "cells",
    [
        ["%matplotlib inline", "from __future__ import annotations\nimport torch", FAULT],
        ["import torch\nWIDTH = 3", "global WIDTH", FAULT],
        ["import asyncio, torch", "SCALE = await asyncio.sleep(0, 2)", FAULT.replace("(-1)", "(-SCALE // 2)")],
        ["import torch", "\n".join(f"  {line}" for line in FAULT.splitlines())],
    ],
)
def test_an_edit_is_verified(cells):
    def saved(sources):
        return json.dumps({"cells": [{"cell_type": "code", "source": source} for source in sources]})

    files, findings = fixing.fix({"a.ipynb": saved(cells)}, verify=True)
    assert [finding.run for finding in findings] == ["repaired"]
    assert files["a.ipynb"] == saved(cell.replace("p += x", "p = p + x") for cell in cells)
