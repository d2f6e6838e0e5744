"""Plays every scene against the real daemon. Three run by default, and `-m heavy` plays the rest."""

import pytest

from tests.support import scenes
from tests.support.stage import Stage

QUICK = {"job-dedup", "mtc-rsync-transfer-pod", "cassandra-error-only-in-log"}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.heavy) for name in scenes.NAMES]
)
def test_scene(name: str, stage: Stage) -> None:
    scenes.play(scenes.load(name), stage)
