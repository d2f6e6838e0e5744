"""An MTC migration whose rsync pod cannot attach its disk. The Warning is the real attach/detach controller's."""

from eventwatch.demo.api import Json
from eventwatch.demo.crds import MTC
from eventwatch.demo.site import Site
from eventwatch.demo.stories.props import Props, ago, child_of, condition, reference
from eventwatch.demo.stories.story import Repair, Staged, Story

_DISK = "vol-0f462fe4"


def _stage(props: Props) -> Staged:
    site = props.site
    home, source, destination = (site.namespace(name) for name in ("migration", "mssql-old", "mssql"))
    props.provision(props.claim(source, "data", props.disk_class), "vol-007401e4")
    claim = props.claim(destination, "data", props.disk_class)
    volume = props.provision(claim, _DISK)
    transfer = _stage_operator_objects(props, home, source, destination)
    labels = {
        "app": "directvolumemigration-rsync-transfer",
        "owner": "directvolumemigration",
        "purpose": "rsync",
        "directvolumemigration": transfer["metadata"]["uid"],
        "app.kubernetes.io/part-of": "openshift-migration",
    }
    metadata = {"namespace": destination, "name": "rsync-server", "labels": labels}
    pod = site.create("v1", "Pod", metadata, spec=props.pod_spec(["rsync", "stunnel"], claim))
    _refuse_once(site, props.attachment(volume), pod)

    def repair() -> None:
        props.attach(volume)
        props.start(pod)

    return Staged(transfer, Repair("The disk is restored: it attaches, and the rsync pod starts.", repair))


def _refuse_once(site: Site, attachment: Json, pod: Json) -> None:
    refusal = {"time": ago(0), "message": f"InvalidVolume.NotFound: The volume '{_DISK}' does not exist"}
    site.api.set_status(attachment, {"attached": False, "attachError": refusal})
    selector = f"involvedObject.uid={pod['metadata']['uid']},reason=FailedAttachVolume"
    site.wait(
        "the controller manager to post FailedAttachVolume",
        lambda: site.api.items("v1", "Event", pod["metadata"]["namespace"], fieldSelector=selector),
    )
    # With the error gone, the controller's next attempt waits for an answer, and no failure can trail the repair.
    site.api.set_status(attachment, {"attachError": None})


def _stage_operator_objects(props: Props, home: str, source: str, destination: str) -> Json:
    create = props.site.create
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
        "targetStorageClass": props.disk_class,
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


STORY = Story(
    title="An MTC migration hangs",
    told='All that its status says is "Step: 16/22".',
    stage=_stage,
    expected=({"eventReason": "FailedAttachVolume"},),
    custom_kinds=("MigCluster", "MigPlan", "MigMigration", "DirectVolumeMigration"),
    operator_images=("mig-controller", "migration-controller"),
)
