"""Makes lists again of what `map`, `filter`, `zip`, `range` and a dictionary's views give."""

from __future__ import annotations

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.lists import as_list, does_without_list, list_makers
from deinplace.legacy.python2.lists import used_as_lists
from deinplace.legacy.rulings import Rulings


def _propose(file: OldFile) -> Rulings:
    if file.python_2 == "no":
        return
    failing = set(used_as_lists(file.code))
    for call in list_makers(file):
        if call in failing or (file.python_2 == "surely" and not does_without_list(file, call, call)):
            yield as_list(file, call)


RULE = legacy_rule(
    "legacy-python-lists",
    _propose,
    "What was a list on Python 2 becomes one again",
    "Since Python 3.0, `map`, `filter` and `zip` can be read only once, and they, `range` and a dictionary's views "
    "cannot be changed. A result that is only looped over stays as it is.",
    'lengths = torch.LongTensor(map(len, ["ab", "c"]))',
    *('map(len, ["ab", "c"])', 'list(map(len, ["ab", "c"]))'),
)
