"""Settings, and the `[tool.deinplace]` table that gives a project's defaults."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, get_type_hints

from deinplace.project.errors import InputError, unknown_name
from deinplace.project.roots import find_root

_USUAL_LINE_LENGTH = 88
"""The default of ruff and of Black."""


@dataclass(frozen=True)
class Settings:
    """The options of a run. Each field is a key of `[tool.deinplace]`."""

    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    force_exclude: bool = False
    verify: bool = True
    unsafe_fixes: bool = False
    minimal: bool = False
    legacy: bool = False
    from_version: str | None = None
    run: str | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    python: str | None = None
    seed: int = 0
    jobs: int | None = None
    cache: bool = True
    baseline: str | None = None
    line_length: int = 0

    @property
    def processes(self) -> int:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        return self.jobs or min(cores, 8)

    @property
    def baseline_path(self) -> Path | None:
        return Path(os.path.realpath(self.baseline)) if self.baseline else None

    def wants(self, rule: str) -> bool:
        """Whether `select` and `ignore` leave a rule on."""
        return rule not in self.ignore and (not self.select or rule in self.select)

    def overridden(self, overrides: Mapping[str, Any]) -> Settings:
        """Returns a copy with each override that is not None. `ignore` is added to, not replaced."""
        given = {name: value for name, value in overrides.items() if value is not None}
        settings = replace(self, **given)
        return replace(
            settings,
            ignore=(*self.ignore, *given.get("ignore", ())),
            legacy=given.get("legacy", self.legacy or settings.from_version is not None),
        )


KEYS = {field.name.replace("_", "-"): field.name for field in fields(Settings)}


def read_settings(path: Path, rules: Collection[str]) -> Settings:
    """Reads the settings in a `pyproject.toml`, which need not exist. Raises `InputError`."""
    table = _table(path)
    if not table:
        return Settings()
    import msgspec

    values = {}
    types = get_type_hints(Settings)
    for key, value in table.items():
        if key not in KEYS:
            raise InputError(f"[tool.deinplace]: {unknown_name('key', key, KEYS)}")
        try:
            values[KEYS[key]] = msgspec.convert(value, types[KEYS[key]])
        except msgspec.ValidationError as error:
            raise InputError(f"[tool.deinplace]: bad value for `{key}`: {error}") from error
    if values.get("jobs", 1) < 1:
        raise InputError("[tool.deinplace]: `jobs` must be at least 1")
    if os.path.dirname(values.get("python", "")):
        values["python"] = str(path.parent / Path(values["python"]).expanduser())
    if "\0" in values.get("baseline", ""):
        raise InputError("[tool.deinplace]: `baseline` must be a path")
    if values.get("baseline"):
        values["baseline"] = str(path.parent / values["baseline"])
    settings = Settings(**values)
    require_rules([*settings.select, *settings.ignore], rules)
    return settings


def project_settings(path: Path, rules: Collection[str]) -> Settings:
    """The settings of the project that a path belongs to. An error names their file."""
    configuration = find_root(path) / "pyproject.toml"
    try:
        return read_settings(configuration, rules)
    except InputError as error:
        raise InputError(f"{configuration}: {error}") from error


def rule_names(text: str) -> tuple[str, ...]:
    """Splits a list of names at commas and spaces."""
    return tuple(re.findall(r"[^\s,]+", text))


def require_rules(names: Collection[str], rules: Collection[str]) -> None:
    """Raises `InputError` for a name that is not among `rules`."""
    for name in names:
        if name not in rules:
            raise InputError(unknown_name("rule", name, rules))


def _table(path: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"not saved as UTF-8, the encoding that TOML requires: {error}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"invalid TOML: {error}") from error
    tools = document.get("tool")
    table = tools.get("deinplace", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise InputError("`tool.deinplace` must be a table")
    formatters = (tools.get(name) for name in ("ruff", "black")) if isinstance(tools, dict) else ()
    limits = (each.get("line-length", _USUAL_LINE_LENGTH) for each in formatters if isinstance(each, dict))
    return next(({"line-length": limit} for limit in limits if type(limit) is int), {}) | table
