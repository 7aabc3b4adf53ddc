"""Asks the rules of `fix` for the functional forms of the writes that broke a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from deinplace.pipeline.repair.files import Files, Sources
from deinplace.pipeline.request import Request
from deinplace.pipeline.run import run
from deinplace.records.faults import Fault, KnownFault, SourceLine
from deinplace.records.places import Location


class Rewritten(NamedTuple):
    sources: Sources
    has_doubts: bool
    """An edit was left out that the verifier might clear."""


def rewritten(
    files: Files,
    sources: Sources,
    faults: Iterable[Fault],
    *,
    python: str | None = None,
    with_later_writes: bool = False,
    recorded_calls: Path | None = None,
    unsafe: bool = False,
) -> Rewritten:
    """Returns the sources with the edits that the analysis proves or, given calls to replay, the verifier clears."""
    known = list(dict.fromkeys(each for fault in faults for each in _known_faults(fault, with_later_writes)))
    places = (place.path for fault in known for place in (fault.write, fault.saved) if place)
    paths = list(filter(files.is_editable, dict.fromkeys(places)))
    if not paths:
        return Rewritten(sources, False)
    # A migration would move the lines that the faults name.
    settings = {"minimal": True, "legacy": False, "run": "", "python": python, "unsafe_fixes": unsafe}
    request = Request(
        paths,
        "diff",
        settings | {"verify": recorded_calls is not None},
        known_faults=known,
        alone=files.alone,
        unsaved={path: files.data(sources, path) for path in {*paths, *sources, *files.unsaved}},
        recorded_calls=recorded_calls,
    )
    outcome = run(request)
    edited = {file.path: file.change.new for file in outcome.files if file.change}
    has_doubts = any(finding.static == "unknown" and not finding.fixed for finding in outcome.findings)
    return Rewritten({**sources, **edited}, has_doubts)


def _known_faults(fault: Fault, with_later_writes: bool) -> Iterator[KnownFault]:
    layer = fault.layer
    last = layer.position.end_line if layer and layer.position else layer.line if layer else 0
    layer_lines = tuple(Location(_location(layer).path, n) for n in range(layer.line, last + 1)) if layer else ()
    saves: list[Location | None] = [_location(save.place) for save in fault.saves]
    for saved in saves or [None]:
        yield KnownFault(_location(fault.write), saved, layer_lines)
        others = [*([layer] if layer else []), *(fault.later_writes if with_later_writes else ())]
        yield from (KnownFault(_location(write), saved) for write in others)


def _location(place: SourceLine) -> Location:
    return Location(Path(place.path).resolve(), place.line)
