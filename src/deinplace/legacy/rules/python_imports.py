"""Imports the modules that Python 3 renamed by their new names, and a package's siblings by relative ones."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from pathlib import Path

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.family import OLD_ERAS
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.names import project_defines, tests_python
from deinplace.legacy.python2.names import MODULES, MOVED
from deinplace.legacy.rulings import Ruling, Rulings
from deinplace.syntax.names import WORD
from deinplace.syntax.trees import statements
from deinplace.transforms.cst.replace import Replace
from deinplace.transforms.editing.edits import Change

_Import = ast.Import | ast.ImportFrom


def _propose(file: OldFile) -> Rulings:
    for node in (node for node in file.nodes if isinstance(node, _Import)):
        if getattr(node, "level", 0) or tests_python(file, node):
            continue
        if siblings := {module for module in _modules(node) if _means_sibling(file, node, module)}:
            yield _relative(file, node, siblings)
        elif lines := _renamed(file, node):
            yield _replaced(file, node, "names what Python 3 has moved", lines)


def _replaced(file: OldFile, node: _Import, says: str, lines: list[str]) -> Ruling:
    return file.change(node, says, Change(file.code.span(node), Replace(tuple(lines))), raises=True)


def _modules(node: _Import) -> list[str]:
    return [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]


def _spelt(name: str, bound: str) -> str:
    return name if name == bound else f"{name} as {bound}"


def _renamed(file: OldFile, node: _Import) -> list[str]:
    """Returns the statements that bind the same names today, if they differ."""
    if any(file.family.resolve(file.code.path, module) for module in _modules(node) if module in MODULES):
        return []
    if isinstance(node, ast.Import):
        parts = [_spelt(MODULES.get(alias.name, alias.name), alias.asname or alias.name) for alias in node.names]
        return [f"import {', '.join(parts)}"] if any(alias.name in MODULES for alias in node.names) else []
    homes = defaultdict(list)
    for alias in node.names:
        moved = MOVED.get(f"{node.module}.{alias.name}", f"{MODULES.get(node.module or '', node.module)}.{alias.name}")
        home, _, name = moved.rpartition(".")
        homes[home].append(_spelt(name, alias.asname or alias.name))
    lines = [f"from {home} import {', '.join(names)}" for home, names in homes.items()]
    has_moved = node.module in MODULES or any(f"{node.module}.{alias.name}" in MOVED for alias in node.names)
    return lines if has_moved else []


def _sibling(file: OldFile, importer: Path, module: str) -> Path | None:
    """Returns the file beside the importer that Python 2 found first, if the importer is in a package."""
    in_package = file.family.project.is_file(importer.with_name("__init__.py"))
    found = file.family.resolve(importer, f".{module}") if in_package else None
    return None if found == importer else found


def _means_sibling(file: OldFile, node: _Import, module: str) -> bool:
    path = file.code.path
    sibling = _sibling(file, path, module)
    if not sibling or "absolute_import" in file.code.text or path not in _loaded_as_members(file):
        return False
    if file.python_2 == "surely":
        return True
    # Else only where it fails today, and can mean nothing else.
    if (
        file.era not in (*OLD_ERAS, "migrated")
        or module in sys.stdlib_module_names
        or project_defines(file, "sys.path")
    ):
        return False
    words = {"*", *WORD.findall(file.family.project.text(sibling) or "")}
    is_its = isinstance(node, ast.ImportFrom) and all(alias.name in words for alias in node.names)
    return is_its and file.family.resolve(path, module) == sibling


def _loaded_as_members(file: OldFile) -> set[Path]:
    """Returns the files of this one's folder that are imported through their package, and not as top-level modules."""
    folder, family = file.code.path.parent, file.family
    outsiders = (path for path in family.component(file.code.path) if path.parent != folder)
    found = {target for path in outsiders for target in _through(file, path, folder.name) if target.parent == folder}
    if found:
        found.add(folder / "__init__.py")
    pending = list(found)
    while pending:
        new = {target for target, _ in family.imports(pending.pop()) if target.parent == folder} - found
        found |= new
        pending += new
    return found


def _through(file: OldFile, importer: Path, package: str) -> list[Path]:
    """Returns what a file imports, if one of its imports names the package."""
    code = file.family.code(importer)
    nodes = (node for node in statements(code.tree.body if code else (), nested=True) if isinstance(node, _Import))
    is_named = any(package in WORD.findall(ast.unparse(node)) for node in nodes)
    return [target for target, _ in file.family.imports(importer)] if is_named else []


def _relative(file: OldFile, node: _Import, siblings: set[str]) -> Ruling:
    says = "found a sibling by its bare name on Python 2"
    if isinstance(node, ast.ImportFrom):
        return _replaced(file, node, says, [ast.unparse(ast.ImportFrom(node.module, node.names, 1))])
    lines = []
    for alias in node.names:
        package, _, name = alias.name.rpartition(".")
        if alias.name not in siblings:
            lines.append(f"import {ast.unparse(alias)}")
        elif package and not alias.asname:
            return file.report(node, says, f"import it with `from .{package} import {name}`", raises=True)
        else:
            lines.append(f"from .{package} import {_spelt(name, alias.asname or name)}")
    return _replaced(file, node, says, lines)


RULE = legacy_rule(
    "legacy-python-imports",
    _propose,
    "An import of Python 2 finds its module again",
    "Python 3.0 renamed `cPickle`, `Queue` and others, and no longer looks for a module beside the importer in a "
    "package. The names that the import binds stay.",
    "import cPickle as pickle",
    *("cPickle as pickle", "pickle"),
)
