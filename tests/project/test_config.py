import pytest

from deinplace.project.config import Settings, read_settings
from deinplace.project.errors import InputError

TABLE = '# café\n[tool.deinplace]\nunsafe-fixes = true\nignore = ["rule"]\npython = "env/python"\n'


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "pyproject.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_settings(path, {"rule"})

    return read


@pytest.mark.parametrize("text", [TABLE, "\ufeff" + TABLE, TABLE.replace("\n", "\r\n"), TABLE.replace("\n", "\r")])
def test_however_it_was_saved(read, tmp_path, text):
    assert read(text) == Settings(unsafe_fixes=True, ignore=("rule",), python=str(tmp_path / "env/python"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.encode("utf-16"), "UTF-8"),
        (TABLE.encode("latin-1"), "UTF-8"),
        (TABLE + "oops", "invalid TOML"),
        (TABLE + "force_exclude = true", "unknown key `force_exclude`; did you mean `force-exclude`"),
        (TABLE + 'select = ["other"]', "unknown rule `other`"),
        (TABLE + 'exclude = "vendor"', "bad value for `exclude`"),
        (TABLE + 'device = "tpu"', "bad value for `device`"),
        (TABLE + "jobs = 0", "`jobs` must be at least 1"),
        ("tool.deinplace = 3", "must be a table"),
    ],
)
def test_the_cause_is_named(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
