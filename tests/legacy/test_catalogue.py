"""The names that the rules write must be in the installed packages, and those that they replace must be obsolete."""

import inspect
import re
from functools import reduce

import numpy
import pytest
import torch

from deinplace.legacy.rules import python, removed, rename, solvers


def found(dotted):
    try:
        return reduce(getattr, dotted.split(".")[1:], torch)
    except AttributeError:
        return None


@pytest.mark.parametrize("old", sorted(name for name in rename.RENAMED if name.startswith("torch.")))
def test_a_new_name_is_in_torch(old):
    assert callable(found(f"{old.rpartition('.')[0]}.{rename.RENAMED[old]}"))


@pytest.mark.parametrize("name", sorted(name for name in removed.REMOVED if name.startswith("torch.")))
def test_what_is_listed_as_gone_is_gone(name):
    assert found(name) is None or not [each for each in dir(found(name)) if not each.startswith("_")]


@pytest.mark.parametrize("old", [*solvers.SUCCESSORS, *solvers.ADVICE])
def test_a_solver_has_its_successor(old):
    call = solvers.ADVICE.get(old) or solvers.SUCCESSORS[old].call
    successor = found("torch." + call.partition("(")[0])
    assert all(keyword in inspect.getdoc(successor) for keyword in re.findall(r"(\w+)=", call)) and callable(successor)


def test_the_new_names_are_in_numpy():
    assert all(hasattr(numpy, name) for name in python.RENAMED_IN_NUMPY.values())
