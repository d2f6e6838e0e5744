"""explain(*args, **variables) runs the real command on the shared plane; `stuck_job` stages something to explain."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from eventwatch.demo.controlplane import ControlPlane
from tests.support import scenes
from tests.support.daemon import eventwatch
from tests.support.stage import Stage

Result = subprocess.CompletedProcess[str]


@pytest.fixture
def explain(plane: ControlPlane) -> Callable[..., Result]:
    def run(*args: str | Path, **variables: str) -> Result:
        plain = {"KUBECONFIG": str(plane.kubeconfig), "COLUMNS": "", "FORCE_COLOR": "", "NO_COLOR": ""}
        result = eventwatch("explain", *args, env=plain | variables)
        assert "Traceback" not in result.stderr, result.stderr
        print(result.stdout, result.stderr)
        return result

    return run


@pytest.fixture
def stuck_job(stage: Stage) -> Stage:
    """Job shop/copy, whose pod copy-x7k2p cannot mount its volume."""
    stage.act(scenes.load("job-dedup")["acts"][0])
    return stage
