"""Plays every scene against the real daemon. One or two per system run by default; `-m heavy` plays the rest."""

import pytest

from tests.support import scenes
from tests.support.stage import Stage

QUICK = {
    "job-dedup",
    "mtc-rsync-transfer-pod",
    "volsync-two-default-snapshot-classes",
    "cassandra-error-only-in-log",
    "velero-snapshot-limit",
    "forklift-conversion-error-in-log",
    "cdi-no-access-mode",
    "kubevirt-target-unschedulable",
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.heavy) for name in scenes.NAMES]
)
def test_scene(name: str, stage: Stage) -> None:
    scenes.play(scenes.load(name), stage)
