"""Copies that move stay quiet, and those that stand still do not: rsync, live migrations, Velero and images."""

import pytest

from eventwatch.diagnosis.observation import walk
from eventwatch.profiles.catalog import Catalog
from eventwatch.profiles.functions.mtc_transfers import mtc_velero_progress
from tests.support.builders import kubernetes as k
from tests.support.builders import mtc as b
from tests.support.cluster import change
from tests.support.lines import only, said

LIVE = {"liveMigrate": True}


def entry(percent="", claim="data", **more):
    shown = {"lastObservedProgressPercent": percent} if percent else {}
    return {"pvcRef": {"name": claim, "namespace": "shop"}, **shown, **more}


def vm(percent="", **more):
    return entry(percent, vmName="billing", vmNamespace="shop", **more)


def rsync(percent, **more):
    return b.dvm("RunRsyncOperations", rsyncOperations=[b.operation()], runningPods=[entry(percent, **more)])


def live(**status):
    return b.dvm("RunRsyncOperations", spec=LIVE, age=1200, rsyncOperations=[b.operation(0)], **status)


def backing_up(gigabytes):
    lines = [
        "Backup openshift-migration/a: 7 out of estimated total of 7 objects backed up (1m2s)",
        f"PodVolumeBackup openshift-migration/b: {gigabytes}.00 GB out of 0.10 TB backed up (1m2s)",
    ]
    return b.migration("StageBackupCreated", pipeline=[{"name": "StageBackup", "progress": lines}])


def copying_images(done):
    return b.images(phase="Waiting", successfulISs=[{"name": "a"}] * done, newISs=[{"name": "b"}] * (100 - done))


COPIES = {
    "rsync by the status": (lambda n: rsync(f"{n}%"), [b.client(1)], "move-dvm"),
    "rsync by its record": (
        lambda n: b.progress(phase="Running", lastObservedProgressPercent=f"{n}%"),
        [b.dvm("RunRsyncOperations", rsyncOperations=[b.operation()]), b.client(1)],
        "move-dvm",
    ),
    "live": (lambda n: live(runningLiveMigration=[vm(f"{n}%")]), [], "move-dvm"),
    "stage": (backing_up, [b.velero("Backup", "stage-backup", phase="InProgress")], "move"),
    "images": (copying_images, [b.migration("WaitForDirectImageMigrationToComplete")], "move"),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_is_quiet_while_it_moves_and_frozen_once_it_stops(name):
    at, others, owner = COPIES[name]
    world = b.start(*sorted([*others, at(38)], key=lambda each: each["kind"]))
    for percent in (39, 40, 41):
        change(world, at(percent), wait=1700)
    assert world.lines == []
    assert said(world.wait(200), "ownerName", "eventReason", "progressPercent") == [(owner, "ProgressFrozen", 41)]


def test_a_large_volume_moves_though_its_percentage_does_not_and_the_migration_shows_it():
    world = b.start(rsync("41%"), b.client(1))
    for rate in range(4):
        change(world, rsync("41%", lastObservedTransferRate=f"38.{rate}MB/s"), wait=1700)
    assert world.lines == []
    assert world.diagnosis("move").operation.progress_percent == 41


@pytest.mark.parametrize(
    "status",
    [{"runningLiveMigration": [vm()]}, {"skippedVolumes": ["shop/data"]}, {}],
    ids=["no metrics", "skipped in a stage migration", "target pod starting"],
)
def test_a_claim_that_a_running_vm_holds_needs_no_rsync_pod(status):
    world = b.start(live(**status))
    assert world.lines + world.wait(1500) == []


def test_a_live_migration_that_shows_no_percentage_is_not_called_frozen():
    assert b.start(live(runningLiveMigration=[vm()])).wait(b.HOURS) == []


def test_a_live_migration_that_never_begins_is_frozen():
    assert said(b.start(live()).wait(1900)) == [("ProgressFrozen", "move-dvm")]


def test_another_claim_beside_a_live_migration_does_need_its_pod():
    owner = live(runningLiveMigration=[vm("61%")])
    owner["status"]["rsyncOperations"].append(b.operation(1, "logs"))
    assert "Rsync client Pod" in only(b.start(owner).lines, eventReason="Stalled")["eventMessage"]


def test_a_failed_live_migration_is_one_line_for_all_the_vms_disks():
    failed = [vm(message="no space on the target", claim=claim) for claim in ("data", "logs")]
    line = only(b.start(live(failedLiveMigration=failed)).lines)
    assert (line["eventReason"], line["vm"], line["parentName"]) == ("LiveMigrationFailed", "billing", "move")
    assert "no space on the target" in line["eventMessage"]


def test_a_pending_live_migration_has_the_cause_of_kubevirts():
    fields = {"spec": {"vmiName": "billing"}, "status": {"phase": "Pending"}}
    moving = b.make("VirtualMachineInstanceMigration", "shop/billing-1", api="kubevirt.io/v1", **fields)
    world = b.start(live(pendingLiveMigration=[vm()]), moving, catalog=Catalog())
    world.wait(b.HOURS)
    assert {line["ownerName"] for line in world.lines} == {"billing-1"}
    assert world.diagnosis("move").cause.owner.name == "billing-1"


def test_among_many_claims_the_records_are_read_only_once_an_attempt_has_failed():
    claims = [f"data-{number}" for number in range(30)]
    operations, pods = [b.operation(1, claim) for claim in claims], [entry("5%", claim) for claim in claims]
    world = b.start(b.dvm("RunRsyncOperations", rsyncOperations=operations, runningPods=pods), b.client(1))
    assert "DirectVolumeMigrationProgress" not in world.asked
    retried = b.dvm("RunRsyncOperations", rsyncOperations=[b.operation(2, claims[0]), *operations[1:]])
    failed = {"podName": "rsync-0", "phase": "Failed", "logMessage": "No space left on device"}
    lines = change(world, retried, b.progress(phase="Running", rsyncPodStatuses=[failed]))
    assert said(lines, "eventMessage") == [("No space left on device",)]


@pytest.mark.parametrize(
    ("line", "progress"),
    [
        ("Restore a/b: 3 out of estimated total of 12 objects restored (2s)", {"done": 3, "percent": 25}),
        ("PodVolumeRestore a/b: 500 bytes out of 2.00 kB restored", {"done": 500, "percent": 25}),
        ("PodVolumeBackup a/b: 0 bytes out of 0 bytes backed up", {}),
        ("Backup a/b: Not started yet", {}),
    ],
)
def test_veleros_amounts_are_read_from_the_step_that_is_running(line, progress):
    earlier = {"completed": k.ago(60), "progress": ["Backup a/b: 9 out of estimated total of 9 objects backed up"]}
    assert mtc_velero_progress({"status": {"pipeline": [earlier, {"progress": [line]}]}}) == progress


@pytest.mark.parametrize("step", ["CreateDestinationNamespaces", "CreateDirectImageStreamMigrations"])
def test_an_image_migration_that_has_not_begun_to_copy_is_a_stall(step):
    world = b.start(b.migration("WaitForDirectImageMigrationToComplete"), b.images(phase=step))
    assert [line["eventReason"] for line in world.wait(610)] == ["Stalled"]


def recorded(percent, **more):
    return b.progress(phase="Running", lastObservedProgressPercent=percent, **more)


def percent_of(*objects):
    return b.start(*objects, b.client(1), b.server()).diagnosis("move-dvm").operation.progress_percent


def test_failed_attempts_do_not_add_up():
    retried = b.dvm("RunRsyncOperations", rsyncOperations=[b.operation(3)], runningPods=[entry("84%")])
    assert percent_of(retried, recorded("28%", totalProgressPercentage="84%")) == 28
    assert percent_of(retried) == 0


def test_a_claim_that_was_given_up_is_not_done():
    operations = [b.operation(20, "logs", failed=True), b.operation()]
    assert percent_of(b.dvm("RunRsyncOperations", rsyncOperations=operations, runningPods=[entry("40%")])) == 20


@pytest.mark.parametrize(
    ("percent", "size", "frozen"), [("0%", "1Gi", False), ("3%", "500Gi", False), ("3%", "1Gi", True)]
)
def test_a_copy_is_not_frozen_while_one_large_file_can_explain_it(percent, size, frozen):
    plan = b.plan(persistentVolumes=[{"capacity": size, "pvc": {"namespace": "shop", "name": "data:data-new"}}])
    world = b.start(plan, rsync(percent), recorded(percent, lastObservedTransferRate="38.5MB/s"), b.client(1))
    assert said(world.wait(b.HOURS), "eventReason")[:1] == [("ProgressFrozen",)] * frozen
    assert world.wait(6 * b.HOURS)


def test_each_claim_shows_its_own_state_and_the_percentage_of_its_present_attempt():
    operations = [
        b.operation(1, "logs", succeeded=True),
        b.operation(1, "media"),
        b.operation(3),
        b.operation(0, "tmp"),
    ]
    copying = b.dvm("RunRsyncOperations", rsyncOperations=operations, runningPods=[entry("84%"), entry("40%", "media")])
    parts = b.start(copying, b.client(3), b.server()).diagnosis("move-dvm").parts
    assert {part.name: (part.state, part.percent) for part in parts} == {
        "shop/logs": ("done", None),
        "shop/media": ("running", 40),
        "shop/data": ("running", 0),
        "shop/tmp": ("queued", None),
    }


def test_a_node_that_two_claims_need_belongs_to_neither():
    clients = [b.client(1, claim="data"), b.client(2, claim="logs")]
    copying = b.dvm("RunRsyncOperations", rsyncOperations=[b.operation(), b.operation(1, "logs")])
    world = b.start(copying, *clients, k.manifest("Node/worker", "v1", None))
    nodes = [node for node in walk(world.diagnosis("move-dvm").tree) if node.place.ref.kind.name == "Node"]
    assert {node.place.part for node in nodes} == {""}
