"""A long run that goes on past failures, and shrinks each: `cd tests && python -m generated 20000`."""

import argparse
import gc
import sys
import time
from collections import Counter

from generated.checking import check, shrink
from generated.programs import HEADER, for_programs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shrink", type=int, default=5, help="how many failures of each kind to shrink and show")
    options = parser.parse_args()
    totals, edits, failures, seen = Counter(), Counter(), Counter(), set()

    @for_programs(options.count, options.seed)
    def survey(program):
        if program in seen:
            return
        if len(seen) % 1000 == 0:
            print(f"{len(seen)} programs: {dict(totals)}, failures: {dict(failures)}", file=sys.stderr)
        seen.add(program)
        outcome = check(program)
        totals["edited" if outcome.valid else "edited, but the original does not run"] += bool(outcome.rules)
        totals["edited again by a second run"] += not outcome.settled
        edits.update(outcome.rules if outcome.valid else ())
        if outcome.failure:
            failures[outcome.failure.kind] += 1
            if failures[outcome.failure.kind] <= options.shrink:
                show(shrink(program, outcome.failure.kind))

    gc.freeze()  # torch's own objects would be walked at every full collection
    gc.set_threshold(50_000)
    survey()
    print(f"{len(seen)} distinct programs in {time.process_time():.0f} CPU seconds: {dict(totals)}")
    print(f"edits compared: {dict(edits)}\nfailures: {dict(failures)}")
    return bool(failures)


def show(program):
    outcome = check(program)
    old, new = program.source.splitlines(), outcome.edited.splitlines()
    print(f"--- {outcome.failure.kind}", outcome.failure.detail[:160].replace("\n", " "))
    print(*(line for line in old if line not in HEADER.splitlines()), sep="\n")
    print(*(f"+{line}" for line in new if line not in old), sep="\n", flush=True)


if __name__ == "__main__":
    raise SystemExit(main())
