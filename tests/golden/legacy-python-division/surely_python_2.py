# listed: legacy-python-division: with a float or a tensor it stays
# listed: legacy-python-division: with a float or a tensor it stays
import argparse, math
parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=2)
parser.add_argument("--rate", type=float, default=1)
args = parser.parse_args([])
batches = len("abcde") / args.batch_size / 2
floats = math.ceil(2.5) / 2, 1. * batches / 2, batches / args.rate
def mean(total, items):
    return total / len(items)
print batches


# checks:
assert batches == 1 and floats == (1.5, 0.5, 1.0) and mean(3.0, "ab") == 1.5
