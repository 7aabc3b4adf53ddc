"""Writes recorded results between the markers of docs/performance.md, and draws its chart."""

import math
import os
import platform
import re
from functools import partial
from importlib.metadata import version
from pathlib import Path

from growth import FACTOR, SMALL

PAGE = Path(__file__).parents[1] / "docs/performance.md"
CHART = PAGE.with_name("payoff.svg")


def write(results):
    blocks = {
        "machine": _machine(),
        "speed": _speed(results),
        "work": _work(results),
        "growth": _growth(results["growth"]),
        "patches": _patches(results["patches"]),
        "payoff": _payoff(results["payoff"]),
        "diagnose": _diagnose(results["diagnose"]),
    }
    marked = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- /\2 -->)", re.DOTALL)
    PAGE.write_text(marked.sub(lambda match: f"{match[1]}{blocks[match[2]]}\n{match[3]}", PAGE.read_text()))
    CHART.write_text(_chart(results["payoff"]))


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _number(value):
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def _machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = f"{os.cpu_count()} cores ({model[1] if model else platform.machine()})"
    return (
        f"Measured on Linux with {processor}, no GPU, Python {platform.python_version()} and torch {version('torch')}."
    )


def _beside_peer(result, results):
    return f"{results['peer']['cpu'] / result['cpu']:.2f}x the speed of row `peer`"


def _per_line(result, results):
    ratio = result["cpu"] / result["lines"] / (results["static"]["cpu"] / results["static"]["lines"])
    return f"{ratio:.2f}x timm's time per line"


def _beside_first(result, _, clock="cpu"):
    first = result["baseline"][clock]
    return f"{first / result[clock]:.2f}x the speed of a run with one job and no cache ({_number(first)} s)"


def _beside_import(result, _):
    importing = result["baseline"]["wall"]
    return f"{result['wall'] / importing:.2f}x the time of `import torch` ({_number(importing)} s)"


_SPEED_ROWS = (
    ("static", "`fix --no-verify --jobs 1 --no-cache timm`", _beside_peer),
    ("verified", "`fix --jobs 1 --no-cache timm`", _beside_peer),
    ("large", "As `static`, on transformers", _per_line),
    ("jobs", "`fix --no-verify --diff --jobs 2 --no-cache timm`", partial(_beside_first, clock="wall")),
    ("cached", "`fix --no-verify --diff --jobs 1 timm`, again", _beside_first),
    ("changed", "`check --jobs 1 timm`, after one model file changes", _beside_first),
    ("check-alone", "`check --no-cache recurrent_attention.py`", _beside_import),
    ("check-in-project", "`check --no-cache timm/models/resnet.py`", _beside_import),
    ("fix-alone", "`fix --diff --no-cache recurrent_attention.py`", _beside_import),
    ("fix-pasted", "`fix --diff --no-cache pasted_model.py`", _beside_import),
    ("minimal-pasted", "The same, with `--minimal`", _beside_import),
)


def _speed(results):
    def costs(name):
        return [_number(results[name][key]) for key in ("cpu", "wall", "megabytes")]

    rows = [["`peer`", "`torchfix --fix -j 1 timm`", *costs("peer"), ""]]
    for name, work, compare in _SPEED_ROWS:
        failure = results[name].get("failure")
        cells = ["", "", "", failure.splitlines()[0]] if failure else [*costs(name), compare(results[name], results)]
        rows.append([f"`{name}`", work, *cells])
    at_once = f"{results['cores']['speedup']:.2f}x the work of one in the same time"
    rows.append(["`cores`", "Two runs of `static` at once", "", "", "", at_once])
    return _table(["Row", "Work", "CPU s", "Wall s", "Peak MB", "Comparison"], rows)


def _work(results):
    rows = [
        [f"`{name}`", f"{result['lines']:,}", " ".join(filter(re.compile(r"Edited|\d").match, result["summary"]))]
        for name in ("static", "verified", "large")
        if "summary" in (result := results[name])
    ]
    return _table(["Row", "Lines", "The run's own summary"], rows)


def _growth(result):
    rows = [
        [kind.capitalize(), *map(_number, (one, small, large)), f"{(large - one) / (small - one):.1f}x"]
        for kind, (one, small, large) in result.items()
    ]
    return _table(["In one file", "1", f"{SMALL:,}", f"{SMALL * FACTOR:,}", "Growth beyond start-up"], rows)


def _patches(result):
    claims = {
        "applies": "`git apply` takes the patch",
        "shards": "The three patches of `--shard K/3`, concatenated, are the same bytes",
        "settles": "With the patch applied, a second run finds nothing to edit",
    }
    return _table(["Check", "Holds"], [[claim, "yes" if result[key] else "**no**"] for key, claim in claims.items()])


def _payoff(result):
    rows = [
        [
            title,
            *(_number(pair[side][key] * scale) for key, scale in (("cpu", 1000), ("megabytes", 1)) for side in pair),
        ]
        for title, pair in result.items()
    ]
    return _table(["One step of", "ms before", "ms after", "Peak MB before", "Peak MB after"], rows)


def _diagnose(result):
    rows = [
        [
            title,
            f"{_number(step['plain'] * 1000)} ms",
            *(f"{step[mode] / step['plain']:.2f}x" for mode in ("anomaly", "tracer")),
        ]
        for title, step in result.items()
    ]
    return _table(["Model", "Plain step", "Anomaly mode", "`diagnose`"], rows)


def _chart(result):
    """Two panels of bars for after / before. The scale is logarithmic, so that halving and doubling look alike."""
    pitch, top, doubling = 30, 66, 52
    bottom = top + pitch * len(result)
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="820" height="{bottom + 34}" font-family="sans-serif" '
        'font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]

    def text(x, y, words, anchor="start", weight="normal"):
        shapes.append(f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" font-weight="{weight}">{words}</text>')

    text(12, 24, "After deinplace fix, as a multiple of before (log scale; left is better)", weight="bold")
    for index, title in enumerate(result):
        text(12, top + pitch * index + 19, title)
    for key, heading, axis in (("cpu", "Time", 450), ("megabytes", "Peak tensor memory", 690)):
        text(axis, top - 10, heading, "middle", "bold")
        text(axis, bottom + 20, "unchanged", "middle")
        for index, pair in enumerate(result.values()):
            ratio = pair["after"][key] / pair["before"][key]
            length, y = doubling * math.log2(ratio), top + pitch * index + 5
            colour, anchor, gap = ("#0072b2", "end", -6) if length < 0 else ("#d55e00", "start", 6)
            left = axis + min(length, 0)
            shapes.append(f'<rect x="{left:.1f}" y="{y}" width="{abs(length):.1f}" height="20" fill="{colour}"/>')
            text(axis + length + gap, y + 14, f"{ratio:.2f}x", anchor)
        shapes.append(f'<path d="M{axis} {top}V{bottom + 4}" stroke="#222"/>')
    return "\n".join([*shapes, "</svg>\n"])
