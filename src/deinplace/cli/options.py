"""The options that several commands take. One that is not given is None, and comes from the configuration."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args

from typer import Argument, BadParameter, Option

from deinplace.report.formats import Format

Paths = Annotated[
    list[Path] | None,
    Argument(
        metavar="PATH",
        readable=False,
        show_default=False,
        help="Files and folders, or - for stdin. Default: the working folder.",
    ),
]
Minimal = Annotated[bool | None, Option("--minimal/--no-minimal", help="Only the edits that cure an error.")]
UnsafeFixes = Annotated[
    bool | None,
    Option("--unsafe-fixes/--no-unsafe-fixes", help="Also edits that neither the analysis nor a run could clear."),
]
Legacy = Annotated[
    bool | None, Option("--legacy/--no-legacy", help="First migrate code written for PyTorch 0.3 or 0.4.")
]
FromVersion = Annotated[
    str | None, Option(metavar="VERSION", help="The PyTorch that the code was written for; implies --legacy.")
]
Select = Annotated[list[str] | None, Option(metavar="RULES", help="Only these rules, separated by commas.")]
Ignore = Annotated[list[str] | None, Option(metavar="RULES", help="Not these rules, separated by commas.")]
Exclude = Annotated[
    list[str] | None, Option(metavar="PATTERN", help="Skip paths, in .gitignore syntax. May be repeated.")
]
ForceExclude = Annotated[
    bool | None, Option("--force-exclude/--no-force-exclude", help="Skip excluded files even when they are named.")
]
Since = Annotated[str | None, Option(metavar="REF", help="Only files changed since this branch left a git ref.")]
Shard = Annotated[str, Option(metavar="K/N", show_default=False, help="Only part K of N of the files.")]
StdinFilename = Annotated[Path | None, Option(metavar="PATH", help="The file that stdin stands for.")]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", min=1, metavar="N", help="Processes. Default: one per core, up to 8.")
]
UseCache = Annotated[bool | None, Option("--cache/--no-cache", help="Reuse the results of earlier runs. Default: yes.")]
Run = Annotated[str | None, Option(metavar="COMMAND", help='Take real inputs from a command, such as "pytest tests/".')]
Device = Annotated[
    Literal["auto", "cpu", "cuda"] | None, Option(help="Where to run. Default: the CPU, and CUDA if there is one.")
]
Python = Annotated[
    str | None, Option(metavar="PATH", help="The interpreter that runs your code. Default: the active environment's.")
]
Seed = Annotated[int | None, Option(metavar="N", help="For the random inputs. Default: 0.")]
ReportFormat = Annotated[Format, Option("--format", help="The format of the report.")]
Output = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", dir_okay=False, help="Write the report to a file.")
]
Reports = Annotated[
    list[str] | None, Option(metavar="FORMAT=FILE", help="Also write a report in another format. May be repeated.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Only errors on stderr: no summary, no progress.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="List every edit with its evidence, however many there are.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def rule_names(values: Sequence[str] | None) -> tuple[str, ...] | None:
    return tuple(re.findall(r"[^\s,]+", ",".join(values))) if values else None


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BadParameter(f"{text!r} is not K/N with K from 1 to N", param_hint="--shard")
    return int(match[1]), int(match[2])


def parse_report(text: str) -> tuple[Format, Path]:
    form, _, path = text.partition("=")
    if form not in get_args(Format) or not path:
        raise BadParameter(
            f"{text!r} is not FORMAT=FILE with one of {', '.join(get_args(Format))}", param_hint="--report"
        )
    return cast(Format, form), Path(path)
