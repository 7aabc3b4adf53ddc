import os
import subprocess

import pytest

from deinplace.project.roots import find_root
from deinplace.project.walking import walk


def make(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def names(root, folder="."):
    return [path.relative_to(root).as_posix() for path in walk(root / folder)]


@pytest.fixture(params=["with git", "without git"])
def hide_git(request, monkeypatch):
    """Called once a test has set up its repository."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return lambda: request.param == "with git" or monkeypatch.setenv("PATH", "")


def test_ignores_agree_with_git(tmp_path, hide_git):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    sources = (
        "a.py a_old.py good_old.py local.py draft.py runs/m.py runs/keep.py src/draft.py src/b_old.py src/x/draft.py"
    )
    make(tmp_path, dict.fromkeys([*sources.split(), "only/in/a.py", "only/in/b.ipynb", "src/local.py"], ""))
    make(
        tmp_path,
        {
            ".gitignore": "\ufeffruns/\r\n!runs/keep.py\r\n*_old.py\r\n!good_old.py\r\n[z-a]\r\nbad\\\n!\n",
            "src/.gitignore": "/draft.py\n!b_old.py\n",
            "only/.gitignore": "*\n!*/\n!*.py\n",
            ".git/info/exclude": "local.py\n",
        },
    )
    command = [
        "git",
        "-c",
        f"core.excludesFile={os.devnull}",
        "ls-files",
        "-o",
        "--exclude-standard",
        "*.py",
        "*.ipynb",
    ]
    listed = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    hide_git()
    assert names(tmp_path) == sorted(listed) != []
    assert names(tmp_path, "src") == ["src/b_old.py", "src/x/draft.py"]
    assert names(tmp_path, "runs") == ["runs/keep.py", "runs/m.py"]


@pytest.mark.parametrize(
    "patterns",
    [
        "a/**\n!a/*/\n!a/**/*.py",
        "a/*\n!a/b/",
        "a\n!a/b/m.py",
        "b/\n!/a/b",
        "*\n!a\n!m.py",
        "**/b/**\n!**/n.py",
        "a/**/m.py\n/n.py  ",
        "m.py/\n[b]",
        "**\n!*/\n!/a/?.py",
        "a/**/\n#m.py",
    ],
)
def test_a_pattern_means_what_it_does_to_git(tmp_path, hide_git, patterns):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    files = [f"{folder}{name}.py" for folder in ("", "a/", "b/", "a/b/", "a/b/a/", "b/a/") for name in "mn"]
    make(tmp_path, {**dict.fromkeys(files, ""), ".gitignore": patterns})
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard", "*.py"], cwd=tmp_path, text=True)
    hide_git()
    assert sorted(names(tmp_path)) == sorted(listed.split())


def test_tracked_files_count_and_each_repository_has_its_own_patterns(workspace, monkeypatch):
    root = workspace.root
    make(root, dict.fromkeys(["out/tracked.py", "out/new.py", "mine.py", "local.py", "inner/out/a.py"], ""))
    make(root, {".gitignore": "out/", "inner/b.py": "", "inner/.gitignore": "b.py", ".home/ignore": "mine.py"})
    make(root, {".home/config": f"[core]\nexcludesFile = {root.as_posix()}/.home/ignore"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(root / ".home/config"))
    for folder in (".", "inner"):
        workspace.git("init", folder)
    workspace.git("add", "--force", "out/tracked.py")
    workspace.git("commit", "--message", "start")
    make(root, {".git/info/exclude": "local.py"})
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/no-index")  # as in a hook
    assert names(root) == ["inner/out/a.py", "out/tracked.py"]
    assert names(root, "out") == ["out/new.py", "out/tracked.py"]
    monkeypatch.delenv("GIT_INDEX_FILE")
    workspace.git("worktree", "add", "--detach", ".linked")
    make(root / ".linked", {"local.py": "", "other.py": ""})
    assert names(root / ".linked") == ["other.py", "out/tracked.py"]


def test_a_git_in_the_project_is_not_run(workspace, monkeypatch):
    workspace.git("init")
    workspace.add("git", "#!/bin/sh\n: > ran.py\n").chmod(0o755)
    monkeypatch.setenv("PATH", ".", prepend=os.pathsep)
    assert names(workspace.root) == []


def test_environments_links_and_hidden_files_are_skipped(tmp_path):
    skipped = ["py/pyvenv.cfg", "py/a.py", "conda/conda-meta/history", "conda/a.py", ".tox/a.py", "._a.py", "a.txt"]
    make(tmp_path, dict.fromkeys(["env/a.py", *skipped], ""))
    (tmp_path / "env" / "up").symlink_to("..")
    (tmp_path / "link.py").symlink_to("env/a.py")
    os.mkfifo(tmp_path / "pipe.py")
    assert names(tmp_path) == ["env/a.py"]


def test_roots(tmp_path):
    make(tmp_path, dict.fromkeys(["a/pyproject.toml", "b/pkg/__init__.py", "a/site-packages/pkg/__init__.py"], ""))
    assert find_root(tmp_path / "a/src/m.py") == tmp_path / "a"
    assert find_root(tmp_path / "b/m.py") == tmp_path / "b"
    assert find_root(tmp_path / "b/pkg/models/m.py") == tmp_path / "b/pkg"
    assert find_root(tmp_path / "a/site-packages/pkg/m.py") == tmp_path / "a/site-packages/pkg"
