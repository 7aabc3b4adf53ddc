from pathlib import Path

import pytest
from legacy.migrating import HEADER, Migrated, migrate, migrate_files

from deinplace.legacy import cure_syntax, looks_legacy
from deinplace.legacy.catalog import RULES
from deinplace.project.errors import InputError
from deinplace.syntax.code import Code

OLD = HEADER + "def f(loss):\n    return loss.data[0]\n"
MIDDLE = HEADER + "def f(x):\n    return Variable(x).item()\n"
MODERN = "import torch\ndef f(x):\n    return x.to(torch.bool)\n"
SILENT = "import torch\nimport torch.nn as nn\nup = nn.Upsample(2, mode='bilinear')\nhalf = torch.LongTensor([3]) / 2\n"


@pytest.mark.parametrize(
    ("text", "era"),
    [
        (OLD, "0.3"),
        (MIDDLE, "0.4"),
        (OLD + MIDDLE, "0.4"),
        (OLD + MODERN, "modern"),
        (OLD + "y = np.zeros(1, dtype=int).item()", "0.3"),
        ("import torch\ndef f(x):\n    return x.cuda(async=True)", "0.3"),
        (SILENT, "undated"),
    ],
)
def test_the_latest_sign_wins(text, era):
    assert migrate_files({"main.py": text}).eras["main.py"] == era


def test_a_file_without_signs_follows_its_nearest_relatives():
    texts = {f"{name}/plain.py": SILENT for name in ("old", "middle", "new")}
    texts |= {"old/a.py": OLD, "old/b.py": OLD, "middle/a.py": MIDDLE, "new/a.py": MODERN}
    result = migrate_files(texts)
    assert [result.eras[f"{name}/plain.py"] for name in ("old", "middle", "new")] == ["0.3", "0.4", "modern"]
    assert result.texts["new/plain.py"] == SILENT
    assert ["align_corners" in result.texts[f"{name}/plain.py"] for name in ("old", "middle")] == [True, False]


def test_an_undated_file_keeps_its_meaning_until_the_version_is_given():
    result = migrate_files({"main.py": SILENT})
    assert result.text == SILENT and result.listed == {"legacy-align-corners", "legacy-integer-division"}
    migrate_files({"main.py": SILENT}, "0.3.1").run("assert up.align_corners and half.item() == 1")
    assert migrate_files({"main.py": SILENT + MODERN}, "0.3").text == SILENT + MODERN


def test_a_later_run_finishes_a_project_that_was_migrated_in_part():
    done = migrate_files({"a.py": OLD}).texts
    assert "align_corners=True" in migrate_files(done | {"main.py": SILENT}).text


def test_a_second_run_does_not_misread_a_file_whose_callers_were_migrated():
    helper = "def hide(x, mask):\n    return x.masked_fill(mask, 0)"
    result = migrate("from helper import hide\ny = hide(Variable(torch.ones(1)), torch.ones(1) > 0)", helper=helper)
    assert result.texts["helper.py"].endswith(helper)


@pytest.mark.parametrize("version", ["banana", "0.0.1", "3"])
def test_a_bad_version_is_refused(version):
    with pytest.raises(InputError, match="PyTorch version"):
        migrate("", version)


def test_async_is_cured_only_where_it_is_a_name():
    text = "def f(x, async=False):  # async=\r\n  x.cuda(0, async = async), 'async=True'\r\nasync def g(): ...\r\n"
    assert cure_syntax(text) == text.replace("async=False", "non_blocking=False").replace(
        "async = async", "non_blocking = non_blocking"
    )


@pytest.mark.parametrize(
    ("text", "verdict"), [(OLD, True), (OLD + MODERN, False), ("import torch\nx = d.data[0]", False)]
)
def test_the_hint_is_for_old_code_only(text, verdict):
    assert looks_legacy(Code.parse(Path("a.py"), text)) is verdict


def test_line_endings_tabs_and_other_alphabets_survive():
    text = HEADER + "def f(net, é):\n\tθ = 'ß'; y = Variable(é, volatile=True)\n\tz = net(y)\n\treturn θ, z\n"
    result = migrate_files({"main.py": text.replace("\n", "\r\n")})
    assert "\twith torch.no_grad():\r\n\t\tz = net(y)\r\n" in result.text and "\n" not in result.text.replace(
        "\r\n", ""
    )


def test_a_file_that_lacks_torch_gets_the_import():
    text = "from torch.autograd import Variable\ndef f(net, x):\n    return net(Variable(x, volatile=True))\n"
    migrate_files({"main.py": text}).run("assert not f(torch.nn.Linear(1, 1), torch.ones(1)).requires_grad")


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_each_example_is_what_the_tool_does_and_runs(rule):
    result = migrate_files({"main.py": rule.before}, "0.3")
    adds_helpers = "\ndef _" in result.text
    (result if adds_helpers else Migrated({"main.py": rule.after}, {}, set(), [])).run()
    if adds_helpers:
        assert set(rule.after.splitlines()) <= set(result.text.splitlines())
    elif rule.name not in {*result.listed, "legacy-run"}:
        lines = [line for line in result.text.splitlines() if line and not line.startswith("# deinplace")]
        assert lines == [line for line in rule.after.splitlines() if line]
        assert result.text != rule.before


def test_torch_tensor_was_a_module_and_dates_nothing():
    result = migrate_files({"main.py": OLD + "known = isinstance(torch.ones(1), torch.tensor._TensorBase)\n"})
    result.run("assert known")
    assert result.eras["main.py"] == "0.3"
