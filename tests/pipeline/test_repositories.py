"""Patches and `--since` in repositories as git lays them out."""

import json

import pytest
from support.samples import GATE, repaired


def commit(workspace, folder):
    workspace.git("-C", folder, "add", "--all")
    workspace.git("-C", folder, "commit", "--message", "work")


def reported(workspace, *arguments):
    done = workspace.run("check", "--format", "json", *arguments)
    return sorted(finding["path"] for finding in json.loads(done.out)["findings"])


def test_a_patch_for_files_inside_and_outside_the_working_folder_applies_in_one_place(workspace, monkeypatch):
    workspace.git("init")
    paths = [workspace.add(name, GATE) for name in ("top.py", "sub/inner.py", "other/far.py")]
    workspace.add("other/pyproject.toml", "")
    monkeypatch.chdir("sub")
    done = workspace.fix("--diff", ".", "../top.py", "../other")
    assert f"Apply the patch in {workspace.root.as_posix()}." in done.err
    workspace.git("-C", workspace.root, "apply", stdin=done.out)
    assert [path.read_text() for path in paths] == [repaired(GATE)] * 3


def test_since_looks_into_submodules_and_inner_repositories(workspace):
    for name in (".origin/old.py", "inner/new.py"):
        workspace.git("init", workspace.add(name, GATE).parent)
    commit(workspace, ".origin")
    workspace.add(".gitignore", ".origin\ninner")
    workspace.git("init")
    workspace.git("-c", "protocol.file.allow=always", "submodule", "add", workspace.root / ".origin", "lib")
    commit(workspace, ".")
    assert reported(workspace, "--since", "HEAD") == []
    workspace.add("lib/committed.py", GATE)
    commit(workspace, "lib")
    workspace.add("lib/untracked.py", GATE)
    workspace.add("lib/old.py", GATE + "\nWIDTH = 3\n")
    workspace.add(".gitignore", ".origin")
    assert reported(workspace, "--since", "HEAD") == ["inner/new.py", "lib/committed.py", "lib/untracked.py"]


@pytest.mark.parametrize("ref", ["origin/gone", "origin/base"])
def test_since_in_a_shallow_clone_says_how_to_deepen_it(workspace, monkeypatch, ref):
    workspace.git("init", "--initial-branch", "base")
    commit(workspace, ".")
    workspace.git("switch", "--create", "work")
    workspace.add("gate.py", GATE)
    commit(workspace, ".")
    workspace.git("clone", "--depth", "1", "--no-single-branch", workspace.root.as_uri(), ".clone")
    monkeypatch.chdir(".clone")
    done = workspace.run("check", "--since", ref)
    assert done.status == 2 and "fetch-depth: 0" in done.err
