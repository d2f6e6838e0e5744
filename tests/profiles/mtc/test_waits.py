"""What each phase waits on: its trouble is reported in upstream's words, and a look-alike's is not."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders import mtc as b
from tests.support.cluster import change
from tests.support.lines import said

TRANSFER = "Rsync transfer Pod on destination cluster"
OLD_TRANSFER = {**b.RSYNC, "purpose": "rsync"}
BLOCK = {**b.TRANSFER, "app": "directvolumemigration-rsync-transfer-block"}
STUNNEL = {**b.RSYNC, "purpose": "stunnel"}
COPYING = b.dvm("RunRsyncOperations")


def pending(path, labels):
    return b.pod(path, labels, "Pending", age=120)


def hook_site(when, side):
    return [*b.hook(when, side), b.migration(f"{when}Hooks")], b.hook_job(when), "Hook Job", side


SITES = {
    "route": ([b.dvm("EnsureRsyncRouteAdmitted")], b.route(""), "Rsync Route on destination cluster", "destination"),
    **{
        f"transfer pod {version}": (
            [b.dvm("WaitForRsyncTransferPodsRunning")],
            pending("shop-new/server", labels),
            TRANSFER,
            "destination",
        )
        for version, labels in {"1.4": OLD_TRANSFER, "1.5 on": b.TRANSFER, "block": BLOCK}.items()
    },
    "transfer pod before a block client": ([COPYING], pending("shop-new/server", BLOCK), TRANSFER, "destination"),
    "stunnel": (
        [b.dvm("WaitForStunnelClientPodsRunning")],
        pending("shop/stunnel", STUNNEL),
        "Stunnel Client Pod on source cluster",
        "source",
    ),
    **{
        f"client {version}": ([owner], awaited, "Rsync client Pod on source cluster", "source")
        for version, owner, awaited in [
            ("1.6 on", COPYING, b.client(1, "Pending")),
            ("1.5", COPYING, b.client(1, "Pending", of="rsync-client")),
            (
                "early 1.4",
                b.dvm("WaitForRsyncClientPodsCompleted"),
                pending("shop/client", {"directvolumemigration": "rsync-client"}),
            ),
        ]
    },
    "registry": ([b.migration("WaitForRegistriesReady")], pending("registry", b.REGISTRY), "Registry Pod", "source"),
    "registry in a later phase": (
        [b.migration("EnsureStageBackup", b.condition("RegistriesHealthy", "Required"))],
        pending("registry", b.REGISTRY),
        "Registry Pod",
        "source",
    ),
    "pre-backup hook": hook_site("PreBackup", "source"),
    "post-backup hook": hook_site("PostBackup", "source"),
    "pre-restore hook": hook_site("PreRestore", "destination"),
    "post-restore hook": hook_site("PostRestore", "destination"),
    "stage": ([b.migration("StagePodsCreated")], pending("shop/stage", b.STAGE), "Stage Pod", "source"),
    **{
        step: ([b.migration(step)], pending("shop-new/stage", b.STAGE), "Stage Pod", "destination")
        for step in ("StageRestoreCreated", "FinalRestoreCreated")
    },
    "restic": ([b.migration("WaitForResticReady")], pending("restic-a", {"name": "restic"}), "Restic Pod", "source"),
    **{
        step: ([b.migration(step)], pending("velero-a", {"component": "velero"}), "Velero Pod", "source")
        for step in ("WaitForVeleroReady", "EnsureCloudSecretPropagated")
    },
    "verification": (
        [b.migration("Verification")],
        b.workload_pod("shop-new/web", phase="Pending"),
        "application Pod on destination cluster",
        "destination",
    ),
}


@pytest.mark.parametrize("site", SITES)
def test_a_warning_on_the_awaited_object_is_reported_once(site):
    owners, awaited, words, role = SITES[site]
    world = b.start(*owners, awaited, events=[k.warning(awaited)])
    world.wait(90)
    events = [line for line in world.lines if line["evidenceType"] != "check"]
    assert said(events, "msg", "clusterRole", "objectName", "migMigration", "phase") == [
        (f"Found abnormal event for {words}", role, awaited["metadata"]["name"], "move", owners[-1]["status"]["phase"])
    ]


@pytest.mark.parametrize("site", SITES)
def test_under_format_mtc_a_warning_is_printed_at_once(site):
    owners, awaited, words, _ = SITES[site]
    world = b.start(*owners, awaited, no_patience_for=frozenset(["mtc"]))
    lines = change(world, events=[k.event(awaited, "NeverSeenBefore")], wait=0)
    assert said(lines, "msg", "eventReason") == [(f"Found abnormal event for {words}", "NeverSeenBefore")]


@pytest.mark.parametrize("site", SITES)
def test_the_same_warning_is_ignored_in_a_phase_that_waits_on_something_else(site):
    owners, awaited, *_ = SITES[site]
    earlier = b.migration("Started") if owners[-1]["kind"] == "MigMigration" else b.dvm("Prepare")
    world = b.start(*owners, earlier, awaited, events=[k.warning(awaited)])
    assert world.lines + world.wait(300) == []


@pytest.mark.parametrize(
    ("owners", "other"),
    [
        ([COPYING], b.client(1, "Pending", of="another-uid")),
        ([COPYING], pending("shop-new/server", {**b.TRANSFER, "directvolumemigration": "another-uid"})),
        ([b.dvm("WaitForRsyncTransferPodsRunning")], pending("elsewhere/server", OLD_TRANSFER)),
        ([b.migration("WaitForRegistriesReady")], pending("registry", {**b.REGISTRY, "migplan": "another-uid"})),
        ([b.migration("StagePodsCreated")], pending("shop/stage", {**b.STAGE, "migmigration": "another-uid"})),
        ([b.migration("StagePodsCreated")], pending("shop/registry", {"migmigration": b.MIGRATION})),
        ([*b.hook(), b.migration("PreBackupHooks")], b.hook_job(of="another-uid")),
        ([*b.hook(), b.migration("PreBackupHooks")], b.hook_job("PostBackup")),
        ([b.migration("Verification")], pending("shop-new/toolbox", {})),
    ],
)
def test_an_object_of_another_migration_is_ignored(owners, other):
    world = b.start(*owners, other, events=[k.warning(other)])
    assert world.lines + world.wait(300) == []


def test_a_volume_migration_of_1_4_has_one_namespace_for_both_sides():
    owner = b.dvm(
        "WaitForRsyncTransferPodsRunning", spec={"persistentVolumeClaims": [{"name": "a", "namespace": "shop"}]}
    )
    server = pending("shop/server", OLD_TRANSFER)
    assert said(b.start(owner, server, events=[k.warning(server)]).lines) == [("FailedMount", "server")]


@pytest.mark.parametrize(
    ("step", "kind", "name", "labels"),
    [
        ("WaitForRegistriesReady", "Deployment", "registry-x", b.REGISTRY),
        ("WaitForVeleroReady", "Deployment", "velero", {}),
        ("WaitForResticReady", "DaemonSet", "restic", {}),
    ],
)
def test_the_workload_says_why_there_is_no_pod(step, kind, name, labels):
    workload = b.make(kind, name, api="apps/v1", meta={"labels": labels}, status={"desiredNumberScheduled": 1})
    world = b.start(b.migration(step), workload, events=[k.warning(workload, "FailedCreate", "exceeded quota")])
    assert said(world.lines) == [("FailedCreate", name)]


def test_a_rejected_route_is_reported_once_for_all_its_echoes():
    blocked = b.condition("DirectVolumeMigrationBlocked", "Warn", "Routes have failed to be admitted")
    waiting = b.migration("WaitForDirectVolumeMigrationToComplete", blocked)
    owner = b.dvm("EnsureRsyncRouteAdmitted", b.condition("RsyncRouteNotAdmitted", "Warn"), age=900)
    rejected = b.route("False", reason="InvalidHost", message="host is too long")
    world = b.start(waiting, owner, rejected, events=[k.warning(waiting, blocked["type"])])
    world.wait(300)
    assert said(world.lines) == [("InvalidHost", "dvm")]


def test_a_service_in_place_of_the_route_is_no_fault():
    service = b.make("Service", "shop-new/directvolumemigration-rsync-transfer-svc", api="v1")
    world = b.start(b.dvm("EnsureRsyncRouteAdmitted"), service)
    assert world.lines + world.wait(300) == []


LEFTOVER = "WaitForStaleRsyncResourcesTerminated"
STALLS = {
    "migration not started": ([b.migration("", phase=None)], "mig-controller has not started"),
    "volumes not started": ([b.dvm("")], "mig-controller has not started"),
    "refresh": ([b.migration("WaitForRefresh")], "spec.refresh of MigPlan plan"),
    "no registry": ([b.migration("WaitForRegistriesReady")], "Registry Pod, which does not exist"),
    "no hook job": ([*b.hook(), b.migration("PreBackupHooks")], "Hook Job, which does not exist"),
    "no hook to run": ([b.migration("PreBackupHooks")], "phase PreBackupHooks"),
    "no volume migration": ([], "DirectVolumeMigration, which does not exist"),
    "nothing ahead": ([b.migration("", b.condition("Postponed", age=0), phase=None)], "No migration is ahead"),
    "backup over": (
        [b.migration("StageBackupCreated"), b.velero("Backup", "stage-backup", phase="Completed")],
        "ended (Backup openshift-migration/stage-backup)",
    ),
    "hook over": (
        [*b.hook(), b.migration("PreBackupHooks"), b.hook_job(conditions=[k.condition("Complete")])],
        "ended (Job shop/hook)",
    ),
    "volumes over": ([b.dvm("Completed", b.condition("Succeeded", "Advisory", age=0))], "move-dvm), but"),
    "images over": (
        [b.migration("WaitForDirectImageMigrationToComplete"), b.images(phase="Completed")],
        "move-dim), but",
    ),
    "rsync over": (
        [b.dvm("RunRsyncOperations", rsyncOperations=[b.operation(succeeded=True)]), b.pod("shop-new/s", b.TRANSFER)],
        "Every rsync operation has ended",
    ),
    "secret": ([b.migration("EnsureCloudSecretPropagated"), b.pod("velero", {"component": "velero"})], "MigStorage"),
    "backup not taken up": (
        [b.migration("InitialBackupCreated"), b.velero("Backup", "initial-backup", phase="New")],
        "initial-backup (New)",
    ),
    "restore not taken up": (
        [b.migration("FinalRestoreCreated"), b.velero("Restore", "final-restore")],
        "Restore openshift-migration/final-restore",
    ),
    "only the other backup is there": (
        [b.migration("EnsureStageBackupReplicated"), b.velero("Backup", "initial-backup", phase="Completed")],
        "Velero Backup, which does not exist",
    ),
    "images not taken up": ([b.migration("WaitForDirectImageMigrationToComplete"), b.images()], "move-dim"),
    "stale stage pod": ([b.migration("WaitForStaleStagePodsTerminated"), b.pod("shop/stage", b.STAGE)], "shop/stage"),
    "stage pod": ([b.migration("EnsureStagePodsTerminated"), b.pod("shop-new/stage", b.STAGE)], "shop-new/stage"),
    "quiesce": ([b.migration("EnsureQuiesced"), b.workload_pod("shop/web")], "shop/web"),
    "quiesce destination": ([b.migration("EnsureDestQuiesced"), b.workload_pod("shop-new/web")], "shop-new/web"),
    "verification": ([b.migration("Verification")], "shop-new have to become healthy"),
    "rollback": ([b.migration("EnsureMigratedDeleted")], "shop-new have to be deleted"),
    "no route": ([b.dvm("EnsureRsyncRouteAdmitted")], "shop-new/dvm, which does not exist"),
    "no transfer pod": ([b.dvm("WaitForRsyncTransferPodsRunning")], f"{TRANSFER}, which does not exist"),
    "no client": ([b.dvm("RunRsyncOperations", rsyncOperations=[b.operation()])], "Rsync client Pod"),
    "only another claim's client": (
        [
            b.dvm("RunRsyncOperations", rsyncOperations=[b.operation(succeeded=True), b.operation(1, "logs")]),
            b.client(1, "Succeeded", code=0),
            b.pod("shop-new/server", b.TRANSFER),
        ],
        "Rsync client Pod on source cluster, which does not exist",
    ),
    "block leftover": ([b.dvm(LEFTOVER), b.pod("shop-new/block", BLOCK)], "shop-new/block"),
    "source service": (
        [b.dvm("WaitForRsyncResourcesTerminated"), b.make("Service", "shop/svc", api="v1", meta={"labels": b.RSYNC})],
        "Service shop/svc",
    ),
    "unseen leftover": ([b.dvm(LEFTOVER)], "Secrets and ConfigMaps"),
}


@pytest.mark.parametrize("name", STALLS)
def test_a_stall_names_what_is_waited_on(name):
    objects, words = STALLS[name]
    world = b.start(*objects)
    assert world.lines + world.wait(590) == []
    [line] = world.wait(20)
    assert line["evidenceType"] == "stall"
    assert words in line["eventMessage"]


def test_a_rollback_names_the_finalizer_that_holds_a_migrated_claim():
    labels = {"migration.openshift.io/migrated-by-migplan": b.PLAN}
    claims = [
        b.make("PersistentVolumeClaim", "shop-new/data", api="v1", meta={"labels": labels}),
        b.make("PersistentVolumeClaim", "shop-new/other", api="v1", meta={"labels": {}}),
    ]
    bound = [k.deleting(claim) | {"spec": {"volumeName": "pv"}, "status": {"phase": "Bound"}} for claim in claims]
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "pv"}, "status": {"phase": "Bound"}}
    assert said(b.start(b.migration("EnsureMigratedDeleted"), volume, *bound).lines) == [("DeletionHeld", "data")]


@pytest.mark.parametrize(
    ("step", "live", "named"),
    [
        ("EnsureQuiesced", False, {"shop/db", "shop/cache", "blog/web", "shop/vm"}),
        ("EnsureSrcQuiesced", False, {"shop/db", "shop/vm"}),
        ("EnsureSrcQuiesced", True, {"shop/db"}),
        ("EnsureDestQuiesced", False, {"shop-new/db"}),
    ],
)
def test_quiescing_waits_only_on_the_pods_that_this_version_waits_on(step, live, named):
    volumes = [
        {"pvc": {"namespace": "shop", "name": "data:data-new"}, "selection": {"action": "copy"}},
        {"pvc": {"namespace": "shop", "name": "cache"}, "selection": {"action": "skip"}},
        {"name": "unclaimed"},
    ]
    pods = {
        "shop/db": {"claim": "data"},
        "shop-new/db": {"claim": "data-new"},
        "shop/cache": {"claim": "cache"},
        "blog/web": {},
        "shop/vm": {"kind": "VirtualMachineInstance"},
        "shop/done": {"phase": "Succeeded", "code": 0},
    }
    plan = b.plan(namespaces=["shop:shop-new", "blog"], persistentVolumes=volumes, liveMigrate=live)
    world = b.start(
        plan, b.migration(step, age=900), *(b.workload_pod(path, age=9000, **how) for path, how in pods.items())
    )
    world.wait(5)
    [line] = world.lines
    assert {path for path in pods if f"Pod {path} " in line["eventMessage"]} == named
