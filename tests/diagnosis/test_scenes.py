"""Every scene against the pure core alone, where time costs nothing."""

import pytest

from tests.support import scenes
from tests.support.world import World


@pytest.mark.parametrize(
    "name", [name for folder in ("", "quiet", "causes", "stuck", "field") for name in scenes.names(folder)]
)
def test_scene_holds(name):
    scenes.simulate(scenes.load(name))


def test_the_end_of_a_long_standing_cause_is_not_taken_for_a_stall():
    scene = scenes.load("volsync-snapshot-not-created")
    world = World()
    world.act(scene["acts"][0])
    snapshot_ready = {"objects": scene["acts"][1]["objects"][:2]}
    lines = world.act(snapshot_ready) + world.wait(60)
    assert {line["findingState"] for line in lines} == {"resolved"}
