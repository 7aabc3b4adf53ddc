"""Migrates releases from 2017, runs them, and compares them with the originals on old PyTorch.

    python benchmarks/legacy_releases.py [--old-python PATH] [RELEASE...]

PATH is a Python 3.6 with torch 1.0.0 and the releases' dependencies. Packages are downloaded by pip.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

LIMIT_S = 90
RELEASES = {
    "torchvision": ("torchvision==0.2.0", "pillow", "scipy", "six"),
    "crf": ("pytorch-crf==0.4.0",),
    "dnc": ("dnc==0.0.7", "pyflann3"),
    "pyro": ("pyro-ppl==0.1.2", "cloudpickle", "graphviz", "networkx", "scipy", "six"),
}


def install(folder, *requirements):
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", folder]
    subprocess.run([*command, *requirements], check=True)


def results(python, release, output, *folders):
    script = Path(__file__).with_name("legacy_models.py")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders)), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([python, script, release, output], env=environment, capture_output=True, text=True)
    return dict(np.load(output)) if done.returncode == 0 else {"import": np.array(done.stderr.strip().split("\n")[-1])}


def verdict(new, old):
    if new.dtype.kind == "U":
        return f"raises {new}"
    if old is None or old.dtype.kind == "U":
        return "runs" + ("" if old is None else f"; the original raises {old}")
    if new.shape != old.shape:
        return "DIFFERS in shape"
    return f"runs; largest difference {np.abs(new - old).max() / np.abs(old).max():.1e} of the largest value"


def measure(release, old_python, scratch):
    original, migrated, dependencies = (scratch / name for name in ("original", "migrated", "dependencies"))
    install(original, RELEASES[release][0])
    if RELEASES[release][1:]:
        install(dependencies, *RELEASES[release][1:])
    shutil.copytree(original, migrated)
    command = [sys.executable, "-m", "deinplace", "fix", "--legacy", "--no-verify", "--no-cache", "--jobs", "1", "."]
    try:
        subprocess.run(command, cwd=migrated, capture_output=True, timeout=LIMIT_S)
        again = subprocess.run([*command, "--diff"], cwd=migrated, capture_output=True, timeout=LIMIT_S)
    except subprocess.TimeoutExpired:
        print(f"{RELEASES[release][0]}: deinplace did not finish in {LIMIT_S} s")
        return
    print(f"{RELEASES[release][0]}: a second run changes {'SOMETHING' if again.stdout else 'nothing'}")
    old = results(old_python, release, scratch / "old.npz", original) if old_python else {}
    before = results(sys.executable, release, scratch / "before.npz", original, dependencies)
    for name, new in results(sys.executable, release, scratch / "new.npz", migrated, dependencies).items():
        untouched = "raises" if before.get(name, np.array("")).dtype.kind == "U" else "runs"
        print(f"  {name} (untouched: {untouched}): {verdict(new, old.get(name, old.get('import')))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--old-python")
    parser.add_argument("releases", nargs="*", metavar="RELEASE", help=", ".join(RELEASES))
    options = parser.parse_args()
    for release in options.releases or RELEASES:
        with tempfile.TemporaryDirectory() as scratch:
            measure(release, options.old_python, Path(scratch))


if __name__ == "__main__":
    main()
