"""Healthy migrations print nothing: through every phase, with lagging watches, and for hours where work is long."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders import mtc as b
from tests.support.cluster import change

LAGS = [None, *({kind: 3} for kind in ("Pod", "Event", "MigMigration", "DirectVolumeMigration", "Job"))]
UNBOUND = "0/4 nodes are available: pod has unbound immediate PersistentVolumeClaims."


def comes_up(world, lags, owner, path, labels):
    waiting = b.pod(path, labels, "Pending")
    change(world, owner, waiting, events=[k.warning(waiting, "FailedScheduling", UNBOUND, first=0, last=0)], lags=lags)
    change(world, b.pod(path, labels), lags=lags)


@pytest.mark.parametrize("lags", LAGS, ids=str)
def test_a_final_migration_through_every_phase(lags):
    world = b.start(*b.hook(), b.migration("", phase=None), b.workload_pod("shop/web"))

    def step(name, *objects, **act):
        change(world, b.migration(name), *objects, lags=lags, **act)

    for name in ("Started", "WaitForRefresh", "WaitForStaleStagePodsTerminated"):
        step(name)
    comes_up(world, lags, b.migration("WaitForVeleroReady"), "velero-a", {"component": "velero"})
    comes_up(world, lags, b.migration("WaitForRegistriesReady"), "registry", b.REGISTRY)
    step("EnsureCloudSecretPropagated")
    step("PreBackupHooks", b.hook_job(active=1), b.pod("shop/hook-a", owner="Job/shop/hook"), wait=b.HOURS)
    step("InitialBackupCreated", b.velero("Backup", "initial-backup", phase="InProgress"), wait=b.HOURS)
    step("EnsureSrcQuiesced", terminate=["Pod/shop/web"], wait=30)
    step("EnsureSrcQuiesced", delete=["Pod/shop/web"])
    comes_up(world, lags, b.migration("StagePodsCreated"), "shop/stage", b.STAGE)
    comes_up(world, lags, b.migration("WaitForResticReady"), "restic-a", {"name": "restic"})
    step("StageBackupCreated", b.velero("Backup", "stage-backup", phase="InProgress"), wait=b.HOURS)
    step("EnsureStageBackupReplicated")
    step("StageRestoreCreated", b.velero("Restore", "stage-restore", phase="InProgress"), wait=b.HOURS)
    step("EnsureStagePodsTerminated", terminate=["Pod/shop/stage"], wait=30)
    step("WaitForDirectImageMigrationToComplete", b.images(phase="Copying"), delete=["Pod/shop/stage"], wait=b.HOURS)
    step("PostBackupHooks")
    step("FinalRestoreCreated", b.velero("Restore", "final-restore", phase="InProgress"), wait=b.HOURS)
    step("Verification", b.workload_pod("shop-new/web", phase="Pending"), wait=50)
    step("Completed", wait=b.HOURS)
    assert world.lines == []


@pytest.mark.parametrize("lags", LAGS, ids=str)
def test_a_volume_migration_through_every_phase(lags):
    world = b.start(b.dvm(""))

    def step(name, *objects, operations=(), **act):
        change(world, b.dvm(name, rsyncOperations=list(operations)), *objects, lags=lags, **act)

    for name in ("Started", "WaitForStaleRsyncResourcesTerminated", "CreateDestinationPVCs"):
        step(name)
    step("EnsureRsyncRouteAdmitted", b.route(""))
    step("EnsureRsyncRouteAdmitted", b.route())
    comes_up(world, lags, b.dvm("WaitForRsyncTransferPodsRunning"), "shop-new/server", b.TRANSFER)
    comes_up(world, lags, b.dvm("WaitForStunnelClientPodsRunning"), "shop/stunnel", {**b.RSYNC, "purpose": "stunnel"})
    step("RunRsyncOperations", b.client(1, "Pending"), b.progress(), operations=[b.operation()])
    for gigabytes in range(12):
        copying = b.progress(phase="Running", logMessage=f"errors.log 1.{gigabytes}G 41% 38MB/s")
        step("RunRsyncOperations", b.client(1), copying, operations=[b.operation()], wait=1500)
    done = [b.operation(succeeded=True)]
    step("RunRsyncOperations", b.client(1, "Succeeded", code=0), b.progress(phase="Succeeded"), operations=done)
    pods = ["Pod/shop-new/server", "Pod/shop/stunnel", "Pod/shop/rsync-1"]
    step("WaitForRsyncResourcesTerminated", operations=done, terminate=pods, wait=30)
    step("Completed", operations=done, delete=pods)
    change(world, b.migration("Completed"), lags=lags, wait=b.HOURS)
    assert world.lines == []


LONG = {
    "queue": [
        b.dvm("RunRsyncOperations", rsyncOperations=[b.operation()]),
        b.client(1),
        *(b.migration("", b.condition("Postponed"), name=name, phase=None) for name in ("second", "third")),
    ],
    "backup behind another": [
        b.migration("InitialBackupCreated"),
        b.velero("Backup", "initial-backup", phase="New"),
        b.make("Backup", "nightly", api="velero.io/v1", status={"phase": "InProgress"}),
    ],
    "hook": [*b.hook(), b.migration("PreBackupHooks"), b.hook_job(active=1), b.pod("shop/a", owner="Job/shop/hook")],
    "backup": [b.migration("StageBackupCreated"), b.velero("Backup", "stage-backup", phase="InProgress")],
    "restore": [b.migration("FinalRestoreCreated"), b.velero("Restore", "final-restore", phase="InProgress")],
    "images": [b.migration("WaitForDirectImageMigrationToComplete"), b.images(phase="Copying")],
    "rsync": [b.dvm("RunRsyncOperations", rsyncOperations=[b.operation()]), b.client(1)],
    "live rollback": [
        b.migration("WaitForDirectVolumeMigrationToRollbackComplete"),
        b.dvm("RunRsyncOperations", spec={"liveMigrate": True}, runningLiveMigration=[{"vmName": "billing"}]),
    ],
}


@pytest.mark.parametrize("name", LONG)
def test_long_work_is_no_stall_however_short_the_limit(name):
    world = b.start(*LONG[name], stall_after=2, patience=1)
    assert world.lines + world.wait(b.HOURS) == []
