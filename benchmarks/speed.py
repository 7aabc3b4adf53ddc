"""The cost of the command itself. Each function measures one row, and returns what to record."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import corpora
from costs import Failure, measure, median_cost

EXAMPLE = Path(__file__).parents[1] / "examples/recurrent_attention.py"
PASTED = Path(__file__).with_name("pasted_model.py")
STATIC = ("fix", "--no-verify", "--jobs", "1", "--no-cache")
ROUNDS = 5


def deinplace(folder, *arguments, statuses=(0, 1), **options):
    return measure([sys.executable, "-m", "deinplace", *arguments], folder, statuses=statuses, **options)


def _fix(corpus, *arguments, rounds=1, **options):
    runs = []
    for _ in range(rounds):
        with corpora.checkout(corpus) as folder:
            runs.append(deinplace(folder, *arguments, corpus, **options))
    return median_cost(runs) | {"lines": corpora.lines(corpus), "summary": runs[0].stderr.decode().splitlines()}


def peer():
    torchfix = corpora.peer()
    with corpora.checkout("timm") as folder:
        return measure([torchfix, "--fix", "-j", "1", "timm"], folder).cost


def static():
    return _fix("timm", *STATIC, rounds=ROUNDS)


def verified():
    folders = [corpora.packages(*corpora.TIMM_IMPORTS), *filter(None, [os.environ.get("PYTHONPATH")])]
    imports = {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    return _fix("timm", "fix", "--jobs", "1", "--no-cache", "--python", sys.executable, environment=imports)


def large():
    return _fix("transformers", *STATIC, cpu_limit=900, statuses=(0, 1, 2))


def _same_patch(first, second, *, rounds=1, environment=None):
    with corpora.checkout("timm") as folder:
        runs = [
            deinplace(folder, "fix", "--no-verify", "--diff", *options, "timm", environment=environment)
            for options in (first, second) * rounds
        ]
    if not runs[0].stdout or len({run.stdout for run in runs}) > 1:
        raise Failure("the runs do not give the same patch")
    return median_cost(runs[1::2]) | {"baseline": median_cost(runs[::2])}


def jobs():
    return _same_patch(("--no-cache", "--jobs", "1"), ("--no-cache", "--jobs", "2"), rounds=3)


def cores():
    """Not a target: how much more two cores get done than one, when neither waits for the other."""
    with corpora.checkout("timm") as folder:
        command = shlex.join([sys.executable, "-m", "deinplace", *STATIC, "--diff", "timm"])
        one, two = (measure(["sh", "-c", f"{command} & " * count + "wait"], folder) for count in (1, 2))
    return {"speedup": 2 * one.wall / two.wall}


def cached():
    with tempfile.TemporaryDirectory() as cache:
        return _same_patch(("--jobs", "1"), ("--jobs", "1"), environment={"DEINPLACE_CACHE_DIR": cache})


def changed():
    """`check` with a full cache, after a statement is added to a function of one model file."""
    with corpora.checkout("timm") as folder, tempfile.TemporaryDirectory() as cache:

        def check(*options):
            return deinplace(
                folder, "check", "--jobs", "1", *options, "timm", environment={"DEINPLACE_CACHE_DIR": cache}
            )

        first, runs = check(), []
        for model in ("densenet", "resnet", "swin_transformer"):
            path = folder / f"timm/models/{model}.py"
            before, statement, after = path.read_text().rpartition("        x = self.forward_features(x)\n")
            if not statement:
                raise Failure(f"{path.name} has no place for the change")
            path.write_text(f"{before}{statement}        x = x.contiguous()\n{after}")
            runs.append(check())
        if runs[-1].stdout != check("--no-cache").stdout:
            raise Failure("the cache changes the report")
    return median_cost(runs) | {"baseline": first.cost}


def _beside_importing_torch(folder, *arguments):
    rounds = [
        (deinplace(folder, *arguments), measure([sys.executable, "-c", "import torch"])) for _ in range(1 + ROUNDS)
    ]
    ours, imports = zip(*rounds[1:], strict=True)  # The first round fills the disk cache.
    summary = ours[0].stderr.decode().splitlines()[-1:]
    return median_cost(ours) | {"baseline": median_cost(imports), "summary": summary}


def check_alone():
    with corpora.repository(EXAMPLE) as folder:
        return _beside_importing_torch(folder, "check", "--no-cache", EXAMPLE.name)


def check_in_project():
    with corpora.checkout("timm") as folder:
        return _beside_importing_torch(folder, "check", "--no-cache", "timm/models/resnet.py")


def fix_alone(path, *options):
    with corpora.repository(path) as folder:
        options = ("--diff", "--no-cache", "--python", sys.executable, *options)
        return _beside_importing_torch(folder, "fix", *options, path.name)


def patches():
    """Not a timing: shards add up to the patch, git takes it, and nothing is left afterwards."""
    with corpora.checkout("timm") as folder:

        def patch(*options):
            return deinplace(folder, *STATIC, "--diff", *options, "timm").stdout

        whole = patch()
        shards = b"".join(patch("--shard", f"{part}/3") for part in (1, 2, 3))
        applies = subprocess.run(["git", "apply"], cwd=folder, input=whole).returncode == 0
        return {"applies": applies, "shards": shards == whole, "settles": applies and not patch()}
