import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deinplace.project.notebook import Notebook
from deinplace.project.source import Place
from deinplace.records.places import Splice


def notebook(*sources, metadata=None, **layout):
    cells = [{"outputs": [{"source": "decoy"}], "cell_type": "code", "source": source} for source in sources]
    return Notebook(json.dumps({"metadata": metadata or {}, "cells": cells}, **layout).encode())


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("!ls (\nx = 1", "pass\nx = 1\n"),
        ("if x:\n    %cd ..\n    y = !ls", "if x:\n    pass\n    y = get_ipython()\n"),
        ("%timeit -n 10 f(x)\nt = %time g(x)", "f(x)\nt = g(x)\n"),
        ("!pip install \\\n  torch\nnn.Linear??\npip install x", "pass\n\npass\npass\n"),
        ("y = (a\n% b\n!= c)\n'''\n!ls\n'''\n!ls", "y = (a\n% b\n!= c)\n'''\n!ls\n'''\npass\n"),
        ("%%time\nx += 1", "\nx += 1\n"),
        ("%%writefile a.py\nx += 1", "\n\n"),
        ("%%capture out\n%%bash\necho a b", "\n\n\n"),
        ("#@title Setup\n%%capture\n%%time\n  x = 1", "\n\n\nx = 1\n"),
        ("  if x:\n      y\n\n  !ls\nz", "if x:\n    y\n\npass\nz\n"),
        ("  # note\nif x:\n  y", "  # note\nif x:\n  y\n"),
        ("timeit -r3 -q f(x)", "f(x)\n"),
        ("autoreload 2", "pass\n"),
        ("d['a=!'], e.f = !ls\nn: int = %env N", "d['a=!'], e.f = get_ipython()\nn: int = get_ipython()\n"),
        ("a[0].b??\n/f 1 2\n,f a b\n;f a b\n!!ls", "pass\n" * 5),
        (">>> if x:\n...     y\n>>> z", "if x:\n    y\nz\n"),
        ("In [1]: if x:\n   ...:     y", "if x:\n    y\n"),
        ("x y", "x y\n"),
    ],
)
def test_magics_are_masked(cell, text):
    assert notebook(cell).text == text


def test_places_and_what_may_be_edited():
    book = notebook("a\n%time b", "", "c\nd")
    assert book.place(4) == Place(2, cell=3)
    assert book.text == "a\nb\nc\nd\n"
    allowed = [book.can_edit(Splice(*span, "")) for span in [(0, 2), (2, 2), (2, 3), (0, 5), (4, 8)]]
    assert allowed == [True, True, False, False, True]
    assert not notebook("a", "b").can_edit(Splice(0, 3, ""))


def test_other_languages_are_skipped():
    assert notebook("x <- 1", metadata={"kernelspec": {"language": "R"}}).text == ""


@pytest.mark.parametrize(
    ("source", "marks", "text"),
    [
        ("%sql\nSELECT a FROM b", {"application/vnd.databricks.v1+cell": {}}, "\n\n"),
        ("%python\nx += 1", {"application/vnd.databricks.v1+cell": {}}, "\nx += 1\n"),
        ("%sql SELECT 1\nx += 1", {}, "pass\nx += 1\n"),
        ("cd x && make all", {"vscode": {"languageId": "shellscript"}}, "pass\n"),
        ("SELECT a FROM b", {"vscode": {"languageId": "sql"}}, "\n"),
        ("f(x)", {"vscode": {"languageId": "javascript"}}, "f(x)\n"),
    ],
)
def test_a_hosts_own_kinds_of_cell(source, marks, text):
    book = Notebook(json.dumps({"cells": [{"cell_type": "code", "source": source, "metadata": marks}]}).encode())
    assert book.text == text
    assert not book.can_edit(Splice(0, 1, ""))


@pytest.mark.parametrize("new", ["", "c", "c\n", "if c:\n    d\n", "c\nd"])
@pytest.mark.parametrize("source", [" a\n\n if a:\n     b\ne\n f\n", "\ta\n\tb\n"])
def test_an_indented_cell_is_edited_as_it_runs(source, new):
    book = notebook(source)
    for start in range(len(book.text)):
        for end in range(start, len(book.text) + 1):
            expected = book.text[:start] + new + book.text[end:]
            if expected[:1].strip() and expected.endswith("\n"):
                assert Notebook(book.rewritten([Splice(start, end, new)])).text == expected


TEXT = st.text('ab \n"\\é😀\t', max_size=12)


@settings(derandomize=True, deadline=None, database=None)
@given(TEXT, TEXT, TEXT, TEXT, st.booleans(), st.booleans(), st.sampled_from([None, 1]))
def test_an_edit_changes_only_its_own_characters(head, old, tail, new, as_list, ascii_only, indent):
    def saved(source):
        source = f"x{source}#"
        return notebook(
            "é", source.splitlines(keepends=True) if as_list else source, indent=indent, ensure_ascii=ascii_only
        )

    book = saved(head + old + tail)
    start = len("é\nx" + head)
    edited = book.rewritten([Splice(start, start + len(old), new)])
    expected = saved(head + new + tail).data
    assert json.loads(edited) == json.loads(expected)
    assert edited == expected or (as_list and indent is None)


@pytest.mark.parametrize(("splice", "source"), [(Splice(2, 4, ""), "a\n"), (Splice(2, 4, "x\ny\n"), "a\nx\ny")])
def test_an_edit_of_a_cells_last_line(splice, source):
    cells = json.loads(notebook(["a\n", "b"], ["c"]).rewritten([splice]))["cells"]
    assert ["".join(cell["source"]) for cell in cells] == [source, "c"]
