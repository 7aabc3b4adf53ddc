"""Pinned packages, installed once into a folder outside the checkout."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

HOME = Path(os.environ.get("DEINPLACE_BENCHMARK_DIR") or user_cache_path("deinplace-benchmarks"))
CORPORA = {"timm": "timm==1.0.32", "transformers": "transformers==5.27.1"}
PEER = "torchfix==0.7.0"
# This torchvision imports without its compiled operators, beside any build of torch.
TIMM_IMPORTS = (
    *("torchvision==0.15.2", "pillow", "requests", "urllib3", "idna"),
    *("certifi", "charset-normalizer", "pyyaml", "packaging"),
)


def _once(requirements, install):
    folder = HOME / hashlib.sha256(repr((requirements, sys.version)).encode()).hexdigest()[:12]
    if not (folder / ".ready").exists():
        shutil.rmtree(folder, ignore_errors=True)
        install(folder)
        (folder / ".ready").touch()
    return folder


def _pip_install(python, *arguments):
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments], check=True)


def packages(*requirements):
    """A folder for PYTHONPATH with these packages, and without their dependencies."""
    options = ("--no-deps", "--no-compile", "--target")
    return _once(requirements, lambda folder: _pip_install(sys.executable, *options, folder, *requirements))


def peer():
    """TorchFix's command. It pins an older libcst than ours, so it has an environment of its own."""

    def install(folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        _pip_install(folder / "bin/python", PEER)

    return _once(PEER, install) / "bin/torchfix"


def lines(name):
    return sum(path.read_bytes().count(b"\n") for path in (packages(CORPORA[name]) / name).rglob("*.py"))


@contextmanager
def repository(*sources):
    """A new git repository with a copy of each file or folder."""
    with tempfile.TemporaryDirectory() as scratch:
        for source in sources:
            (shutil.copytree if source.is_dir() else shutil.copy)(source, Path(scratch, source.name))
        subprocess.run(["git", "init", "--quiet", scratch], check=True)
        yield Path(scratch)


def checkout(name):
    return repository(packages(CORPORA[name]) / name)
