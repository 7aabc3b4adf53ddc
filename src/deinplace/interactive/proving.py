"""The cures that need no second run: the rewrites that the analysis proves to keep the results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from deinplace.pipeline.repair.files import Files, as_results
from deinplace.pipeline.repair.rewrites import rewritten
from deinplace.pipeline.repair.search import is_curable
from deinplace.records.causes import UNSEEN_WRITE
from deinplace.records.faults import Fault
from deinplace.records.results import FileResult


class Proven(NamedTuple):
    files: list[FileResult]
    left: list[Fault]
    """The faults that call for a cure, and got no edit."""


def proven(files: Files, faults: Sequence[Fault]) -> Proven:
    curable = list(filter(is_curable, faults))
    writes = [fault for fault in curable if not fault.cause.training_logic and fault.cause != UNSEEN_WRITE]
    sources = rewritten(files, {}, writes).sources
    edited = [fault for fault in writes if sources and (len(writes) == 1 or rewritten(files, {}, [fault]).sources)]
    return Proven(as_results(files.changes({}, sources)), [fault for fault in curable if fault not in edited])
