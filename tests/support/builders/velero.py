"""Velero's objects, its node agent and the snapshots that it takes."""

from tests.support.builders.kubernetes import manifest, running

BACKUP, UPLOAD, POD = "Backup/velero/nightly", "DataUpload/velero/up", "Pod/velero/up"
MOVERS = ["DataUpload", "DataDownload", "PodVolumeBackup", "PodVolumeRestore"]
VERSIONS = {"DataUpload": "velero.io/v2alpha1", "DataDownload": "velero.io/v2alpha1"}


def velero(key, phase, spec=None, metadata=None, **status):
    version = VERSIONS.get(key.split("/")[0], "velero.io/v1")
    return manifest(key, version, metadata, spec=spec or {}, status={"phase": phase} | status)


def agent(status, node="node-1", name="node-agent"):
    return manifest(
        f"Pod/velero/agent-{node}", metadata={"labels": {"name": name}}, spec={"nodeName": node}, status=status
    )


def mover(key, phase, node="node-1", done=5, metadata=None, spec=None, **status):
    """A data mover that is on a node, and its running pod."""
    pod = manifest(f"Pod/velero/{key.split('/')[-1]}", spec={"nodeName": node}, status=running(90_000))
    progress = {"progress": {"bytesDone": done, "totalBytes": 100}} if phase == "InProgress" else {}
    spec = (spec or {}) | ({"node": node} if key.startswith("PodVolumeBackup") else {})
    return [velero(key, phase, spec, metadata, node=node, **progress, **status), pod]


def items(done, total=100):
    return {"itemsBackedUp": done, "totalItems": total}


def broken_snapshot(label):
    metadata = {"labels": {"velero.io/backup-name": label}}
    status = {"readyToUse": False, "error": {"message": "too many snapshots"}}
    return manifest("VolumeSnapshot/shop/snap", "snapshot.storage.k8s.io/v1", metadata, status=status)
