"""A VolSync source that cannot take its snapshot. It is left stuck, for `explain` and the conditions to describe."""

from eventwatch.demo.crds import SNAPSHOT, VOLSYNC
from eventwatch.demo.stories.props import Props, ago, child_of, condition
from eventwatch.demo.stories.story import Staged, Story

_DEFAULT = {"snapshot.storage.kubernetes.io/is-default-class": "true"}
_REFUSAL = "Failed to set default snapshot class with error 2 default snapshot classes were found"


def _stage(props: Props) -> Staged:
    site = props.site
    namespace = site.namespace("shop")
    props.provision(props.claim(namespace, "orders-data", props.disk_class), "vol-e3416559")
    # The driver is the demo's own, so these defaults affect no real volume.
    for name, policy in (("snap-delete", "Delete"), ("snap-retain", "Retain")):
        metadata = {"name": site.name(name), "annotations": _DEFAULT}
        site.create(SNAPSHOT, "VolumeSnapshotClass", metadata, driver=props.driver, deletionPolicy=policy)
    syncing = condition("Synchronizing", True, 300, reason="SyncInProgress", message="Synchronization in-progress")
    source = site.create(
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
    site.create(
        SNAPSHOT,
        "VolumeSnapshot",
        child_of(source, "volsync-orders-src", labels),
        spec={"source": {"persistentVolumeClaimName": "orders-data"}},
        status={"error": {"time": ago(299), "message": _REFUSAL}},
    )
    return Staged(source)


STORY = Story(
    title="A VolSync backup never finishes",
    told='All that its status says is "Synchronization in-progress".',
    stage=_stage,
    expected=({"evidenceType": "status"}, {"evidenceType": "check"}),
    custom_kinds=("ReplicationSource", "VolumeSnapshot", "VolumeSnapshotClass", "VolumeSnapshotContent"),
    operator_images=("volsync",),
    conditions=("eventwatch/Progressing", "eventwatch/Misconfigured"),
)
