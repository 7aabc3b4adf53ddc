import pytest
from support.samples import GATE, RULE, repaired

import deinplace


@pytest.mark.parametrize("head", ["", "\ufeff", "# coding: latin-1\n# é\n"])
def test_source_in_source_out(head):
    result = deinplace.fix_source(head + GATE)
    assert result.source == head + repaired(GATE)
    assert [(finding.rule, finding.fixed, finding.run) for finding in result.findings] == [(RULE, True, "not-run")]


def test_verified():
    assert deinplace.fix_source(GATE, verify=True).findings[0].run == "repaired"


def test_only_a_path_brings_in_its_project(workspace):
    workspace.add("pyproject.toml", f'[tool.deinplace]\nignore = ["{RULE}"]')
    assert deinplace.fix_source(GATE).source == repaired(GATE)
    assert deinplace.fix_source(GATE, path="new/model.py").source == GATE


def test_bad_input(workspace):
    workspace.add("src/other.py", GATE)
    with pytest.raises(deinplace.InputError, match="is a folder"):
        deinplace.fix_source("", path="src")
    with pytest.raises(deinplace.InputError, match="syntax error at line 1"):
        deinplace.fix_source("def (")
    with pytest.raises(deinplace.InputError, match="unknown rule"):
        deinplace.fix_source(GATE, select=["nothing"])


def test_a_cell_needs_no_imports():
    cell = GATE.removeprefix("import torch\n")
    assert deinplace.fix_source(cell).source == repaired(cell)
