"""Proposing an edit is cheap: libcst is imported only to spell one."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
import sys
from support.planning import propose

code, proposals = propose("def f(x):\\n    p = x.softmax(-1)\\n    p += x\\n    return p\\n")
assert proposals and "libcst" not in sys.modules
assert "p = p + x" in code.edited(proposals[0].candidates[:1]) and "libcst" in sys.modules
"""


def test_libcst_is_imported_only_when_an_edit_is_spelt():
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=Path(__file__).parent, check=True)
