"""The to-do list outlives the migration."""

import json

import pytest

OLD = """\
import torch
from torch.autograd import Variable


def first(rows, net):
    y = Variable(rows)
    print "first"
    if net: return net(y).data[0]
    return rows.data[0]
"""


def listed(workspace):
    findings = json.loads(workspace.run("check", "--legacy", "--format", "json").out)["findings"]
    return [(each["rule"], each["message"].split("`")[1], each["reason"]) for each in findings]


@pytest.fixture
def path(workspace):
    path = workspace.add("model.py", OLD)
    workspace.fix("--legacy")
    return path


def test_a_later_check_lists_what_the_migration_did(workspace):
    path = workspace.add("model.py", OLD.replace("\n", "\r\n"))
    before = [entry for entry in listed(workspace) if entry[2]]
    workspace.fix("--legacy")
    assert len(before) == 2 and listed(workspace) == before
    assert workspace.fix("--legacy", "--diff").out == b"" and b"\n" not in path.read_bytes().replace(b"\r\n", b"")


def test_it_survives_moves_and_formatting(workspace, path):
    path.write_text("import os\n\n" + path.read_text().replace("return rows.data[0]", "return (\n rows.data[ 0 ]\n)"))
    assert len(listed(workspace)) == 2


@pytest.mark.parametrize("settled", ["rows.item()", "rows.data[0].item()", "rows.data[0]  # deinplace: ignore"])
def test_an_edit_of_the_site_settles_it(workspace, path, settled):
    path.write_text(path.read_text().replace("rows.data[0]", settled))
    assert [site for _, site, _ in listed(workspace)] == ["net(y).data[0]"]


def test_deleting_the_comments_settles_them(workspace, path):
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if not line.startswith("    #")))
    assert not listed(workspace)


def test_a_file_without_edits_keeps_its_list_too(workspace):
    workspace.add(
        "main.py", "import helper, torch\nhelper.share(torch.ones(1).cuda(async=True).long() if id else id)\n"
    )
    workspace.add(
        "helper.py", "import torch\ndef share(counts):\n    return counts.clone() / 2\n\n\nweights = torch.load('x')\n"
    )
    before = [entry for entry in listed(workspace) if entry[2]]
    workspace.fix("--legacy")
    assert before and listed(workspace) == before


def test_the_marker_alone_is_still_a_migrated_file(workspace):
    workspace.add("model.py", "# deinplace: migrated from PyTorch 0.3\nimport torch\nhalf = torch.arange(4) / 2\n")
    assert not listed(workspace)
