"""Claims, volumes and snapshots, seen through a labelled Job whose pod waits for the claim `copy`."""

import pytest

from eventwatch.kinds.storage import quantity
from tests.support.builders import kubernetes as k
from tests.support.cluster import Cluster
from tests.support.lines import finding, reasons

JOB = k.job(age=300)
CLONE = {"dataSource": {"kind": "PersistentVolumeClaim", "name": "data"}}
RESTORE = k.claim("copy", dataSource={"kind": "VolumeSnapshot", "name": "snap"})
FILES = k.storage_class("files", "files.csi.example.com")
UNCLASSED = k.snapshot("snap", class_name=None, readyToUse=False)
CUTTING = k.snapshot("snap", boundVolumeSnapshotContentName="content-snap", readyToUse=False)
CALLED = {"annotations": {"snapshot.storage.kubernetes.io/volumesnapshot-being-created": "yes"}}


def seen(*objects, events=()):
    pod = k.pod(JOB, k.waiting(), claims=["copy"])
    return Cluster().put(k.storage_class(), k.snapshot_class(), k.bound("data"), JOB, pod, *objects, events=events)


def volume(phase, **status):
    return k.obj("v1", "PersistentVolume", "pv", namespace="", status={"phase": phase, **status})


# The reason, words of its message, what has it, and what has nothing.
CLAIMS = [
    (
        "StorageClassNotFound",
        "typo",
        [k.claim("copy", storageClassName="typo")],
        [k.bound("copy", storageClassName="typo")],
    ),
    (
        "NoDefaultStorageClass",
        "is-default-class",
        [k.claim("copy", storageClassName=None)],
        [k.claim("copy", storageClassName="")],
    ),
    (
        "PersistentVolumeNotFound",
        "pv",
        [k.claim("copy", volumeName="pv")],
        [k.claim("copy", volumeName="pv"), volume("Available")],
    ),
    ("ClaimLost", "pv", [k.claim("copy", "Lost", volumeName="pv"), volume("Bound")], [k.bound("copy")]),
    (
        "VolumeFailed",
        "no deleter",
        [k.claim("copy", volumeName="pv"), volume("Failed", message="no deleter")],
        [k.claim("copy", volumeName="pv"), volume("Released")],
    ),
    ("CopyTooSmall", "at least 5Gi", [k.claim("copy", size="5G", **CLONE)], [k.claim("copy", size="5120Mi", **CLONE)]),
    (
        "CopyTooSmall",
        "VolumeSnapshot",
        [k.claim("copy", size="1Gi", dataSource=RESTORE["spec"]["dataSource"]), k.taken("snap")],
        [RESTORE, k.taken("snap")],
    ),
    (
        "CopyDriverMismatch",
        k.DRIVER,
        [k.claim("copy", storageClassName="files", **CLONE), FILES],
        [k.claim("copy", storageClassName="old", **CLONE), k.storage_class("old", "kubernetes.io/aws-ebs")],
    ),
    (
        "VolumeSnapshotNotFound",
        "dataSource",
        [RESTORE],
        [k.claim("copy", dataSource={"kind": "Other", "name": "snap"})],
    ),
    (
        "DeletionHeld",
        "Pod shop/copy-x7k2p",
        [k.deleting(k.claim("copy", storageClassName="typo"), 100, "kubernetes.io/pvc-protection")],
        [k.deleting(k.claim("copy"), 10, "kubernetes.io/pvc-protection")],
    ),
]
SNAPSHOTS = [
    (
        "SnapshotFailed",
        "no space left",
        k.taken("snap", ready=False, error="the driver has no space left", age=70),
        k.taken("snap", error="old"),
    ),
    (
        "SnapshotFailed",
        "modified",
        k.taken("snap", ready=False, error=k.CONFLICT, age=70),
        k.taken("snap", ready=False, error=k.CONFLICT),
    ),
    ("SnapshotControllerSilent", "snapshot-controller", [k.snapshot("snap")], [k.snapshot("snap", readyToUse=False)]),
    ("SnapshotterSilent", k.DRIVER, [CUTTING, k.content("snap")], [CUTTING, k.content("snap", meta=CALLED)]),
    ("VolumeSnapshotContentNotFound", "Delete the snapshot", [CUTTING], [k.deleting(CUTTING, 5, "example.com/hold")]),
    (
        "VolumeSnapshotClassNotFound",
        "typo",
        [k.snapshot("snap", class_name="typo", readyToUse=False)],
        k.taken("snap", class_name="typo"),
    ),
    (
        "PersistentVolumeClaimNotFound",
        "gone",
        [k.snapshot("snap", "gone", readyToUse=False)],
        k.taken("snap", "gone", ready=False),
    ),
    ("VolumeNotCSI", "pv-data", [UNCLASSED, k.bound("data", None)], [UNCLASSED]),
    (
        "NoDefaultSnapshotClass",
        "(block-snap)",
        [UNCLASSED, k.snapshot_class(default=False)],
        [UNCLASSED, k.snapshot_class("b", default=False)],
    ),
    (
        "SeveralDefaultSnapshotClasses",
        "b, block-snap",
        [UNCLASSED, k.snapshot_class("b")],
        [UNCLASSED, k.snapshot_class("b", "other")],
    ),
    (
        "SnapshotClassDriverMismatch",
        "other",
        [k.snapshot("snap", readyToUse=False), k.snapshot_class(driver="other")],
        [k.snapshot("snap", readyToUse=False), k.claim("data", volumeName=None, storageClassName="")],
    ),
]


@pytest.mark.parametrize("row", CLAIMS + SNAPSHOTS, ids=lambda row: row[0])
def test_a_fault_is_one_finding_and_its_look_alike_is_none(row):
    reason, words, wrong, right = row
    above = [RESTORE] if row in SNAPSHOTS else []
    line = finding(seen(*above, *wrong))
    assert line["eventReason"] == reason
    assert words in line["eventMessage"]
    assert seen(*above, *right) == []


@pytest.mark.parametrize(
    ("reason", "message"),
    [
        ("SetDefaultSnapshotClassFailed", "Failed to set default snapshot class with error cannot find default"),
        ("GetSnapshotClassFailed", "Failed to get snapshot class with error not found"),
        ("SnapshotContentCreationFailed", "Failed to create snapshot content with error cannot find CSI"),
        ("SnapshotContentMissing", "VolumeSnapshotContent is missing"),
        ("SnapshotMisbound", "VolumeSnapshotContent is not bound to the VolumeSnapshot correctly"),
        ("SnapshotStatusUpdateFailed", "Snapshot status update failed, denied"),
    ],
)
def test_a_snapshots_error_and_its_event_are_one_finding(reason, message):
    snapshot = k.snapshot("snap", error={"message": message, "time": k.ago(200)})
    assert reasons(seen(RESTORE, snapshot, events=[k.event(snapshot, reason, message, first=200, last=200)])) == [
        reason
    ]


def test_warnings_that_a_snapshot_has_left_behind_do_not_count_while_it_uploads():
    snapshot, content = k.taken("snap", ready=False)
    old = {"first": 200, "last": 200}
    events = [
        k.event(snapshot, "SetDefaultSnapshotClassFailed", **old),
        k.event(snapshot, "SnapshotFinalizerError", k.CONFLICT, **old),
        k.event(content, "SnapshotCreationFailed", **old),
    ]
    assert seen(RESTORE, snapshot, content, events=events) == []
    lasting = k.event(snapshot, "SnapshotFinalizerError", k.CONFLICT, first=200, count=20)
    assert seen(RESTORE, snapshot, content, events=[lasting]) == []
    uncut = k.content("snap", readyToUse=False)
    assert reasons(seen(RESTORE, snapshot, uncut, events=[lasting])) == ["SnapshotFinalizerError"]


@pytest.mark.parametrize(
    ("reason", "harmless", "long"),
    [("FailedBinding", 50, 70), ("ExternalProvisioning", 500, 700)],
)
def test_a_claims_normal_event_tells_when_it_lasts(reason, harmless, long):
    claim = k.claim("copy")
    assert seen(claim, events=[k.event(claim, reason, type="Normal", first=harmless)]) == []
    assert reasons(seen(claim, events=[k.event(claim, reason, type="Normal", first=long)])) == [reason]


def test_a_bound_claim_is_past_all_its_events():
    assert seen(k.bound("copy"), events=[k.event(k.claim("copy"), "ProvisioningFailed", first=200)]) == []


@pytest.mark.parametrize(("text", "value"), [("5Gi", 5 << 30), ("1.5k", 1500), ("2e3", 2000), ("500m", 0.5), (7, 7)])
def test_quantities(text, value):
    assert quantity(text) == value


def test_text_that_is_no_quantity_is_refused_by_name():
    with pytest.raises(ValueError, match="'5GB' is not a quantity"):
        quantity("5GB")


def test_the_event_speaks_though_the_status_arrives_a_moment_before_it():
    world, message = Cluster(), "Failed to get snapshot class with error forbidden"
    pod = k.pod(JOB, k.waiting(), claims=["copy"])
    world.put(
        k.storage_class(), k.snapshot_class(), k.bound("data"), JOB, pod, RESTORE, k.snapshot("snap", readyToUse=False)
    )
    snapshot = k.snapshot("snap", error={"message": message, "time": k.ago(90)})
    world.put(snapshot, events=[k.event(snapshot, "GetSnapshotClassFailed", message)], lags={"Event": 1}, wait=10)
    assert [(line["evidenceType"], line["eventReason"]) for line in world.lines] == [
        ("event", "GetSnapshotClassFailed")
    ]


def test_the_provisioner_is_given_until_its_next_try_to_see_that_a_snapshot_has_become_ready():
    job, restored = k.job(), k.claim(dataSource={"kind": "VolumeSnapshot", "name": "image"})
    refusal = k.event(
        restored, "ProvisioningFailed", "error getting handle for DataSource: snapshot image is not Ready"
    )
    world = Cluster()
    world.put(k.storage_class(), k.snapshot_class(), k.bound("old"), k.taken("image", "old", ready=False))
    world.put(job, restored, k.pod(job, k.unscheduled(), claims=["data"]), events=[refusal], wait=100)
    assert world.lines + world.put(k.taken("image", "old"), wait=490) == []
    assert world.wait(100)[0]["eventReason"] == "ProvisioningFailed"


def test_a_ready_snapshot_that_the_provisioner_calls_unbound_is_reported():
    job, restored = k.job(), k.claim(dataSource={"kind": "VolumeSnapshot", "name": "image"})
    refusal = k.event(restored, "ProvisioningFailed", "error getting handle for DataSource: snapshot image not bound")
    world = Cluster()
    world.put(k.storage_class(), k.snapshot_class(), k.bound("old"), k.taken("image", "old"))
    lines = world.put(job, restored, k.pod(job, k.unscheduled(), claims=["data"]), events=[refusal], wait=70)
    assert lines[0]["eventReason"] == "ProvisioningFailed"
