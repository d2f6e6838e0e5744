"""Installed into an empty virtual environment, it runs from any folder."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import scenes
from tests.support.daemon import clean_environment

ROOT = Path(__file__).parents[2]


@pytest.mark.heavy
@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_finds_a_cause(source, stage, tmp_path):
    def call(*command, check=True):
        return subprocess.run(
            command, cwd=tmp_path, env=clean_environment(), text=True, capture_output=True, check=check
        )

    call(sys.executable, "-m", "venv", "venv")
    programs = tmp_path / "venv" / "bin"
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call(programs / "pip", "wheel", "--no-deps", ROOT)
        (requirement,) = tmp_path.glob("eventwatch-*.whl")
    call(programs / "pip", "install", "--no-compile", requirement)

    stage.act(scenes.load("job-dedup")["acts"][0])
    found = call(
        programs / "kubectl-eventwatch", "job/copy", "-n", "shop", "--kubeconfig", stage.plane.kubeconfig, check=False
    )
    assert (found.returncode, "FailedMount" in found.stdout) == (1, True), found.stderr
    without_extra = call(programs / "eventwatch", "demo", check=False)
    assert (without_extra.returncode, "[demo]" in without_extra.stderr) == (2, True), without_extra.stderr
