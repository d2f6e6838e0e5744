"""Healthy clusters are full of Warnings. Whatever they say, those on working objects change nothing that is printed."""

import copy
import random

import pytest

from eventwatch.diagnosis.observation import walk
from eventwatch.model.evidence import Level
from tests.support import scenes

HEALTHY = [*scenes.names("quiet"), "cassandra-healthy", "mtc-healthy", "volsync-healthy", "volsync-idle-old-warnings"]
STUCK = [name for folder in ("", "causes", "stuck") for name in scenes.names(folder) if name not in HEALTHY]
WORDS = ["Failed", "Error", "Mount", "Policy", "Sync", "Volume", "Denied", "Timeout", "Probe", "Quota", "Invalid"]
REAL = [
    "FailedMount",
    "BackOff",
    "Unhealthy",
    "Failed",
    "Evicted",
    "ProvisioningFailed",
    "FailedCreate",
    "NodeNotReady",
]


def working_objects(scene):
    """Those that are doing their job in the first act, and that no later act changes."""
    world = scenes.simulate(scene | {"acts": scene["acts"][:1]})
    later = str(scene["acts"][1:])
    nodes = [node for diagnosis in world.diagnoses.values() for node in walk(diagnosis.tree) if node.obj]
    refs = (n.place.ref for n in nodes if n.health.level in (Level.HEALTHY, Level.WORKING) and not n.lookup.to_go)
    staged = {each["metadata"]["name"] for each in scene["acts"][0]["objects"]}
    return sorted({f"{ref.kind.name}/{ref.path}" for ref in refs if ref.name in staged and ref.name not in later})


def with_noise(scene, seed):
    chance, noisy = random.Random(seed), copy.deepcopy(scene)
    targets = working_objects(scene)
    for act in noisy["acts"]:
        for target in (target for target in targets for _ in range(chance.randint(1, 3))):
            last = chance.choice([0, 5, 40, 400])
            act.setdefault("events", []).append(
                {
                    "object": target,
                    "reason": chance.choice(["".join(chance.sample(WORDS, 2)), chance.choice(REAL)]),
                    "message": "noise: " + " ".join(chance.choices(WORDS, k=chance.randint(1, 12))).lower(),
                    "first": last + chance.choice([0, 30, 100, 3000]),
                    "last": last,
                    "count": chance.choice([1, 2, 50]),
                }
            )
    return noisy, targets


def test_the_scenes_have_working_objects_to_warn_about():
    assert sum(bool(working_objects(scenes.load(name))) for name in HEALTHY[:12]) >= 6


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_scene_prints_nothing(name):
    scene = scenes.load(name)
    for seed in range(3):
        lines = scenes.simulate(with_noise(scene, f"{name}/{seed}")[0]).lines
        assert [line for line in lines if "noise: " in line["eventMessage"]] == []


@pytest.mark.parametrize("name", STUCK)
def test_a_stuck_scene_tells_the_same_causes_first(name):
    def causes(lines):
        return [(line["ownerName"], line["findingState"], line["eventReason"], line["rootCause"]) for line in lines]

    scene = scenes.load(name)
    noisy, targets = with_noise(scene, name)
    plain = causes(scenes.simulate(scene).lines)
    assert plain
    assert not targets or causes(scenes.simulate(noisy).lines) == plain
