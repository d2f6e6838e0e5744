"""A claim that the volume populator fills from a ReplicationDestination."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.lines import finding, reasons, said

REF = {"apiGroup": "volsync.backube", "kind": "ReplicationDestination", "name": "db"}
CLAIM = k.claim("restored", dataSourceRef=REF)
IMAGE = {"latestImage": {"kind": "VolumeSnapshot", "name": "image"}}
RESTORED = v.destination(copy="Snapshot", status=v.idle() | IMAGE)
PRIME = "vs-prime-$uid(PersistentVolumeClaim/shop/restored)"
NO_IMAGE = "VolSyncPopulatorReplicationDestinationNoLatestImage"


def prime(phase="Pending", **spec):
    return k.claim(PRIME, phase, owner=CLAIM, dataSource={"kind": "VolumeSnapshot", "name": "image"}, **spec)


def test_a_restore_that_takes_hours_shows_its_steps_and_nothing_else():
    owner = v.destination(copy="Snapshot", status=v.syncing())
    events = [k.event(CLAIM, NO_IMAGE), k.event(CLAIM, "ExternalProvisioning", type="Normal")]
    world = v.cluster(owner, v.volumes(owner), v.mover(owner, k.running()), CLAIM, events=events, progress=True)
    world.wait(k.HOURS)
    world.put(k.taken("image"), RESTORED, lags={"VolumeSnapshot": 3}, wait=1)
    world.put(prime(), events=[k.event(prime(), "ProvisioningFailed", "snapshot image is not Ready")], wait=30)
    volume = k.bound("restored")[1]
    world.put(volume, prime("Lost", volumeName="pv-restored"), events=[k.event(prime(), "ClaimLost")], wait=10)
    world.put(k.bound("restored"), delete=[prime()], wait=k.HOURS)
    assert [line for line in world.lines if "findingState" in line] == []
    steps = [line["phase"] for line in world.lines if line["ownerName"] == "restored"]
    assert steps == ["WaitingForImage", "Populating", "Bound"]


PAUSED = v.destination(copy="Snapshot", status=v.syncing(), spec={"paused": True})
LISTENING = v.destination("rsync", "Snapshot", status=v.syncing(rsync={"address": "10.0.0.1"}))


@pytest.mark.parametrize("events", [[k.event(CLAIM, NO_IMAGE)], []], ids=["event", "event expired"])
def test_a_destination_that_is_paused_is_reported_after_patience(events):
    world = v.cluster(PAUSED, CLAIM, events=events)
    assert world.lines + world.wait(50) == []
    line = finding(world.wait(k.HOURS))
    assert (line["ownerName"], line["phase"], line["eventReason"]) == ("restored", "WaitingForImage", NO_IMAGE)
    assert reasons(world.put(k.taken("image"), v.now(RESTORED, IMAGE), prime(), wait=10), "resolved") == [NO_IMAGE]


@pytest.mark.parametrize("owner", [LISTENING, v.destination("borg", "Snapshot", status=v.syncing())])
def test_a_claim_waits_in_silence_for_any_mover_that_is_running(owner):
    world = v.cluster(owner, v.volumes(owner), v.mover(owner, k.running()), CLAIM, events=[k.event(CLAIM, NO_IMAGE)])
    assert world.lines + world.wait(k.HOURS) == []


def backup_of_the_claim():
    """A source that was applied together with the claim, and has begun at once."""
    source = v.source("rclone", "Snapshot", status=v.syncing(), spec={"sourcePVC": "restored"}, meta={"name": "up"})
    unbound = {"message": "Failed to create snapshot content with error the PVC restored is not yet bound to a PV"}
    return [source, k.snapshot("volsync-up-src", "restored", owner=source, readyToUse=False, error=unbound)]


def test_a_claim_and_its_source_take_the_cause_of_a_restore_that_is_stuck():
    owner = v.destination(copy="Snapshot", status=v.syncing())
    world = v.cluster(owner, v.volumes(owner), v.mover(owner, k.running()), CLAIM, backup_of_the_claim())
    assert world.lines + world.wait(k.HOURS) == []
    lines = world.put(v.now(owner, {"latestMoverStatus": {"result": "Failed", "logs": "wrong password"}}), wait=100)
    assert said(lines, "ownerName", "rootCause") == [("db", True), ("up", False)]
    assert lines[0]["causeId"] == lines[1]["causeId"] == world.diagnosis("restored").cause.finding.cause_id


def test_a_source_gives_the_snapshot_controller_time_to_see_that_its_claim_is_restored():
    owner = v.destination(copy="Snapshot", status=v.syncing())
    world = v.cluster(owner, v.volumes(owner), v.mover(owner, k.running()), CLAIM, backup_of_the_claim())
    world.wait(k.HOURS)
    assert world.put(k.taken("image"), RESTORED, k.bound("restored"), wait=400) == []
    assert reasons(world.wait(300)) == ["Stalled"]


def test_a_driver_that_copies_the_snapshot_for_an_hour_is_no_stall():
    world = v.cluster(RESTORED, CLAIM, k.taken("image"), prime())
    for count in range(1, 20):
        busy = "rpc error: code = Aborted desc = clone in progress"
        world.put(events=[k.event(prime(), "ProvisioningFailed", busy, name="busy", count=count)], wait=200)
    assert world.lines == []


def test_an_in_tree_class_is_not_blamed_before_the_claim_could_be_marked_as_migrated():
    in_tree = k.storage_class(provisioner="kubernetes.io/aws-ebs", volumeBindingMode="WaitForFirstConsumer")
    world = v.cluster(RESTORED, CLAIM, k.taken("image"), in_tree)
    assert world.lines + world.wait(k.HOURS) == []
    selected = k.claim("restored", meta={"annotations": {"volume.kubernetes.io/selected-node": "node-1"}})
    assert reasons(world.put(selected, wait=70)) == ["PopulatorNeedsCSI"]


def test_a_missing_destination_is_reported_until_it_is_created():
    missing = "VolSyncPopulatorReplicationDestinationMissing"
    world = v.cluster(CLAIM, events=[k.event(CLAIM, missing)])
    assert world.lines + world.wait(50) == []
    assert reasons(world.wait(20)) == ["ReplicationDestinationNotFound", missing]
    assert reasons(world.put(v.destination(copy="Snapshot"), wait=10), "resolved") == reasons(world.lines)


def test_a_destination_that_makes_no_snapshot_can_never_fill_it():
    direct = v.destination(status=v.idle() | {"latestImage": {"kind": "PersistentVolumeClaim", "name": "data"}})
    world = v.cluster(direct, CLAIM, events=[k.event(CLAIM, "VolSyncPopulatorError", first=3000, last=3000)])
    assert reasons(world.lines) == ["PopulatorNeedsSnapshot", "VolSyncPopulatorError"]


@pytest.mark.parametrize(
    ("reason", "objects"),
    [
        ("StorageClassNotFound", [k.taken("image"), k.claim("restored", storageClassName="typo")]),
        ("PopulatorNeedsCSI", [k.taken("image"), k.storage_class(provisioner="kubernetes.io/aws-ebs")]),
        ("VolumeSnapshotNotFound", []),
        ("SnapshotFailed", [k.taken("image", ready=False, error="the driver has run out of space"), prime()]),
        ("CopyTooSmall", [k.taken("image"), prime(size="1Gi")]),
        ("Stalled", [k.taken("image")]),
    ],
)
def test_what_the_populator_keeps_to_itself_is_one_finding(reason, objects):
    world = v.cluster(RESTORED, CLAIM, *objects)
    world.wait(700)
    line = finding(world.lines)
    assert (line["ownerName"], line["phase"], line["eventReason"]) == ("restored", "Populating", reason)


def test_provisioning_errors_land_on_the_prime_claim():
    refused = k.event(prime(), "ProvisioningFailed", "no space", first=300)
    line = finding(v.cluster(RESTORED, CLAIM, k.taken("image"), prime(), events=[refused]).lines)
    assert line["objectName"].startswith("vs-prime-")


def test_a_prime_claim_that_cannot_be_created_is_reported_until_it_is():
    reason = "VolSyncPopulatorPVCCreationError"
    world = v.cluster(RESTORED, CLAIM, k.taken("image"), events=[k.event(CLAIM, reason, "exceeded quota", first=100)])
    assert reasons(world.lines) == reasons(world.put(prime(), wait=10), "resolved") == [reason]


def test_a_claim_that_binds_late_waits_for_its_pod_in_silence():
    late = k.storage_class(volumeBindingMode="WaitForFirstConsumer")
    world = v.cluster(RESTORED, CLAIM, k.taken("image"), late, stall_after=2)
    assert world.lines + world.wait(k.HOURS) == []
    assert world.diagnosis("restored").operation.phase.name == "WaitingForConsumer"
    world.put(k.claim("restored", meta={"annotations": {"volume.kubernetes.io/selected-node": "node-1"}}), prime())
    assert world.diagnosis("restored").operation.phase.name == "Populating"


def test_a_filled_claim_no_longer_needs_its_destination():
    world = v.cluster(k.bound("restored", dataSourceRef=REF), check_idle=True)
    assert world.diagnosis("restored").checks == []


def test_a_destination_without_a_spec_breaks_no_expression():
    world = v.cluster(k.obj(v.API, "ReplicationDestination", "db"), CLAIM)
    assert world.diagnosis("restored").operation.phase.name == "WaitingForImage"


def test_another_populators_claim_is_no_owner():
    assert v.cluster(k.claim("restored", dataSourceRef=REF | {"apiGroup": "example.com"})).diagnoses == {}
