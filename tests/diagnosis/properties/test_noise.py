"""Healthy clusters are full of Warnings. Whatever they say, those on working objects change nothing that is printed.

Only scenes that have such an object are played, and each test checks that its noise has reached a diagnosis.
"""

import copy
import random

import pytest

from eventwatch.diagnosis.observation import walk
from eventwatch.model.evidence import Level
from tests.support import scenes
from tests.support.world import World

WORDS = ["Failed", "Error", "Mount", "Policy", "Sync", "Volume", "Denied", "Timeout", "Probe", "Quota", "Invalid"]
REAL = ["FailedMount", "BackOff", "Unhealthy", "Failed", "Evicted", "ProvisioningFailed", "FailedCreate"]
NOISE = "noise: "
SCENES = """
    cassandra-healthy cassandra-replace-on-lost-node causes/cdi-clone-from-other-namespace
    causes/cdi-scratch-claim-unbound causes/kube-autoscaler-refuses causes/kubevirt-cpu-features-missing
    field/cronjob-backups-overlap field/kube-advisory-hides-stall field/volsync-pinned-mover-cache-never-binds
    kubevirt-target-unschedulable mtc-rsync-client-pod mtc-rsync-no-space mtc-rsync-transfer-pod mtc-stage-pod
    quiet/cdi-importer-waits-for-scratch quiet/kube-advisory-warnings quiet/kube-autoscaler-scale-up
    quiet/kube-job-ignored-disruption quiet/kube-startup-retries quiet/kubevirt-target-readiness-probe
    quiet/volsync-cloud-snapshot-uploading quiet/volsync-kopia-healthy quiet/volsync-kopia-restore-populator
    quiet/volsync-populator-migrated-class quiet/volsync-slow-clone quiet/volsync-source-waits-for-restore
    stuck/cassandra-job-lost-in-restart stuck/kube-job-sidecar-outlives-work stuck/volsync-mover-overruns
    velero-snapshot-limit volsync-copy-method-unset volsync-idle-old-warnings volsync-load-balancer-pending
    volsync-snapshot-not-created volsync-snapshotter-sidecar-missing volsync-two-default-snapshot-classes
"""


class Listening(World):
    has_noted_noise = False

    def _report(self, update):
        super()._report(update)
        self.has_noted_noise |= any(NOISE in note.evidence.message for note in update.diagnosis.notes)


def working_objects(scene):
    """Those that are doing their job in the first act, and that no later act changes."""
    world = scenes.simulate(scene | {"acts": scene["acts"][:1]})
    later = str(scene["acts"][1:])
    nodes = [node for diagnosis in world.diagnoses.values() for node in walk(diagnosis.tree) if node.obj]
    refs = (n.place.ref for n in nodes if n.health.level in (Level.HEALTHY, Level.WORKING) and not n.lookup.to_go)
    staged = {each["metadata"]["name"] for each in scene["acts"][0]["objects"]}
    return sorted({f"{ref.kind.name}/{ref.path}" for ref in refs if ref.name in staged and ref.name not in later})


def with_noise(scene, targets, chance):
    noisy = copy.deepcopy(scene)
    for act in noisy["acts"]:
        for target in (target for target in targets for _ in range(chance.randint(1, 3))):
            last = chance.choice([0, 5, 40, 400])
            act.setdefault("events", []).append(
                {
                    "object": target,
                    "reason": chance.choice(["".join(chance.sample(WORDS, 2)), chance.choice([*REAL, "NodeNotReady"])]),
                    "message": NOISE + " ".join(chance.choices(WORDS, k=chance.randint(1, 12))).lower(),
                    "first": last + chance.choice([0, 30, 100, 3000]),
                    "last": last,
                    "count": chance.choice([1, 2, 50]),
                }
            )
    return noisy


def findings(world):
    return [(line["ownerName"], line["findingState"], line["eventReason"], line["rootCause"]) for line in world.lines]


@pytest.mark.parametrize("name", SCENES.split())
def test_noise_changes_no_finding(name):
    scene, chance = scenes.load(name), random.Random(name)
    targets = working_objects(scene)
    noisy = [scenes.simulate(with_noise(scene, targets, chance), Listening) for _ in range(3)]
    assert [findings(world) for world in noisy] == [findings(scenes.simulate(scene))] * 3
    assert any(world.has_noted_noise for world in noisy)
