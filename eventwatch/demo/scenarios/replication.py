"""A VolSync source that cannot take its snapshot. It is left stuck, for `explain` and the conditions to describe."""

from eventwatch.demo.crds import SNAPSHOT, VOLSYNC
from eventwatch.demo.manifests import ago, child_of, condition
from eventwatch.demo.scenarios.scenario import Scenario, Staged
from eventwatch.demo.simulator import Simulator

_DEFAULT = {"snapshot.storage.kubernetes.io/is-default-class": "true"}
_REFUSAL = "Failed to set default snapshot class with error 2 default snapshot classes were found"


def _stage(simulator: Simulator) -> Staged:
    cluster = simulator.cluster
    namespace = cluster.namespace("shop")
    simulator.provision(simulator.claim(namespace, "orders-data", simulator.disk_class), "vol-e3416559")
    # The driver is the demo's own, so these defaults affect no real volume.
    for name, policy in (("snap-delete", "Delete"), ("snap-retain", "Retain")):
        metadata = {"name": cluster.name(name), "annotations": _DEFAULT}
        cluster.create(SNAPSHOT, "VolumeSnapshotClass", metadata, driver=simulator.driver, deletionPolicy=policy)
    syncing = condition("Synchronizing", True, 300, reason="SyncInProgress", message="Synchronization in-progress")
    source = cluster.create(
        VOLSYNC,
        "ReplicationSource",
        {"namespace": namespace, "name": "orders"},
        spec={
            "sourcePVC": "orders-data",
            "trigger": {"schedule": "0 3 * * *"},
            "restic": {"repository": "orders-repo", "copyMethod": "Snapshot"},
        },
        status={"lastSyncStartTime": ago(300), "conditions": [syncing]},
    )
    labels = {"app.kubernetes.io/created-by": "volsync", "volsync.backube/cleanup": source["metadata"]["uid"]}
    cluster.create(
        SNAPSHOT,
        "VolumeSnapshot",
        child_of(source, "volsync-orders-src", labels),
        spec={"source": {"persistentVolumeClaimName": "orders-data"}},
        status={"error": {"time": ago(299), "message": _REFUSAL}},
    )
    return Staged([source])


SCENARIO = Scenario(
    title="A VolSync backup never finishes",
    description='All that its status says is "Synchronization in-progress".',
    stage=_stage,
    expected=({"evidenceType": "status"}, {"evidenceType": "check"}),
    custom_kinds=("ReplicationSource", "VolumeSnapshot", "VolumeSnapshotClass", "VolumeSnapshotContent"),
    operator_images=("volsync",),
    conditions=("eventwatch/Progressing", "eventwatch/Misconfigured"),
)
