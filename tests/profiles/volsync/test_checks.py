"""Every misconfiguration, with the nearest configuration that works."""

import pytest

from eventwatch.diagnosis.monitor import Monitor
from eventwatch.kinds.registry import from_plain
from eventwatch.model.evidence import is_hopeless
from tests.support import acts
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.lines import finding, reasons

RS, RD = v.source, v.destination
CONFINED = {"runAsNonRoot": True, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}}
DEBUG = {"annotations": {"volsync.backube/enable-debug-mover": ""}}
FILES = k.storage_class("files", "files.csi.example.com")


def namespace(level, **annotations):
    meta = {"labels": {"pod-security.kubernetes.io/enforce": level}, "annotations": annotations}
    return k.obj("v1", "Namespace", "shop", namespace="", meta=meta)


def app(state):
    return k.pod(None, state, "app", claims=["data"])


def mounting(name):
    return [{"mountPath": "extra", "volumeSource": {"persistentVolumeClaim": {"claimName": name}}}]


def peers(*ids):
    return RS("syncthing", peers=[{"ID": id_} for id_ in ids], status=v.syncing(syncthing={"ID": "SELF"}))


def resized(size, **spec):
    return [owner := RS(cacheCapacity=size), v.cache(owner, **spec)]


RESTRICTED = namespace("restricted")
EXCLUSIVE = k.bound("data", accessModes=["ReadWriteOncePod"])

# The reason, words of its message, what has it, and what has nothing.
HOPELESS = [
    ("NoMover", "spec.restic", [k.obj(v.API, "ReplicationSource", "db")], [RS(spec={"restic": None, "external": {}})]),
    ("SeveralMovers", "rclone, restic", [RS(spec={"rclone": v.RCLONE})], [RS("rclone")]),
    ("SeveralMovers", "external, restic", [RD(spec={"external": {}})], [RD()]),
    ("CopyMethodUnset", "spec.restic.copyMethod", [RS(copy=None)], [RS("syncthing")]),
    ("CopyMethodUnset", "Snapshot or Direct", [RD("rsync", None)], [RD("rsync", "None")]),
    ("CopyMethodUnset", "spec.kopia.copyMethod", [RS("kopia", None)], [RS("kopia")]),
    ("CloneOnDestination", "Snapshot or Direct", [RD(copy="Clone")], [RS(copy="Clone")]),
    ("SourcePVCUnset", "spec.sourcePVC", [RS(copy="Snapshot", spec={"sourcePVC": None})], [RD(copy="Snapshot")]),
    ("MoverIncomplete", "lacks rcloneDestPath", [RD("rclone", rcloneDestPath="")], [RD("rclone")]),
    ("MoverIncomplete", "lacks repository", [RS(repository=None)], [RS()]),
    ("DestinationVolumeUnset", "without capacity", [RD(capacity=None)], [RD(capacity=None, destinationPVC="data")]),
    ("DestinationVolumeUnset", "without accessModes", [RD(accessModes=[])], [RD(capacity=1 << 30)]),
    ("AddressHasPort", "spec.rsync.port", [RS("rsync", address="host:22")], [RS("rsync", address="2001:db8::22")]),
    ("AddressHasPort", "[::1]:80", [RS("rsyncTLS", address="[::1]:80")], [RS("rsyncTLS", address="[::1]")]),
    ("PeersInvalid", "duplicate", [peers("A", "A")], [peers("A", "B")]),
    ("PeersInvalid", "own", [peers("SELF")], [peers()]),
]
FOR_NOW = [
    ("PersistentVolumeClaimNotFound", "sourcePVC", [RS(copy="Clone", spec={"sourcePVC": "typo"})], [RS()]),
    ("PersistentVolumeClaimNotFound", "destinationPVC", [RD(destinationPVC="typo")], [RD(destinationPVC="data")]),
    (
        "PersistentVolumeClaimNotFound",
        "moverVolumes",
        [RS(moverVolumes=mounting("x"))],
        [RD(moverVolumes=mounting("data"))],
    ),
    (
        "ServiceAccountNotFound",
        "moverServiceAccount",
        [RS(moverServiceAccount="mover")],
        [RS(moverServiceAccount="mover"), k.obj("v1", "ServiceAccount", "mover")],
    ),
    ("AddressUnset", "status.rsync.address", [RS("rsync", address=None, serviceType="ClusterIP")], [RD("rsync")]),
    (
        "KeysNotShared",
        "spec.rsyncTLS.keySecret",
        [RS("rsyncTLS", keySecret=None, status=v.failing("handshake failure"))],
        [RS("rsyncTLS", keySecret=None, status=v.idle())],
    ),
    ("DebugMoverEnabled", "Remove it", [RS(meta=DEBUG)], [RS(meta={"annotations": {"other": ""}})]),
    ("ClaimCannotResize", "cannot shrink", resized("1Gi"), resized("5120Mi")),
    (
        "ClaimCannotResize",
        "block does not allow expansion",
        resized("9Gi"),
        [*resized("9Gi"), k.storage_class(allowVolumeExpansion=True)],
    ),
    ("ClaimCannotResize", "no StorageClass", resized("9Gi", storageClassName=""), resized(None)),
    (
        "ClaimCannotResize",
        "spec.restic.capacity is 9Gi",
        [RD(capacity="9Gi"), k.bound("volsync-db-dest")],
        [RD(capacity="9Gi", destinationPVC="data")],
    ),
    ("PodSecurityForbidsMover", "use rsyncTLS", [RS("rsync"), RESTRICTED], [RS("rsync"), namespace("baseline")]),
    (
        "PodSecurityForbidsMover",
        "moverSecurityContext",
        [RS(), RESTRICTED],
        [RS(moverSecurityContext=CONFINED), RESTRICTED],
    ),
    (
        "PodSecurityForbidsMover",
        "privileged-movers",
        [RS(moverSecurityContext=CONFINED), namespace("restricted", **{"volsync.backube/privileged-movers": "true"})],
        [RS(), namespace("restricted", **{"openshift.io/sa.scc.uid-range": "1000/1000"})],
    ),
    (
        "ClaimInExclusiveUse",
        "Pod app",
        [RS(), EXCLUSIVE, app(k.running())],
        [RS(copy="Clone"), EXCLUSIVE, app(k.running())],
    ),
    (
        "ClaimInExclusiveUse",
        "Stop that pod.",
        [RD(copy="Snapshot", destinationPVC="data"), EXCLUSIVE, app(k.running())],
        [RD(destinationPVC="data"), EXCLUSIVE, app(k.exited(0))],
    ),
    (
        "ClaimUserUnscheduled",
        "Pod app",
        [RS(), app(k.unscheduled())],
        [RS(), k.bound("data", accessModes=["ReadWriteMany"]), app(k.unscheduled())],
    ),
    (
        "StorageClassNotFound",
        v.COPY,
        [RS("rclone", "Clone", storageClassName="typo")],
        [RS("rclone", storageClassName="typo")],
    ),
    ("StorageClassNotFound", "volsync-db-dst", [RD("rsync", storageClassName="typo")], [RD("rsync")]),
    ("StorageClassNotFound", "src-db-cache", [RS(cacheStorageClassName="typo")], [RS(cacheStorageClassName="block")]),
    (
        "StorageClassNotFound",
        "src-db-cache",
        [RS(storageClassName="x")],
        [RS(storageClassName="x", cacheStorageClassName="block")],
    ),
    (
        "StorageClassNotFound",
        "src-db-cache",
        [RS("kopia", cacheAccessModes=["ReadWriteOnce"], storageClassName="typo")],
        [RS("kopia", storageClassName="typo")],
    ),
    ("StorageClassNotFound", "db-config", [RS("syncthing", configStorageClassName="typo")], [RS("syncthing")]),
    (
        "NoDefaultStorageClass",
        "db-dest",
        [RD(storageClassName=None)],
        [RD(storageClassName=None), k.storage_class(default=True)],
    ),
    ("CopyTooSmall", "at least 5Gi", [RS(copy="Snapshot", capacity="4Gi")], [RS(copy="Snapshot", capacity="1e1.5")]),
    (
        "CopyDriverMismatch",
        "files.csi",
        [RS(copy="Clone", storageClassName="files"), FILES],
        [RD(storageClassName="files"), FILES],
    ),
    (
        "VolumeSnapshotClassNotFound",
        "typo",
        [RD(copy="Snapshot", volumeSnapshotClassName="typo")],
        [RD(volumeSnapshotClassName="typo")],
    ),
    (
        "SeveralDefaultSnapshotClasses",
        f"{k.DRIVER} has 2 default VolumeSnapshotClasses: block-snap, second",
        [RD(copy="Snapshot"), k.snapshot_class("second")],
        [RD(copy="Snapshot", volumeSnapshotClassName="second"), k.snapshot_class("second")],
    ),
    (
        "NoDefaultSnapshotClass",
        "files.csi",
        [RD(copy="Snapshot", storageClassName="files"), FILES],
        [RD(copy="Snapshot")],
    ),
    (
        "SnapshotClassDriverMismatch",
        "other.csi",
        [RS(copy="Snapshot", volumeSnapshotClassName="other"), k.snapshot_class("other", "other.csi")],
        [RS(copy="Snapshot"), k.snapshot_class("other", "other.csi")],
    ),
    ("VolumeNotCSI", "pv-data", [RS(copy="Snapshot"), k.bound("data", None)], [RS(), k.bound("data", None)]),
]


def with_status(objects, status):
    owner, *rest = objects
    return [owner if owner.get("status") else owner | {"status": status}, *rest]


@pytest.mark.parametrize("status", [None, v.idle(), v.syncing(900)], ids=["admitted", "idle", "syncing"])
@pytest.mark.parametrize("row", HOPELESS + FOR_NOW, ids=lambda row: row[0])
def test_a_check_fails_alone_says_what_to_change_and_spares_its_look_alike(row, status):
    reason, words, wrong, right = row
    failing = v.checks(*with_status(wrong, status))
    assert list(failing) == [reason]
    assert words in failing[reason].message
    assert is_hopeless(failing[reason]) == (row in HOPELESS)
    assert v.checks(*with_status(right, status)) == {}


@pytest.mark.parametrize("row", HOPELESS + FOR_NOW, ids=lambda row: row[0])
def test_a_check_is_printed_once_during_a_sync_and_never_while_idle(row):
    reason, _, (owner, *rest), _ = row
    world = v.cluster(*with_status([owner, *rest], v.syncing(900)))
    assert finding(world.lines, reason)["evidenceType"] == "check"
    world = v.cluster(owner | {"status": v.idle()}, *rest, check_idle=True)
    assert world.lines + world.wait(k.HOURS) == []


def test_an_owner_that_is_being_created_has_no_uid_or_name_yet():
    world = v.cluster(RESTRICTED, check_idle=True)
    manifest = acts.merge_patch({}, RD(copy="Clone", cacheStorageClassName="typo"))
    owner = from_plain(manifest | {"metadata": {"namespace": "shop", "generateName": "db-"}})
    monitor = Monitor(world.source, world.settings)
    monitor.follow(owner, world.settings.profile_for(owner), exists=False)
    found = next(monitor.step(world.now)).diagnosis
    assert found.errors == ()
    expected = {"CloneOnDestination", "PodSecurityForbidsMover", "StorageClassNotFound"}
    assert {check.evidence.reason for check in found.checks} == expected


def test_a_missing_class_stays_one_finding_when_the_claim_that_was_planned_appears():
    owner = RD("rsyncTLS", storageClassName="typo", status=v.syncing(100))
    world = v.cluster(owner, k.service("lb", owner=owner))
    world.put(k.claim("volsync-db-dst", owner=owner, storageClassName="typo"), wait=30)
    world.put(v.now(owner, {"rsyncTLS": {"address": "192.0.2.4"}}), wait=300)
    assert [(line["eventReason"], line["findingState"]) for line in world.lines] == [("StorageClassNotFound", "open")]


def test_correcting_the_spec_does_not_repair_a_snapshot_that_has_the_old_class():
    owner = RS(copy="Snapshot", volumeSnapshotClassName="block-snap", status=v.syncing(300))
    line = finding(v.cluster(owner, k.snapshot(v.COPY, class_name="typo", readyToUse=False)).lines)
    assert (line["eventReason"], line["objectKind"]) == ("VolumeSnapshotClassNotFound", "VolumeSnapshot")


def test_a_second_default_class_is_no_news_to_a_sync_that_has_its_snapshot():
    owner = RS(copy="Snapshot", status=v.syncing(300))
    world = v.cluster(owner, k.taken(v.COPY), v.volumes(owner), v.mover(owner, k.running()), k.snapshot_class("second"))
    assert world.lines + world.wait(k.HOURS) == []


def test_a_restricted_namespace_that_lets_the_mover_in_is_silent_until_it_refuses():
    owner = RS("rclone", status=v.syncing(lastSyncTime=k.ago(86400)))
    world = v.cluster(owner, RESTRICTED)
    attempt = v.mover(owner, k.running())
    assert world.lines + world.wait(30) + world.put(attempt, wait=k.HOURS) == []
    world.put(v.now(owner, v.syncing()), delete=attempt)
    assert reasons(world.put(k.job("volsync-db", owner=owner, active=0))) == ["PodSecurityForbidsMover"]


def test_a_mover_that_is_paused_is_not_told_that_it_would_fail():
    world = v.cluster(
        RS("rsyncTLS", address=None, meta=DEBUG, spec={"paused": True}, status=v.syncing(900)), RESTRICTED
    )
    assert world.lines + world.wait(k.HOURS) == []
