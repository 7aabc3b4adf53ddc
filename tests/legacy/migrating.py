"""Migrates small programs, and runs what comes back."""

import importlib
import sys
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import torch

from deinplace.legacy import Migrator, cure_syntax
from deinplace.project import Project
from deinplace.syntax.code import Code
from deinplace.transforms.editing.rendering import edited

HEADER = """\
import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.autograd import Function, Variable
"""


@dataclass
class Migrated:
    texts: dict[str, str]
    eras: dict[str, str]
    rewritten: set[str]
    to_do: list

    @property
    def text(self):
        return self.texts["main.py"]

    @property
    def listed(self):
        return {proposal.rule for proposal in self.to_do}

    def run(self, checks=""):
        """Imports the program and executes `checks` among its names. Any warning is an error."""
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("error")
            for name, text in self.texts.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_text(text, encoding="utf-8", newline="")
            sys.path.insert(0, folder)
            torch.manual_seed(0)
            try:
                names = vars(importlib.import_module("main"))
                exec(dedent(checks), names)
            finally:
                sys.path.remove(folder)
                for name in self.texts:
                    sys.modules.pop(name.removesuffix(".py").removesuffix("/__init__").replace("/", "."), None)
        return names


def migrate_once(texts, version):
    root = Path(tempfile.gettempdir()).resolve() / "nowhere"
    overlay = {root / name: text.encode() for name, text in texts.items()}
    migrator = Migrator(Project(root, overlay=overlay, files=overlay), version)
    result = Migrated({}, {}, set(), [])
    for name in texts:
        code = Code.parse(root / name, cure_syntax(texts[name]))
        proposals = migrator.propose(code)
        result.eras[name] = migrator.era(code)
        result.texts[name] = edited(code, [proposal.candidates[0] for proposal in proposals if proposal.candidates])
        result.rewritten |= {proposal.rule for proposal in proposals if proposal.candidates}
        result.to_do += [proposal for proposal in proposals if not proposal.candidates]
    return result


def migrate_files(texts, version=None):
    result = migrate_once(texts, version)
    assert migrate_once(result.texts, version).texts == result.texts, "a second run changed something"
    return result


def migrate(main, version="0.3", **others):
    """Each keyword is a further module. All get the usual imports."""
    return migrate_files(
        {f"{name}.py": HEADER + dedent(text) for name, text in {"main": main, **others}.items()}, version
    )
