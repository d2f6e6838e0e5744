"""Velero's objects, its node agent and the snapshots that it takes."""

from tests.support.builders.kubernetes import manifest

BACKUP, UPLOAD, POD = "Backup/velero/nightly", "DataUpload/velero/up", "Pod/velero/up"
VERSIONS = {"DataUpload": "velero.io/v2alpha1", "DataDownload": "velero.io/v2alpha1"}


def velero(key, phase, spec=None, metadata=None, **status):
    version = VERSIONS.get(key.split("/")[0], "velero.io/v1")
    return manifest(key, version, metadata, spec=spec or {}, status={"phase": phase} | status)


def agent(status, node="node-1"):
    return manifest(
        "Pod/velero/agent", metadata={"labels": {"name": "node-agent"}}, spec={"nodeName": node}, status=status
    )


def broken_snapshot(label):
    metadata = {"labels": {"velero.io/backup-name": label}}
    status = {"readyToUse": False, "error": {"message": "too many snapshots"}}
    return manifest("VolumeSnapshot/shop/snap", "snapshot.storage.k8s.io/v1", metadata, status=status)
