"""Measures deinplace beside TorchFix, and what its rewrites do to a model. Linux only.

Each row's latest result is kept, so rows can be measured one at a time. Once every row has one, the
figures in docs/performance.md are rewritten.
"""

import argparse
import compileall
import json
import sys
from functools import partial
from pathlib import Path

import corpora
import figures
import growth
import speed
from costs import Failure, measure

import deinplace

RESULTS = corpora.HOME / "results"


def _printed_by(script):
    # In a process of its own: a child's peak memory starts at its parent's, so torch stays out of this one.
    return json.loads(measure([sys.executable, Path(__file__).with_name(script)]).stdout)


ROWS = {
    "peer": speed.peer,
    "static": speed.static,
    "verified": speed.verified,
    "large": speed.large,
    "jobs": speed.jobs,
    "cores": speed.cores,
    "cached": speed.cached,
    "changed": speed.changed,
    "check-alone": speed.check_alone,
    "check-in-project": speed.check_in_project,
    "fix-alone": partial(speed.fix_alone, speed.EXAMPLE),
    "fix-pasted": partial(speed.fix_alone, speed.PASTED),
    "minimal-pasted": partial(speed.fix_alone, speed.PASTED, "--minimal"),
    "growth": growth.measured,
    "patches": speed.patches,
    "payoff": partial(_printed_by, "payoff.py"),
    "diagnose": partial(_printed_by, "diagnose_overhead.py"),
}


def record(row):
    """Returns whether the row could be measured."""
    try:
        result = ROWS[row]()
    except Failure as failure:
        result = {"failure": str(failure)}
    (RESULTS / f"{row}.json").write_text(json.dumps(result))
    print(f"{row}: {result}", flush=True)
    return "failure" not in result


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"Default: all of {', '.join(ROWS)}.")
    rows = parser.parse_args().rows or list(ROWS)
    if unknown := [row for row in rows if row not in ROWS]:
        parser.error(f"no such row: {', '.join(unknown)}")
    # As `pip install` does, and has done for the peer and for torch.
    compileall.compile_dir(Path(deinplace.__file__).parent, quiet=1)
    RESULTS.mkdir(parents=True, exist_ok=True)
    measured = [record(row) for row in rows]
    results = {path.stem: json.loads(path.read_text()) for path in RESULTS.glob("*.json")}
    if missing := [row for row in ROWS if row not in results]:
        print(f"{figures.PAGE.name} stays as it is: no result yet for {', '.join(missing)}.")
    else:
        figures.write(results)
        print(f"Wrote {figures.PAGE} and its chart.")
    return int(not all(measured))


if __name__ == "__main__":
    sys.exit(main())
