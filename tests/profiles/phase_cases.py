"""An owner in each phase of each built-in profile, for test_every_phase.py.

Each has just entered its phase. Whatever it waits on looks healthy, as far as the phase allows, and it has a last
success or shows progress wherever that can be: nothing but the time gives it away.
"""

from typing import NamedTuple

from tests.support.builders import cassandra, cdi, cnpg, forklift, k8up, kubevirt, mtc, velero
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v

MONTH = 30 * 86400


class Case(NamedTuple):
    kind: str
    phase: str
    objects: list
    """The first of `kind` is the owner."""
    variant: str = ""
    failed: bool = False
    """The phase is one of work that has already failed, which is reported at once."""
    only: tuple = ()
    """The profiles in force, if not all. An object of another is then no owner, as on another cluster."""

    @property
    def name(self):
        return f"{self.kind} {self.phase}" + (f", {self.variant}" if self.variant else "")


def volsync_cases():
    def case(phase, owner, *objects, variant=""):
        storage = [k.storage_class(), k.snapshot_class(), *k.bound("data"), *v.operator(k.running(MONTH))]
        return Case(owner["kind"], phase, [*storage, owner, *objects], variant)

    def at_work(owner):
        return [owner, *v.volumes(owner), *v.mover(owner, k.running())]

    earlier = {"lastSyncTime": k.ago(3600), "lastSyncDuration": "2m0s"}
    syncing, daily = v.syncing(**earlier), {"trigger": {"schedule": "0 3 * * *"}}
    for side in (v.source, v.destination):
        yield case("WaitingForSchedule", side(status=v.idle(), spec=daily))
        yield case("WaitingForOperator", side())
        yield case("WaitingForJob", *at_work(side(status=syncing)))
        yield case("WaitingForPVC", side(status=syncing))
    yield case("WaitingForJob", *at_work(v.source(status=v.syncing())), variant="first sync")
    empty = {"latestMoverStatus": {"result": "Successful", "logs": "== Directory is empty skipping backup ==="}}
    saved_nothing = v.source(status=v.idle() | empty, spec=daily)
    yield case("WaitingForSchedule", saved_nothing, variant="having saved nothing")._replace(failed=True)
    yield case("WaitingForCleanup", v.source(status=v.not_syncing("CleaningUp", **earlier)))
    just_synced = v.not_syncing("Error", k.CONFLICT, lastSyncTime=k.ago(0))
    yield case("WaitingForCleanup", v.source(status=just_synced), variant="with an error")
    yield case("Error", v.source(status=syncing | v.error("secret repo is missing a field")))
    notes = {"volsync.backube/use-copy-trigger": "", "volsync.backube/latest-copy-status": "WaitingForTrigger"}
    snapshots = v.source(copy="Snapshot", status=syncing)
    yield case("WaitingForCopyTrigger", snapshots, *k.bound("data", meta={"annotations": notes}))
    yield case("CreatingSnapshot", snapshots, *k.taken(v.COPY, ready=False, owner=snapshots))
    unaddressed = v.destination("rsyncTLS", status=syncing)
    yield case("WaitingForServiceAddress", unaddressed, k.service("db", owner=unaddressed, address="192.0.2.1"))
    yield case("CreatingKeys", v.source("rsync", sshKeys=None, status=syncing))
    listener = v.destination("rsyncTLS", status=syncing | {"rsyncTLS": {"address": "192.0.2.1"}})
    yield case("WaitingForJob", *at_work(listener), variant="listening")
    yield case("Paused", v.source(status=syncing, spec={"paused": True}))
    syncthing = v.source("syncthing", status=v.syncing())
    yield case("WaitingForDeployment", syncthing, *v.daemon(syncthing, k.waiting()))
    yield case("Syncing", syncthing, *v.daemon(syncthing, k.running()))

    restorer = {"apiGroup": "volsync.backube", "kind": "ReplicationDestination", "name": "db"}
    claim = k.claim("restored", dataSourceRef=restorer)

    def populated(phase, *objects, variant=""):
        return Case(claim["kind"], phase, [claim, k.storage_class(), k.snapshot_class(), *objects], variant)

    asked_once = v.not_syncing("WaitingForManual", **earlier)
    image = {"latestImage": {"kind": "VolumeSnapshot", "name": "image"}}
    restored = [v.destination(copy="Snapshot", status=asked_once | image), *k.taken("image")]
    prime = k.claim("vs-prime-$uid(PersistentVolumeClaim/shop/restored)", "Bound", owner=claim)
    yield populated("WaitingForConsumer", k.storage_class(volumeBindingMode="WaitForFirstConsumer"), *restored)
    yield populated("WaitingForImage", v.destination(copy="Snapshot", status=asked_once))
    first_sync = at_work(v.destination(copy="Snapshot", status=v.syncing()))
    yield populated("WaitingForImage", *first_sync, variant="first sync")
    yield populated("Populating", *restored, variant="no claim to fill")
    yield populated("Populating", *restored, prime)


def job_cases():
    def running(job):
        return [job, k.pod(job, k.running())]

    yield Case(
        "Job", "Failed", [k.job(**k.job_end("Failed", "DeadlineExceeded", "Job was active too long"))], failed=True
    )
    yield Case("Job", "Suspended", [k.job(spec={"suspend": True}, active=None)])
    yield Case("Job", "Starting", [k.job(startTime=None, active=None)])
    yield Case("Job", "Running", [k.job(spec={"parallelism": 0}, active=None)], "parallelism 0")
    yield Case("Job", "Running", running(k.job(spec={"completions": 3}, succeeded=1)), "one of three done")
    yield Case("Job", "Running", running(k.job()), "first run")
    times = {"lastScheduleTime": k.ago(120), "lastSuccessfulTime": k.ago(60)}
    cron = k.obj(
        "batch/v1", "CronJob", "nightly", meta={"labels": k.LABELS}, spec={"schedule": "0 3 * * *"}, status=times
    )
    before = k.complete(k.job("before", owner=cron, age=120), 60)
    yield Case("CronJob", "Scheduled", [cron, before])
    yield Case("Job", "Running", [cron, *running(k.job(owner=cron)), before], "of a CronJob")


def cdi_cases():
    def case(phase, *objects, variant="", **options):
        owner = cdi.volume(phase, **options)
        return Case("DataVolume", phase, [owner, *cdi.populated("Bound"), *objects], variant, phase == "Failed")

    importer = cdi.importer(k.running())
    server = importer | {"metadata": importer["metadata"] | {"name": f"cdi-upload-prime-$uid({cdi.TARGET})"}}
    for phase in ("Pending", "WaitForFirstConsumer", "PendingPopulation", "Paused", "Failed"):
        yield case(phase)
    for phase in ("SnapshotForSmartClone", "CloneFromSnapshotSource", "SmartClonePVC", "CSIClone", "Expansion"):
        yield case(f"{phase}InProgress")
    for phase in ("NamespaceTransfer", "PrepClaim", "Rebind"):
        yield case(f"{phase}InProgress")
    selected = k.manifest(cdi.TARGET, metadata={"annotations": {"volume.kubernetes.io/selected-node": "node-1"}})
    yield case("WaitForFirstConsumer", selected, variant="with a consumer")
    yield case("ImportScheduled", importer)
    yield case("UploadReady", server)
    yield case("ImportInProgress", importer, progress="12.50%")
    yield case("CloneInProgress", server, progress="12.50%")
    yield case("ImportInProgress", importer, progress="N/A", variant="size unknown")


def forklift_cases():
    def case(phase, *vms, objects=(), variant="", **status):
        owner = forklift.migration(*vms, **status)
        return Case("Migration", phase, [owner, forklift.plan(), *objects], variant, phase == "Failed")

    vm, converting = forklift.vm, [forklift.conversion(k.running())]
    failed = vm("Completed", error={"phase": "CreateVM", "reasons": ["the name is taken"]})
    yield case("Failed", failed, conditions=[forklift.condition("Failed")], completed=k.ago(0))
    validator = k.job("vddk", namespace="guests", labelled=False)
    validator["metadata"]["labels"] = {"plan": forklift.LABELS["plan"], "vddk": "1"}
    validating = [forklift.plan(forklift.condition("ValidatingVDDK")), validator]
    yield case("ValidatingVDDK", objects=[*validating, k.pod(validator, k.running(), namespace="guests")])
    yield case("Blocked", conditions=[k.condition("PlanNotReady", category="Critical", message="It is not ready.")])
    yield case("Pending")
    disk = cdi.volume("ImportInProgress", labels=forklift.LABELS, progress="5.00%")
    copying = case(
        "CopyDisks", vm("CopyDisks", done=5), objects=[disk, *cdi.populated("Bound"), cdi.importer(k.running())]
    )
    yield copying
    yield copying._replace(variant="without CDI's profile", only=("forklift",))
    yield case("CopyDisksVirtV2V", vm("CopyDisksVirtV2V", done=5), objects=converting)
    yield case("ConvertGuest", vm("ConvertGuest"), objects=converting)
    yield case("WaitForPowerOff", vm("WaitForPowerOff"))
    yield case("CopyingPaused", vm("CopyingPaused"), variant="no cutover")
    yield case("CopyingPaused", vm("CopyingPaused"), spec={"cutover": k.ago(-MONTH)}, variant="cutover next month")
    yield case("CopyingPaused", vm("CopyingPaused", warm={"nextPrecopyAt": k.ago(-3600)}))
    yield case("Started", vm("Started", age=None, conditions=[forklift.condition("Pending")]), started=k.ago(0))


def kubevirt_cases():
    state = {
        "migrationUid": f"$uid({kubevirt.MOVE})",
        "sourceNode": "node-1",
        "targetNode": "node-1",
        "sourcePod": "old",
    }
    pods = [kubevirt.target(k.running()), k.pod(None, k.running(MONTH), "old", namespace="guests")]
    before = ("Pending", "Scheduling", "Scheduled", "WaitingForSync", "PreparingTarget", "TargetReady")
    for phase in (*before, "Synchronizing", "Running", "Failed"):
        objects = [kubevirt.move(phase), kubevirt.instance(**state), *pods]
        yield Case("VirtualMachineInstanceMigration", phase, objects, failed=phase == "Failed")


def velero_cases():
    for kind, done in (("Backup", "itemsBackedUp"), ("Restore", "itemsRestored")):
        key = f"{kind}/velero/nightly"
        for phase in ("New", "Queued", "ReadyToStart"):
            yield Case(kind, phase, [velero.velero(key, phase)])
        for phase in ("FailedValidation", "PartiallyFailed", "Failed"):
            yield Case(kind, phase, [velero.velero(key, phase, completionTimestamp=k.ago(0))], failed=True)
        with_errors = velero.velero(key, "Completed", completionTimestamp=k.ago(0), errors=1)
        yield Case(kind, "Completed", [with_errors], "with errors", failed=True)
        yield Case(kind, "InProgress", [velero.velero(key, "InProgress", progress={done: 5, "totalItems": 9})])
        yield Case(kind, "InProgress", [velero.velero(key, "InProgress")], "no items counted")
        for phase in ("WaitingForPluginOperations", "Finalizing"):
            yield Case(kind, phase, [velero.velero(key, phase, progress={done: 9, "totalItems": 9})])
    for kind in ("DataUpload", "DataDownload", "PodVolumeBackup", "PodVolumeRestore"):
        for phase in ("New", "Accepted", "Prepared", "InProgress", "Canceling", "Failed"):
            objects = [*velero.mover(f"{kind}/velero/up", phase), velero.agent(k.running(MONTH))]
            yield Case(kind, phase, objects, failed=phase == "Failed")
        objects = velero.mover(f"{kind}/velero/up", "Canceling", spec={"cancel": True})
        yield Case(kind, "Canceling", objects, "by a user")
    maintenance = k.job("maintain", namespace="velero", labelled=False)
    maintenance["metadata"]["labels"] = {"velero.io/repo-name": "shop"}
    repository = velero.velero("BackupRepository/velero/shop", "Ready")
    yield Case(
        "BackupRepository",
        "Maintenance",
        [repository, maintenance, k.pod(maintenance, k.running(), namespace="velero")],
    )
    schedule = velero.velero("Schedule/velero/nightly", "Enabled", {"schedule": "0 3 * * *"}, lastBackup=k.ago(120))
    labels = {"labels": {"velero.io/schedule-name": "nightly"}}
    last = velero.velero(
        velero.BACKUP, "Completed", None, labels, startTimestamp=k.ago(120), completionTimestamp=k.ago(60)
    )
    yield Case("Schedule", "Enabled", [schedule, last])


def cnpg_cases():
    def backup(phase, *objects, method="barmanObjectStore", failed=False):
        owner = cnpg.backup(phase, age=0, method=method)
        return Case("Backup", phase, [owner, *cnpg.database(), *objects], f"CloudNativePG {method}", failed)

    def cluster(name, step, *objects, **options):
        return Case("Cluster", name, [cnpg.cluster(step, **options), *objects])

    yield backup("pending")
    yield backup("started", method="volumeSnapshot")
    yield backup("running")
    for phase in ("failed", "walArchivingFailing", "invalid backup definition"):
        yield backup(phase, failed=True)
    yield Case("ScheduledBackup", "Scheduled", [cnpg.schedule(), cnpg.backup("completed"), *cnpg.database()])
    yield cluster("ArchivingWAL", cnpg.HEALTHY, unarchived=0)
    yield cluster("Blocked", "Unable to create required cluster objects")
    yield cluster("WaitingForUser", "Waiting for user action")
    yield cluster("Recovering", "Setting up primary", *cnpg.recovery(k.running()), primary="", spec=cnpg.RECOVERY)
    yield cluster("Pending", "", primary="")
    yield cluster("Starting", "Failing over", cnpg.instance())


def k8up_cases():
    def case(kind, phase, state, *objects, failed=False):
        return Case(kind, phase, [k8up.run(kind, state, age=0), *objects], "K8up", failed)

    for kind in ("Backup", "Restore", "Check", "Prune", "Archive"):
        yield case(kind, "Pending", k8up.PENDING)
    yield case("Backup", "PreBackup", k8up.PRE_BACKUP)
    yield case("Backup", "Running", k8up.started(), *k8up.work("Backup", k.running(), age=0))
    yield case("Backup", "Failed", k8up.ended(0, 1, age=0), failed=True)
    yield case("Backup", "Completed", k8up.ended(message="nothing to backup", age=0), failed=True)
    yield Case("Schedule", "Scheduled", [k8up.schedule(), k8up.run("Backup", k8up.ended(), scheduled=True)], "K8up")


def cassandra_cases():
    def case(phase, task, *objects, variant=""):
        pods = [cassandra.pod(name, age=MONTH) for name in ("a-0", "a-1", "b-0")]
        around = [cassandra.datacenter(), cassandra.operator(), *pods]
        return Case("CassandraTask", phase, [task, *around, *objects], variant, phase == "Failed")

    def begun(command, args=None, **status):
        return cassandra.running(command, args, startTime=k.ago(0), **status)

    one, replacing = {"pod_name": "a-0"}, cassandra.datacenter(nodeReplacements=["a-0"])
    unready = cassandra.pod("a-0", ready=False)
    yield case("Failed", cassandra.finished(message="terminal error: no such keyspace"))
    yield case("ReplacingNode", cassandra.finished("replacenode", one), replacing)
    yield case("ReplacingNode", cassandra.finished("replacenode", one), replacing, unready, variant="streaming")
    yield case("Scheduled", cassandra.queued(scheduledTime=k.ago(-MONTH)))
    yield case("Queued", cassandra.queued())
    yield case("Running", begun("restart"), variant="restart, no rack begun")
    yield case("Running", begun("restart"), cassandra.rack("a", restarted=k.ago(0)), variant="restart")
    yield case("Running", begun("replacenode", one), variant="replacenode")
    yield case("Running", begun("replacenode", one), replacing, unready, variant="streaming")
    yield case("Running", begun("refresh"), variant="refresh, no update begun")
    yield case(
        "Running", begun("refresh"), cassandra.datacenter(cassandraOperatorProgress="Updating"), variant="refresh"
    )
    yield case("Running", begun("cleanup"), cassandra.pod("a-0", age=MONTH, job="WAITING"), variant="cleanup")
    every_pod = {name: {"status": "COMPLETED", "completionTime": k.ago(0)} for name in ("a-0", "a-1", "b-0")}
    yield case("Running", begun("cleanup", podStatuses=every_pod), variant="every pod done")


def migration_cases():
    def case(phase, *objects, step=None, conditions=(), variant="", failed=False, **status):
        owner = mtc.migration(phase if step is None else step, *conditions, **status)
        around = [mtc.cluster(), mtc.plan(), mtc.controller(k.running(MONTH))]
        registry = mtc.pod("registry", mtc.REGISTRY)
        return Case("MigMigration", phase, [owner, *around, registry, *objects], variant, failed)

    def pipeline(line):
        return [{"name": "Backup", "progress": [line]}]

    healthy = [mtc.condition("RegistriesHealthy", "Required")]
    yield case("Postponed", step="", conditions=[mtc.condition("Postponed", age=0)])
    yield case("Blocked", step="", conditions=[mtc.condition("PlanNotReady", message="It is not ready.", age=0)])
    yield case("Pending", step="")
    yield case("Completed", errors=["the plan has changed"], failed=True)
    yield case("AnnotateResources", conditions=healthy)
    yield case("WaitForRegistriesReady")
    hook = mtc.hook_job(active=1, startTime=k.ago(0))
    yield case("PreBackupHooks", *mtc.hook(), hook, k.pod(hook, k.running()))
    stage = mtc.pod("shop/stage", mtc.STAGE)
    for step in ("StagePodsCreated", "WaitForStaleStagePodsTerminated", "EnsureStagePodsTerminated"):
        yield case(step, stage)
    for step in ("StagePodsFailed", "SourceStagePodsFailed"):
        yield case(step, stage, errors=["a stage pod has failed"], failed=True)
    yield case("WaitForResticReady", mtc.pod("restic", {"name": "restic"}))
    for step in ("WaitForVeleroReady", "EnsureCloudSecretPropagated"):
        yield case(step, mtc.pod("velero", {"component": "velero"}))
    counted = pipeline("Backup openshift-migration/b: 5 out of estimated total of 9 objects backed up")
    for step, kind, mark in (
        ("InitialBackupCreated", "Backup", "initial-backup"),
        ("FinalRestoreCreated", "Restore", "final-restore"),
    ):
        work = mtc.velero(kind, mark, phase="InProgress")
        yield case(step, work, conditions=healthy)
        alone = case(step, work, pipeline=counted, conditions=healthy, variant="without Velero's profile")
        yield alone._replace(only=("mtc",))
        yield case(step, work, variant="nothing counted")._replace(only=("mtc",))
    yield case("EnsureInitialBackupReplicated", mtc.velero("Backup", "initial-backup", phase="Completed"))
    yield case("EnsureStageBackupReplicated", mtc.velero("Backup", "stage-backup", phase="Completed"))
    for step in ("WaitForDirectVolumeMigrationToComplete", "WaitForDirectVolumeMigrationToRollbackComplete"):
        yield case(step, *rsync(percent="12%"), conditions=healthy)
    streams = {"newISs": [{"name": "web"}], "successfulISs": [{"name": "db"}]}
    yield case(
        "WaitForDirectImageMigrationToComplete",
        mtc.images(phase="WaitingForDirectImageStreamMigrationsToComplete", **streams),
    )
    yield case("WaitForDirectImageMigrationToComplete", mtc.images(phase="ListImageStreams"), variant="none listed")
    for step in ("EnsureQuiesced", "EnsureSrcQuiesced", "EnsureDestQuiesced", "Verification"):
        yield case(step, mtc.workload_pod("shop/web"), mtc.workload_pod("shop-new/web"))
    yield case("WaitForRefresh")
    canceling = case("DeleteBackups", variant="canceling")
    canceling.objects[0]["spec"]["canceled"] = True
    yield canceling
    yield case("EnsureMigratedDeleted")


def rsync(step="RunRsyncOperations", percent=None, **operation):
    """A DirectVolumeMigration of one claim, and its running pods."""
    figures = {"lastObservedProgressPercent": percent} if percent else {}
    running = [{"pvcRef": {"name": "data", "namespace": "shop"}, **figures}]
    owner = mtc.dvm(step, rsyncOperations=[mtc.operation(**operation)], runningPods=running)
    first_release = step == "WaitForRsyncClientPodsCompleted"
    client = mtc.client(1, of="rsync-client" if first_release else mtc.DVM)
    return [owner, mtc.pod("shop-new/transfer", mtc.TRANSFER), client]


def volume_migration_cases():
    def case(phase, *objects, variant=""):
        parent = mtc.migration("WaitForDirectVolumeMigrationToComplete")
        return Case("DirectVolumeMigration", phase, [mtc.cluster(), mtc.plan(), parent, *objects], variant)

    yield case("Blocked", mtc.dvm("", mtc.condition("InvalidPVCs", message="A claim is invalid.", age=0)))
    yield case("Pending", mtc.dvm(""))
    for step, *awaited in (
        ("CreateDestinationPVCs",),
        ("EnsureRsyncRouteAdmitted", mtc.route()),
        ("WaitForRsyncTransferPodsRunning", mtc.pod("shop-new/transfer", mtc.TRANSFER)),
        ("WaitForStunnelClientPodsRunning", mtc.pod("shop/stunnel", mtc.TRANSFER | {"purpose": "stunnel"})),
        ("WaitForStaleRsyncResourcesTerminated",),
        ("WaitForRsyncResourcesTerminated",),
    ):
        yield case(step, mtc.dvm(step), *awaited)
    for step in ("WaitForRsyncClientPodsCompleted", "RunRsyncOperations"):
        yield case(step, *rsync(step, "12%"))
    yield case("RunRsyncOperations", *rsync(), variant="no figures")
    yield case("RunRsyncOperations", *rsync(percent="0%"), variant="one large file")
    vm = {"pvcRef": {"name": "data", "namespace": "shop"}, "lastObservedProgressPercent": "12%"}
    yield case("RunRsyncOperations", mtc.dvm("RunRsyncOperations", runningLiveMigration=[vm]), variant="live")
    yield case("RunRsyncOperations", *rsync(succeeded=True), variant="all copied")


CASES = [
    *volsync_cases(),
    *job_cases(),
    *cdi_cases(),
    *forklift_cases(),
    *kubevirt_cases(),
    *velero_cases(),
    *cnpg_cases(),
    *k8up_cases(),
    *cassandra_cases(),
    *migration_cases(),
    *volume_migration_cases(),
]
