"""Which files ran on Python 2, and how they find each other."""

from legacy.migrating import migrate_files

from deinplace.legacy import cure_syntax

HALF = "def half(items):\n    return len(items) / 2\n"
FLOORED = HALF.replace("/", "//")


def test_what_a_script_of_python_2_imports_ran_on_it_too():
    result = migrate_files(
        {"main.py": "import helper\nprint helper.half('abc')\n", "helper.py": HALF, "other.py": HALF}
    )
    assert (result.texts["helper.py"], result.texts["other.py"]) == (FLOORED, HALF)


def test_a_file_that_python_3_imports_too_is_only_listed():
    texts = {"old.py": "import helper\nprint 1\n", "new.py": "import helper\nprint(f'{1}')\n", "helper.py": HALF}
    result = migrate_files(texts)
    assert result.texts["helper.py"] == HALF and result.listed == {"legacy-python-division"}


def test_an_old_name_in_dead_code_does_not_decide():
    text = HALF + "def unused():\n    return xrange(2)\nif __name__ == '__main__':\n    half('abc')\n"
    assert HALF in migrate_files({"main.py": text}).text
    assert FLOORED in migrate_files({"main.py": text + "    unused()\n"}).text


def test_a_bare_print_or_an_optional_import_does_not_decide():
    main = HALF + "print\ndef plot():\n    import old\n"
    assert HALF + "print()" in migrate_files({"main.py": main, "old.py": "print 1\n"}).text


def test_a_sibling_is_imported_through_its_package():
    texts = {
        "main.py": "from nets.big import size\nprint size\n",
        "units.py": "WIDTH = 100\n",
        "nets/__init__.py": "",
        "nets/units.py": "WIDTH = 2\n",
        "nets/small.py": "DEPTH = 3\n",
        "nets/big.py": "import os, units\nfrom small import *\nsize = units.WIDTH * DEPTH\n",
    }
    migrate_files(texts).run("assert size == 6")


def test_scripts_beside_an_init_file_keep_their_imports():
    texts = {"__init__.py": "", "main.py": "from helper import half\nprint half\n", "helper.py": HALF}
    assert "from helper import" in migrate_files(texts).text


def test_line_endings_and_a_missing_last_one_survive():
    assert cure_syntax("if x:\r\n\tprint 'é',  # why\r\nprint x") == "if x:\r\n\tprint('é', end=' ')  # why\r\nprint(x)"


def test_text_that_is_neither_python_stays():
    assert cure_syntax("print 1\ndef (:\n") == "print 1\ndef (:\n"
