"""A Velero Schedule whose last Backup copied one claim and failed for another, for `coverage` to show."""

from eventwatch.demo.api import Json
from eventwatch.demo.manifests import ago, child_of
from eventwatch.demo.simulator import Simulator

_VELERO = "velero.io/v1"
_UPLOADS: dict[str, Json] = {
    "crm": {"phase": "Completed"},
    "wiki": {"phase": "Failed", "message": "data path backup failed: no space left on device"},
}


def stage_backups(simulator: Simulator) -> None:
    cluster = simulator.cluster
    cluster.define(("Schedule", "Backup", "DataUpload"))
    velero, namespaces = cluster.namespace("velero"), [cluster.namespace(name) for name in _UPLOADS]
    for namespace in namespaces:
        simulator.claim(namespace, "data", simulator.disk_class)
    template = {"includedNamespaces": namespaces, "snapshotMoveData": True}
    # A run that ended before a claim was made would not count for it.
    now = ago(0)
    times = {"startTimestamp": now, "completionTimestamp": now}
    cluster.create(
        _VELERO,
        "Schedule",
        {"namespace": velero, "name": "nightly"},
        spec={"schedule": "0 3 * * *", "template": template},
        status={"phase": "Enabled", "lastBackup": now},
    )
    metadata = {"namespace": velero, "name": "nightly-1", "labels": {"velero.io/schedule-name": "nightly"}}
    status = times | {"phase": "PartiallyFailed", "errors": 1}
    backup = cluster.create(_VELERO, "Backup", metadata, spec=template, status=status)
    for namespace, end in zip(namespaces, _UPLOADS.values(), strict=True):
        spec = {"sourceNamespace": namespace, "sourcePVC": "data", "snapshotType": "CSI"}
        upload = child_of(backup, f"nightly-1-{namespace}", {})
        cluster.create("velero.io/v2alpha1", "DataUpload", upload, spec=spec, status=times | end)
