"""A long run that goes on past failures, and shrinks each: `cd tests && python -m generated 20000`."""

import argparse
import time
from collections import Counter

from generated.checking import check, shrink
from generated.programs import HEADER, programs
from hypothesis import HealthCheck, Phase, given, seed, settings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shrink", type=int, default=5, help="how many failures of each kind to shrink and show")
    options = parser.parse_args()
    totals, edits, failures, seen = Counter(), Counter(), Counter(), set()

    @seed(options.seed)
    @settings(
        max_examples=options.count,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(programs)
    def survey(program):
        if program in seen:
            return
        seen.add(program)
        outcome = check(program)
        totals["edited" if outcome.valid else "edited, but the original does not run"] += bool(outcome.rules)
        edits.update(outcome.rules if outcome.valid else ())
        if outcome.failure:
            failures[outcome.failure.kind] += 1
            if failures[outcome.failure.kind] <= options.shrink:
                show(shrink(program, outcome.failure.kind))

    survey()
    print(f"{len(seen)} distinct programs in {time.process_time():.0f} CPU seconds: {dict(totals)}")
    print(f"edits compared: {dict(edits)}\nfailures: {dict(failures)}")
    return bool(failures)


def show(program):
    outcome = check(program)
    old, new = program.source.splitlines(), outcome.edited.splitlines()
    final = outcome.failure.detail.splitlines() if outcome.failure.kind == "second run" else []
    print(f"--- {outcome.failure.kind}", "" if final else outcome.failure.detail[:160].replace("\n", " "))
    print(*(line for line in old if line not in HEADER.splitlines()), sep="\n")
    print(*(f"+{line}" for line in new if line not in old), sep="\n")
    print(*(f"++{line}" for line in final if line not in new), sep="\n", flush=True)


if __name__ == "__main__":
    raise SystemExit(main())
