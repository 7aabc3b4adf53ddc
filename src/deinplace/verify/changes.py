"""Finds where two versions of a text differ: by line, then by character where the lines pair up."""

from __future__ import annotations

import io
import tokenize
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from deinplace.records.claims import Claim
from deinplace.records.places import Splice
from deinplace.syntax.code import LINE_END, Code
from deinplace.verify.worker.messages import ChangedSpans, Span

JOINED = str.maketrans("\r\n", "\0\0")


def hunks(old: str, new: str) -> list[ChangedSpans]:
    """Returns one change for each run of lines that differ in more than comments and blank space."""
    groups = _differing(_masked(old), _masked(new))
    return [ChangedSpans(tuple(a for a, _ in group), tuple(b for _, b in group)) for group in groups]


def original_side(code: Code, claim: Claim, splices: Sequence[Splice]) -> ChangedSpans:
    """Returns what an edit's splices change in the original, and what else has to run."""
    spans = [old for splice in splices for old, _ in _changed_by(code, splice, 0)]
    lines = tuple((str(place.path), place.line) for place in claim.must_run)
    return ChangedSpans(old=tuple(spans), lines=lines, layer_flag=claim.layer_flag, is_proved=claim.is_proved)


def rewritten_side(code: Code, claims: Sequence[Claim], splices: Sequence[Splice]) -> list[tuple[Span, ...]]:
    """Returns, for each edit, what it changed in the text that the splices of them all give."""
    spans: list[list[Span]] = [[] for _ in claims]
    shift = 0
    for splice in splices:
        changed = [new for _, new in _changed_by(code, splice, shift)]
        for own, claim in zip(spans, claims, strict=True):
            if any(splice.start <= start and end <= splice.end for start, end in claim.spans):
                own += changed
        shift += len(splice.replacement) - (splice.end - splice.start)
    return [tuple(own) for own in spans]


def _changed_by(code: Code, splice: Splice, shift: int) -> Iterator[tuple[Span, Span]]:
    old_start, new_start = splice.start, splice.start + shift
    for group in _differing(code.text[splice.start : splice.end], splice.replacement):
        for (a, b), (c, d) in group:
            yield (old_start + a, old_start + b), (new_start + c, new_start + d)


def _differing(old: str, new: str) -> Iterator[list[tuple[Span, Span]]]:
    before, after = _lines(old), _lines(new)
    matcher = SequenceMatcher(None, [old[a:b] for a, b in before], [new[a:b] for a, b in after], autojunk=False)
    for tag, i, j, k, m in matcher.get_opcodes():
        if tag == "equal":
            continue
        if j - i == m - k:
            yield [_trimmed(old, a, new, b) for a, b in zip(before[i:j], after[k:m], strict=True)]
        else:
            yield [(_covering(before, i, j), _covering(after, k, m))]


def _lines(text: str) -> list[Span]:
    """Returns the spans of the lines that are not blank, without trailing space."""
    starts = [0, *(match.end() for match in LINE_END.finditer(text))]
    lengths = (len(text[a:b].rstrip()) for a, b in zip(starts, [*starts[1:], len(text)], strict=True))
    return [(start, start + length) for start, length in zip(starts, lengths, strict=True) if length]


def _covering(lines: list[Span], first: int, last: int) -> Span:
    if first < last:
        return lines[first][0], lines[last - 1][1]
    gap = lines[first - 1][1] if first else 0
    return gap, gap


def _trimmed(old: str, a: Span, new: str, b: Span) -> tuple[Span, Span]:
    """Returns the spans of two lines without the start and the end that they share."""
    before, after = old[a[0] : a[1]], new[b[0] : b[1]]
    head = _shared_start(before, after)
    if not before[:head].strip():  # a new indentation moves the whole line
        return a, b
    tail = _shared_start(before[head:][::-1], after[head:][::-1])
    return (a[0] + head, a[1] - tail), (b[0] + head, b[1] - tail)


def _shared_start(a: str, b: str) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _masked(text: str) -> str:
    """Returns the text with spaces for its comments, and with each string on one line. Offsets stay."""
    lines = io.StringIO(text, newline="").readlines()
    for token in tokenize.generate_tokens(io.StringIO(text, newline=None).readline):
        (row, start), (last_row, end) = token.start, token.end
        if token.type == tokenize.COMMENT:
            lines[row - 1] = lines[row - 1][:start] + " " * (end - start) + lines[row - 1][end:]
        elif "STRING" in tokenize.tok_name[token.type]:  # blank space counts in there
            lines[row - 1 : last_row - 1] = [line.translate(JOINED) for line in lines[row - 1 : last_row - 1]]
    return "".join(lines)
