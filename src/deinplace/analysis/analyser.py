"""The analysis as the rest of the program sees it."""

from __future__ import annotations

import ast
import gc
from collections.abc import Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from deinplace.analysis.domain import sketches, values
from deinplace.analysis.domain.values import Constant, Value, join_all
from deinplace.analysis.driver.judge import judge
from deinplace.analysis.facts import ExprFacts, FileFacts, Kind, Save, SiteFacts
from deinplace.analysis.machine.ledger import Ledger
from deinplace.analysis.machine.memo import Entry
from deinplace.analysis.models import dtypes
from deinplace.project import Project
from deinplace.records.faults import KnownFault
from deinplace.records.lookups import Sources
from deinplace.records.places import Location
from deinplace.symbols.definitions import Module
from deinplace.symbols.habits import Habits
from deinplace.symbols.index import Index
from deinplace.syntax.code import Code

_OBJECT_KINDS: dict[Hashable, Kind] = {
    values.TENSOR: Kind.TENSOR,
    values.ARRAY: Kind.ARRAY,
    values.OPAQUE: Kind.UNKNOWN,
    values.LIST: Kind.LIST,
}
_PLAIN_KINDS: dict[Hashable, Kind] = {
    values.NUMBER: Kind.NUMBER,
    values.PLAIN: Kind.SETTING,
    Constant(True): Kind.TRUE,
    Constant(False): Kind.FALSE,
}


class Analyser:
    """Judges the files of one project, one at a time. What it works out about other files serves the next."""

    def __init__(self, project: Project) -> None:
        self._index = Index(project)
        self._shared: dict[Hashable, Entry] = {}

    def facts(self, code: Code, faults: Sequence[KnownFault] = ()) -> FileFacts:
        """Returns what is known of a file's writes. A run has shown the `faults` to break backward."""
        self._make_room()
        module = Module(code)
        writing_lines = (
            at.line for fault in faults for at in (fault.write, *fault.layer_lines) if at.path == code.path
        )
        ledger = judge(self._index, self._shared, module, writing_lines)
        _add_faults(ledger, code.path, faults)
        return FileFacts(
            module,
            Habits(module, self._index.surroundings),
            ledger.facts,
            partial(_of_expressions, ledger),
            {site: _described(stored) for site, stored in ledger.stored.items()},
            ledger.written_midway,
            ledger.uncopyable,
            ledger.copy_doubts,
            ledger.catching,
        )

    def recording(self) -> AbstractContextManager[Sources]:
        """Gathers what the facts that are asked for meanwhile rest on."""
        return self._index.concordance.recording()

    def _make_room(self) -> None:
        """Frees what the last file left, and the modules that have not been used for longest."""
        sketches.clear_caches()
        if self._index.modules.drop_oldest():
            self._shared.clear()
            gc.collect()
        else:
            gc.collect(1)  # it lies in cycles, which cost a third as much to free while they are young


def _add_faults(ledger: Ledger, path: Path, faults: Sequence[KnownFault]) -> None:
    """Marks the writes that broke a real run, which knows better than the analysis."""
    for facts in ledger.facts.values():
        facts.is_beside_the_point = bool(faults)
    for fault, culprits in [(fault, _culprits(ledger, path, fault)) for fault in faults]:
        for facts in culprits:
            facts.broke_a_run, facts.is_beside_the_point = True, False
            if not facts.forward_error:
                facts.on_tensor = True
                if not any(save.location == fault.saved for save in facts.hazards):
                    facts.hazards |= {Save("an operation", fault.saved or fault.write, False, None)}


def _culprits(ledger: Ledger, path: Path, fault: KnownFault) -> list[SiteFacts]:
    """Returns the facts of the sites that a fault may stand for. One line may call many layers that have a flag."""
    at_write = {node: facts for node, facts in ledger.facts.items() if fault.write in facts.places}
    if not fault.layer_lines:
        return [facts for facts in at_write.values() if not facts.is_flag] or list(at_write.values())
    flags = {node: facts for node, facts in at_write.items() if facts.is_flag}
    at_layer = [
        facts for node, facts in flags.items() if Location(path, getattr(node, "lineno", 0)) in fault.layer_lines
    ]
    return at_layer or [facts for facts in flags.values() if facts.likely_error] or list(flags.values())


def _of_expressions(ledger: Ledger, nodes: Sequence[ast.AST]) -> ExprFacts:
    return _described(value for node in nodes for value in ledger.seen.get(node, ()))


def _described(seen: Iterable[Value]) -> ExprFacts:
    seen = list(seen)
    value = join_all(seen)
    kinds = {_OBJECT_KINDS.get(obj.kind, Kind.OTHER_OBJECT) for obj in value.objects}
    kinds |= {_PLAIN_KINDS.get(item, Kind.OTHER_PLAIN) for item in value.atoms}
    return ExprFacts(
        kinds=Kind(sum(kinds)),
        dtype=dtypes.of(value),
        has_tracked_dtype=value.dtype is not None,
        tensor_like=value.tensor_like,
        needs_gradient=bool(value.traits & values.GRAD),
        is_presumed=bool(value.traits & values.PRESUMED),
        may_be_given_a_tensor=bool(value.traits & values.MAY_BE_TENSOR),
        is_shared=any(obj.sharing == values.SHARED for obj in value.objects),
        is_sized_by_data=bool(value.traits & values.FROM_DATA),
        may_be_zero=bool(value.traits & values.DATA_SIZED),
        is_on_default_device=bool(value.traits & values.BARE),
        may_be_scalar=bool(value.traits & values.SCALAR),
        may_be_an_input=bool(value.doubtful),
        may_hold_integers=bool(value.traits & values.MAY_BE_EXACT),
        may_always_hold_integers=all(each.traits & values.MAY_BE_EXACT for each in seen or [value]),
        may_have_default_dtype=bool(value.traits & values.MAY_BE_DEFAULT),
    )
