"""An MTC migration whose rsync pod cannot attach its disk. The Warning is the real attach/detach controller's."""

from eventwatch.demo.api import Json
from eventwatch.demo.cluster import DemoCluster
from eventwatch.demo.crds import MTC
from eventwatch.demo.manifests import ago, child_of, condition, reference
from eventwatch.demo.scenarios.scenario import Repair, Scenario, Staged
from eventwatch.demo.simulator import Simulator

_DISK = "vol-0f462fe4"


def _stage(simulator: Simulator) -> Staged:
    cluster = simulator.cluster
    home, source, destination = (cluster.namespace(name) for name in ("migration", "mssql-old", "mssql"))
    simulator.provision(simulator.claim(source, "data", simulator.disk_class), "vol-007401e4")
    claim = simulator.claim(destination, "data", simulator.disk_class)
    volume = simulator.provision(claim, _DISK)
    transfer = _stage_operator_objects(simulator, home, source, destination)
    labels = {
        "app": "directvolumemigration-rsync-transfer",
        "owner": "directvolumemigration",
        "purpose": "rsync",
        "directvolumemigration": transfer["metadata"]["uid"],
        "app.kubernetes.io/part-of": "openshift-migration",
    }
    metadata = {"namespace": destination, "name": "rsync-server", "labels": labels}
    pod = cluster.create("v1", "Pod", metadata, spec=simulator.pod_spec(["rsync", "stunnel"], claim))
    _refuse_once(cluster, simulator.attachment(volume), pod)

    def repair() -> None:
        simulator.attach(volume)
        simulator.start(pod)

    return Staged([transfer], Repair("The disk is restored: it attaches, and the rsync pod starts.", repair))


def _refuse_once(cluster: DemoCluster, attachment: Json, pod: Json) -> None:
    refusal = {"time": ago(0), "message": f"InvalidVolume.NotFound: The volume '{_DISK}' does not exist"}
    cluster.api.set_status(attachment, {"attached": False, "attachError": refusal})
    selector = f"involvedObject.uid={pod['metadata']['uid']},reason=FailedAttachVolume"
    cluster.wait(
        "the controller manager to post FailedAttachVolume",
        lambda: cluster.api.items("v1", "Event", pod["metadata"]["namespace"], fieldSelector=selector),
    )
    # Without the error, the controller's next attempt waits for an answer, so no late Warning follows the repair.
    cluster.api.set_status(attachment, {"attachError": None})


def _stage_operator_objects(simulator: Simulator, home: str, source: str, destination: str) -> Json:
    create = simulator.cluster.create
    ready = {"conditions": [condition("Ready", True, 3600, category="Required")]}
    host = create(MTC, "MigCluster", {"namespace": home, "name": "host"}, spec={"isHostCluster": True}, status=ready)
    clusters = {"srcMigClusterRef": reference(host), "destMigClusterRef": reference(host)}
    plan = create(
        MTC,
        "MigPlan",
        {"namespace": home, "name": "mssql"},
        spec=clusters | {"namespaces": [f"{source}:{destination}"]},
        status=ready,
    )
    migration = create(
        MTC,
        "MigMigration",
        child_of(plan, "move-mssql"),
        spec={"migPlanRef": reference(plan), "stage": True},
        status=_running("WaitForDirectVolumeMigrationToComplete", "Step: 32/37", "Stage"),
    )
    uid = migration["metadata"]["uid"]
    claim = {
        "namespace": source,
        "name": "data",
        "targetNamespace": destination,
        "targetStorageClass": simulator.disk_class,
        "targetAccessModes": ["ReadWriteOnce"],
    }
    return create(
        MTC,
        "DirectVolumeMigration",
        child_of(migration, "move-mssql-k4v9q", {"migmigration": uid, "migration-direct-volume": uid}),
        spec=clusters | {"persistentVolumeClaims": [claim]},
        status=_running("WaitForRsyncTransferPodsRunning", "Step: 16/22", "VolumeMigration")
        | {"phaseDescription": "Waiting for the Rsync daemon pod to run", "observedDigest": "5d1c07e9"},
    )


def _running(phase: str, step: str, itinerary: str) -> Json:
    running = condition("Running", True, 240, category="Advisory", reason=phase, message=step)
    return {"phase": phase, "itinerary": itinerary, "startTimestamp": ago(300), "conditions": [running]}


SCENARIO = Scenario(
    title="An MTC migration hangs",
    description='All that its status says is "Step: 16/22".',
    stage=_stage,
    expected=({"eventReason": "FailedAttachVolume"},),
    custom_kinds=("MigCluster", "MigPlan", "MigMigration", "DirectVolumeMigration"),
    operator_images=("mig-controller", "migration-controller"),
)
