import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.samples import GATE, repaired

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def action(workspace, tmp_path_factory):
    """Runs the step that makes the patch, for a fork. Gives its process, its summary and its outputs."""
    steps = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"]
    script = next(step["run"] for step in steps if step.get("id") == "fix")
    runner = tmp_path_factory.mktemp("runner")

    def run(args, artifact="deinplace-patch"):
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "ARGS": args,
            "VERIFY": "auto",
            "UNTRUSTED": "true",
            "ARTIFACT": artifact,
            "RUNNER_TEMP": str(runner),
            "GITHUB_RUN_ID": "7",
            "GITHUB_OUTPUT": str(runner / "output"),
            "GITHUB_STEP_SUMMARY": str(runner / "summary"),
        }
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        outputs = dict(line.split("=", 1) for line in (runner / "output").read_text().splitlines())
        return done, (runner / "summary").read_text(), outputs

    return run


def test_the_action_annotates_and_leaves_a_patch(workspace, action):
    path = workspace.add("my $models/gate.py", GATE)
    workspace.add("my $models/accepted.py", GATE)
    workspace.run("check", "--baseline", "old.json", "--write-baseline", "my $models/accepted.py")
    workspace.add("deinplace.py", "raise SystemExit('the checkout was run')")
    done, summary, outputs = action('"my $models"\n--minimal --baseline old.json', "patch (3.12)")
    assert done.stdout.startswith("::error file=my $models/gate.py,line=6,"), done.stderr
    assert "accepted.py" not in done.stdout
    assert "verification is off" in summary
    assert shlex.split(summary.splitlines()[-1])[:7] == ["gh", "run", "download", "7", "--name", "patch (3.12)", "&&"]
    assert outputs["status"] == "1"
    workspace.git("apply", outputs["patch"])
    assert path.read_text() == repaired(GATE)


@pytest.mark.parametrize(
    "args",
    ["-- gate.py", "--verify gate.py", "gate.py --exclude", "gate.py --exclude -- --verify", "--verify -- gate.py --"],
)
def test_no_arguments_turn_verification_on(workspace, action, args):
    workspace.add("gate.py", GATE)
    _, summary, _ = action(args)
    assert "1 rewritten write: not run, as verification is off" in summary


def test_the_hooks(workspace):
    workspace.add("model.py", GATE)
    check, fix = (
        [*hook["entry"].split()[1:], *hook.get("args", []), "model.py"]
        for hook in yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    )
    assert [workspace.run(*command).status for command in (check, fix, check)] == [1, 0, 0]
