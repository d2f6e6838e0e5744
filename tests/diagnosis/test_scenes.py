"""Every scene against the pure core alone, where time costs nothing."""

import pytest

from eventwatch.model.times import parse_duration
from tests.support import matching, scenes
from tests.support.world import World


def world_for(scene):
    flags = iter(map(str, scene.get("args", ())))
    names = (flag.removeprefix("--").replace("-", "_") for flag in flags)
    return World(**{name: name in ("read_logs", "progress") or parse_duration(next(flags)) for name in names})


def play(scene):
    world = world_for(scene)
    for act in scene["acts"]:
        lines = world.act(act)
        for _ in range(12):
            if not all(matching.has_arrived(matcher, lines) for matcher in act.get("expect", ())):
                lines += world.wait(1)
        lines += world.wait(act.get("hold", 1.5))
        assert matching.judge(act, lines) == []
    return world


@pytest.mark.parametrize("name", scenes.NAMES)
def test_scene_holds(name):
    play(scenes.load(name))


def test_the_end_of_a_long_standing_cause_is_not_taken_for_a_stall():
    scene = scenes.load("volsync-snapshot-not-created")
    world = World()
    world.act(scene["acts"][0])
    snapshot_ready = {"objects": scene["acts"][1]["objects"][:2]}
    lines = world.act(snapshot_ready) + world.wait(60)
    assert {line["findingState"] for line in lines} == {"resolved"}
