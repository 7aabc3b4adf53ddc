import pytest

from deinplace.project.errors import InputError
from deinplace.project.source import Script
from deinplace.project.suppression import Suppressions


def covered(text):
    suppressions = Suppressions(Script(text.encode()), {"a", "b"})
    return [line for line in range(1, 5) if suppressions.covers("a", line)]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("x\ny  # deinplace: ignore\nz\n", [2]),
        ("x\ry  # noqa # deinplace: ignore[b, a] since\rz", [2]),
        ("x\ny  # deinplace: ignore[b]\n", []),
        ("y += (\n  1\n)  # deinplace: ignore[a]\nz\n", [1, 2, 3]),
        ("if x:\n  # deinplace: ignore\n  y\n  z\n", [3]),
        ("for x in y:  # deinplace: ignore\n  z\n", [1]),
        ("y = '# deinplace: ignore'\n", []),
        ("x\ny\n# deinplace: ignore-file[a]\n", [1, 2, 3, 4]),
        ("# deinplace: ignore-file[b]\nx\n", []),
    ],
)
def test_what_a_comment_covers(text, lines):
    assert covered(text) == lines


def test_an_unknown_rule_is_an_error():
    with pytest.raises(InputError, match="line 2: unknown rule `c`"):
        covered("x\ny  # deinplace: ignore[c]\n")
