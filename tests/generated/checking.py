"""The property that every program must have, and the shrinking of one that lacks it."""

import ast
import re
import traceback
from dataclasses import dataclass, replace

from generated.programs import HEADER
from support.observing import Difference, InvalidProgramError, difference
from support.planning import fix_unverified


@dataclass(frozen=True)
class Outcome:
    edited: str
    rules: tuple[str, ...] = ()
    valid: bool = True
    """False if the program was edited, but the original does not run."""
    failure: Difference | None = None
    settled: bool = True
    """False if a second run finds more to edit, which happens where one edit makes another possible."""


def check(program):
    """`fix --no-verify` changes nothing that a caller sees. Nor does a second run, if it edits again."""
    try:
        edited, rules = fix_unverified(program.source)
        again = fix_unverified(edited)[0] if rules else edited
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Outcome(program.source, failure=Difference(f"crash in {place.name}", repr(error)))
    if not rules:
        return Outcome(edited)
    try:
        for version in dict.fromkeys((edited, again)):
            if failure := difference(program.source, version, program.driver):
                return Outcome(version, tuple(rules), failure=failure)
    except InvalidProgramError:
        return Outcome(edited, tuple(rules), valid=False)
    return Outcome(edited, tuple(rules), settled=again == edited)


def shrink(program, kind):
    """Drops statements and simplifies expressions for as long as the failure keeps its kind."""
    position, progress = 0, False
    while True:
        changes = list(_simplifications(tree := ast.parse(program.source)))
        if position >= len(changes):
            if not progress:
                return program
            position, progress = 0, False
            continue
        changes[position]()
        candidate = replace(program, source=ast.unparse(tree) + "\n")
        if len(candidate.source) < len(program.source) and _fails(candidate, kind):
            program, progress = candidate, True
        else:
            position += 1


def _fails(program, kind):
    try:
        compile(program.source, "<candidate>", "exec")
    except SyntaxError:
        return False
    if re.search(r"^\s*while ", program.source, re.MULTILINE) and not _loops_end(program.source):
        return False
    failure = check(program).failure
    return failure is not None and failure.kind == kind


def _loops_end(source):
    loops = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.While))
    return all(ast.unparse(loop.test) == ast.unparse(loop.body[0]).replace("+= 1", "< n") for loop in loops)


def _simplifications(tree):
    """Functions that each make one change to the tree. Statements come first, the last one foremost."""
    header = tree.body[: len(ast.parse(HEADER).body)]
    blocks = [
        block
        for node in ast.walk(tree)
        for field in ("body", "orelse", "finalbody")
        if isinstance(block := getattr(node, field, None), list)
    ]
    for block in reversed(blocks):
        for index, statement in reversed(list(enumerate(block))):
            if statement in header:
                continue
            is_compound = hasattr(statement, "body") and not isinstance(statement, ast.FunctionDef | ast.ClassDef)
            for replacement in ([], statement.body) if is_compound else ([],):
                yield lambda b=block, i=index, r=replacement: b.__setitem__(slice(i, i + 1), r)
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Return) and node.value and node not in header:
            parts = [part for part in ast.iter_child_nodes(node.value) if isinstance(part, ast.expr)]
            parts = [part.value if isinstance(part, ast.Attribute) else part for part in parts]
            for part in (*parts, ast.Name("x"), ast.Name("w")):
                yield lambda n=node, p=part: setattr(n, "value", p)
