"""Each step that can hang: what is said, in which phase, and about which object."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.lines import finding, reasons, said

TRIGGER = {
    "volsync.backube/use-copy-trigger": "",
    "volsync.backube/latest-copy-status": "WaitingForTrigger",
    "volsync.backube/latest-copy-trigger-waiting-since": k.ago(30),
}
TIMED_OUT = "Timed out waiting for copy-trigger to be modified for pvc data"
NO_SPACE = 'Failed to check and update snapshot content: "rpc error: code = ResourceExhausted desc = no space"'


def where(line):
    return line["phase"], line["objectKind"], line["objectName"]


def stalls():
    yield "WaitingForOperator", "VolSync operator has not written", [v.source()]
    manual = v.not_syncing("WaitingForManual", lastManualSync="one")
    yield "WaitingForManual", "A run has been asked for", [v.source(status=manual, spec={"trigger": {"manual": "two"}})]
    yield "WaitingForCleanup", "operator is running", [v.source(status=v.idle(reason="CleaningUp"))]
    snapshots = v.source(copy="Snapshot", status=v.syncing())
    yield "CreatingSnapshot", f"VolumeSnapshot shop/{v.COPY}, which does not exist", [snapshots]
    yield "WaitingForCopyTrigger", "copy-trigger", [snapshots, k.bound("data", meta={"annotations": TRIGGER})]
    yield "WaitingForPVC", f"PersistentVolumeClaim shop/{v.COPY}, which does not exist", [snapshots, k.taken(v.COPY)]
    yield "WaitingForPVC", "not exist; and on the mover's own PVC, which", [snapshots, k.taken(v.COPY)]
    listener = v.destination("rsyncTLS", status=v.syncing())
    yield "WaitingForServiceAddress", "Service shop/lb", [listener, k.service("lb", owner=listener)]
    yield "CreatingKeys", "status.rsyncTLS.keySecret", [v.source("rsyncTLS", keySecret=None, status=v.syncing())]
    yield "WaitingForDeployment", "syncthing Deployment", [v.source("syncthing", status=v.syncing())]
    direct = v.source(status=v.syncing())
    yield "WaitingForPVC", "own PVC, which does not exist", [direct]
    yield "WaitingForJob", "mover Job, which does not exist", [direct, v.cache(direct)]
    yield "WaitingForJob", "Pod shop/volsync-db-x7k2p", [direct, v.cache(direct), v.mover(direct, k.waiting())]
    done = k.complete(v.mover(direct, k.exited(0))[0])
    yield "WaitingForJob", "Its work has ended", [direct, v.cache(direct), done]


@pytest.mark.parametrize(("phase", "words", "objects"), list(stalls()), ids=lambda value: str(value)[:24])
def test_a_step_that_nothing_explains_is_one_stall_that_names_what_it_waits_on(phase, words, objects):
    world = v.cluster(*objects)
    assert world.lines + world.wait(500) == []
    line = finding(world.wait(200))
    assert (line["phase"], line["evidenceType"], line["eventReason"]) == (phase, "stall", "Stalled")
    assert words in line["eventMessage"]


@pytest.mark.parametrize(
    "message", ["secret is missing field: RESTIC_PASSWORD", 'Secret "repo" not found', k.CONFLICT], ids=str
)
def test_an_error_that_has_lasted_is_quoted_at_start_up_and_resolved_by_a_good_reconcile(message):
    owner = v.source(status=v.syncing(300) | v.error(message, 300))
    world = v.cluster(owner, v.volumes(owner))
    line = finding(world.lines)
    assert (line["eventReason"], line["evidenceType"], line["eventMessage"]) == ("SyncError", "status", message)
    lines = world.put(v.now(owner, {"conditions": v.syncing()["conditions"]}), v.mover(owner, k.running()), wait=900)
    assert [line["findingState"] for line in lines] == ["resolved"]


def test_an_error_between_two_syncs_is_counted_from_when_it_appears():
    owner = v.source(status=v.idle(3600))
    world = v.cluster(owner)
    assert world.put(v.now(owner, v.error("expected exactly 5 fields, found 4", 3600)), wait=50) == []
    line = finding(world.wait(k.HOURS))
    assert (line["phase"], line["eventReason"], line["waitingSeconds"]) == ("Error", "SyncError", 60)


def test_an_error_that_lasts_while_the_mover_runs_leaves_the_phase_as_it_is():
    owner = v.source(status=v.syncing(300) | v.error('Secret "repo" not found', 100))
    line = finding(v.cluster(owner, v.volumes(owner), v.mover(owner, k.running())).lines)
    assert (line["phase"], line["eventReason"]) == ("WaitingForJob", "SyncError")


def test_errors_that_come_and_go_do_not_keep_a_stall_from_coming_due():
    owner = v.source(copy="Snapshot", status=v.syncing())
    world = v.cluster(owner)
    for _ in range(7):
        world.put(v.now(owner, v.error(k.CONFLICT)), wait=1)
        world.put(v.now(owner, {"conditions": v.syncing()["conditions"]}), wait=99)
    assert said(world.lines, "phase", "eventReason") == [("CreatingSnapshot", "Stalled")]


@pytest.mark.parametrize("copy", ["Snapshot", "Clone"])
def test_a_copy_trigger_that_times_out_is_one_finding_and_no_failed_mover(copy):
    owner = v.source("rclone", copy, status=v.failing(TIMED_OUT))
    warning = k.event(owner, "SrcPVCTimeoutWaitingForCopyTrigger", first=300)
    world = v.cluster(owner, k.bound("data", meta={"annotations": TRIGGER}), events=[warning])
    line = finding(world.lines)
    assert (line["phase"], line["eventReason"]) == ("WaitingForCopyTrigger", "SrcPVCTimeoutWaitingForCopyTrigger")
    given = k.bound("data", meta={"annotations": {"volsync.backube/latest-copy-status": "Completed"}})
    lines = world.put(given, k.taken(v.COPY), v.volumes(owner), v.mover(owner, k.running()), wait=k.HOURS)
    assert [line["findingState"] for line in lines] == ["resolved"]


def test_a_copy_trigger_timeout_is_known_from_the_status_after_its_event_has_expired():
    owner = v.source(copy="Clone", status=v.failing(TIMED_OUT))
    line = finding(v.cluster(owner, k.bound("data", meta={"annotations": TRIGGER})).lines)
    assert line["evidenceType"] == "status"
    assert line["eventMessage"].endswith("volsync.backube/copy-trigger a new value.")


def test_the_last_copy_held_by_a_pod_blocks_the_next_sync_but_not_an_idle_source():
    owner = v.source(copy="Clone", status=v.idle())
    held = k.deleting(k.bound(v.COPY, owner=owner)[0], 0, "kubernetes.io/pvc-protection")
    world = v.cluster(owner, held, k.pod(None, k.running(), "inspector", claims=[v.COPY]))
    assert world.lines + world.wait(k.HOURS) == []
    line = finding(world.put(v.now(owner, v.syncing()), wait=100))
    assert (*where(line), line["eventReason"]) == ("WaitingForCleanup", "PersistentVolumeClaim", v.COPY, "DeletionHeld")
    assert "Pod shop/inspector" in line["eventMessage"]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    ("finalizer", "quiet_for"),
    [("example.com/hold", 50), ("provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection", 590)],
)
def test_the_last_copy_is_given_time_to_go_from_when_a_sync_waits_for_it(finalizer, quiet_for, restart):
    owner = v.source(copy="Snapshot", status=v.idle(3000))
    world = v.cluster(owner, k.deleting(k.taken(v.COPY)[0], 3000, finalizer))
    if restart:
        world.restart()
    assert world.put(v.now(owner, v.syncing()), wait=quiet_for) == []
    assert reasons(world.wait(20)) == ["DeletionHeld"]


def test_a_driver_that_cannot_delete_the_last_snapshot_is_named():
    owner = v.source(copy="Snapshot", status=v.syncing(900))
    snapshot, content = (k.deleting(one, 950, "example.com/protection") for one in k.taken(v.COPY))
    world = v.cluster(owner, snapshot, content, events=[k.event(content, "SnapshotDeleteError", first=940, last=30)])
    assert where(finding(world.lines, "SnapshotDeleteError"))[:2] == ("WaitingForCleanup", "VolumeSnapshotContent")


def test_a_refused_snapshot_is_one_finding_on_its_content_after_the_events_have_expired():
    owner = v.source(copy="Snapshot", status=v.syncing(7200))
    line = finding(v.cluster(owner, k.taken(v.COPY, ready=False, error=NO_SPACE, age=7000), stall_after=2).lines)
    assert where(line) == ("CreatingSnapshot", "VolumeSnapshotContent", f"content-{v.COPY}")
    assert (line["eventReason"], line["eventMessage"]) == ("SnapshotFailed", NO_SPACE)


def test_a_destination_waits_on_its_new_snapshot_and_not_on_earlier_ones():
    status = v.syncing(7200, latestImage={"kind": "VolumeSnapshot", "name": "latest"})
    owner, name = v.destination("rclone", "Snapshot", status=status), "volsync-db-dest"
    broken = {"ready": False, "error": NO_SPACE, "owner": owner}
    replaced = k.taken("replaced", name, meta={"labels": {"volsync.backube/cleanup": "uid"}}, **broken)
    new = k.snapshot("new", name, owner=owner, error={"message": "Failed to create snapshot content with error x"})
    done = k.complete(v.mover(owner, k.exited(0))[0], 30)
    world = v.cluster(owner, v.volumes(owner), done, k.taken("latest", name, **broken), replaced, new)
    assert where(finding(world.wait(70))) == ("CreatingSnapshot", "VolumeSnapshot", "new")


def test_volsyncs_warning_about_an_unbound_snapshot_ends_when_it_binds_though_it_is_not_ready():
    owner = v.source(copy="Snapshot", status=v.syncing(200))
    world = v.cluster(owner, k.snapshot(v.COPY), events=[k.event(owner, "VolumeSnapshotNotBound", first=170)])
    assert reasons(world.lines) == ["SnapshotControllerSilent", "VolumeSnapshotNotBound"]
    assert reasons(world.put(k.taken(v.COPY, ready=False), wait=10), "resolved") == reasons(world.lines)


def test_a_claim_that_does_not_bind_is_reported_with_the_pod_that_waits_for_it():
    owner = v.source("rclone", "Clone", status=v.syncing(300))
    clone = k.claim(v.COPY, owner=owner)
    events = [
        k.event(clone, "ProvisioningFailed", "cloning is not supported", first=290),
        k.event(owner, "PersistentVolumeClaimNotBound", first=180),
    ]
    world = v.cluster(owner, clone, v.mover(owner, k.unscheduled(age=290)), events=events)
    assert reasons(world.lines) == ["PersistentVolumeClaimNotBound", "ProvisioningFailed", "Unschedulable"]
    assert where(finding(world.lines, "ProvisioningFailed")) == ("WaitingForPVC", "PersistentVolumeClaim", v.COPY)
    lines = world.put(v.volumes(owner), v.mover(owner, k.running()), wait=k.HOURS)
    assert (len(lines), len(reasons(lines, "resolved"))) == (3, 3)


def test_under_late_binding_the_cause_of_a_pending_claim_is_on_the_job():
    owner = v.destination("rclone", status=v.syncing(300))
    job = k.job("volsync-db", owner=owner, active=0, age=300)
    refused = k.event(job, "FailedCreate", "exceeded quota", first=300)
    line = finding(v.cluster(owner, k.claim("volsync-db-dest", owner=owner), job, events=[refused]).lines)
    assert where(line) == ("WaitingForPVC", "Job", "volsync-db")


def test_a_load_balancer_that_gives_no_address_is_reported_until_it_does():
    owner = v.destination("rsync", status=v.syncing(300))
    lb = k.service("lb", owner=owner)
    events = [k.event(owner, "NoServiceAddressAssigned", first=280), k.event(lb, "SyncLoadBalancerFailed")]
    world = v.cluster(owner, v.volumes(owner), lb, events=events)
    assert reasons(world.lines) == ["NoServiceAddressAssigned", "SyncLoadBalancerFailed"]
    published = v.now(owner, {"rsync": {"address": "192.0.2.4"}})
    lines = world.put(k.service("lb", address="192.0.2.4"), published, v.mover(owner, k.running()), wait=k.HOURS)
    assert (len(lines), len(reasons(lines, "resolved"))) == (2, 2)


def test_syncthings_pod_is_reported_and_not_the_api_error_that_follows_from_it():
    owner = v.source("syncthing", status=v.syncing(900) | v.error('Get "https://volsync-db-api": refused', 900))
    line = finding(v.cluster(owner, v.daemon(owner, k.waiting("ImagePullBackOff", age=900), 900)).lines)
    assert (line["phase"], line["objectKind"]) == ("WaitingForDeployment", "Pod")


def test_an_api_error_that_lasts_while_syncthing_runs_is_real():
    owner = v.source("syncthing", status=v.syncing(900) | v.error('Get "https://volsync-db-api": timeout', 900))
    line = finding(v.cluster(owner, v.daemon(owner, k.running(800), 800)).lines)
    assert (line["phase"], line["eventReason"]) == ("Syncing", "SyncError")


def test_a_peer_is_reported_once_it_has_been_away_for_a_while():
    owner = v.source("syncthing", status=v.syncing(900))
    world = v.cluster(owner, v.daemon(owner, k.running(800), 800))
    peers = [{"ID": "HERE", "connected": True}, {"ID": "AWAY", "address": "tcp://192.0.2.4", "connected": False}]
    assert world.lines + world.put(v.now(owner, {"syncthing": {"peers": peers}}), wait=50) == []
    assert "peer AWAY at tcp://192.0.2.4" in finding(world.wait(20), "PeerNotConnected")["eventMessage"]
    assert reasons(world.lines) == ["PeerNotConnected"]
