"""Operations that each wait on a pod which cannot attach its volume."""

import json
import re
import uuid
from collections.abc import Iterator

from benchmarks.load import now, store, warning
from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane

MTC = "migration.openshift.io/v1alpha1"
_POD = {
    "restartPolicy": "Never",
    "containers": [{"name": "mover", "image": "mover", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}],
    "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "seed-data"}}],
}
_LONG_AGO = {"firstTimestamp": "2025-01-01T00:00:00Z"}  # so that no profile's patience is measured
_SIZE = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}


def spread(count: int) -> list[str]:
    return [f"team-{number % 200}" for number in range(count)]


def _object(api_version: str, kind: str, name: str, spec: Json, owner: Json | None = None, **meta: object) -> Json:
    metadata = {"name": name, "namespace": "seed-ns", **meta}
    if owner:
        names = {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata["ownerReferences"] = [
            {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **names}
        ]
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def _seed(plane: ControlPlane, system: str) -> list[Json]:
    """One operation, made by the API server so that it has real defaults and managedFields. Its pod is last."""
    made: list[Json] = []

    def make(manifest: Json, status: Json) -> Json:
        made.append(plane.api.set_status(plane.api.create(manifest), status))
        return made[-1]

    def job(owner: Json | None = None, **meta: object) -> Json:
        manifest = _object("batch/v1", "Job", "seed-job", {"template": {"spec": _POD}}, owner, **meta)
        return make(manifest, {"startTime": now(), "active": 1})

    claim = _SIZE | {"volumeName": "seed-volume", "resources": {"requests": {"storage": "1Gi"}}}
    make(_object("v1", "PersistentVolumeClaim", "seed-data", claim), {"phase": "Bound"})
    volume = _SIZE | {"capacity": {"storage": "1Gi"}, "csi": {"driver": "example.com", "volumeHandle": "seed"}}
    make(
        _object("v1", "PersistentVolume", "seed-volume", volume) | {"metadata": {"name": "seed-volume"}},
        {"phase": "Bound"},
    )
    condition = {"status": "True", "lastTransitionTime": now(), "message": "In progress"}
    parent, labels = None, {}
    if system == "job":
        parent = job(labels={"eventwatch": "true"})
    elif system == "volsync":
        spec: Json = {"sourcePVC": "seed-data", "rclone": {"copyMethod": "Direct"}}
        spec["rclone"] |= dict.fromkeys(["rcloneConfig", "rcloneConfigSection", "rcloneDestPath"], "x")
        status = {
            "lastSyncStartTime": now(),
            "conditions": [condition | {"type": "Synchronizing", "reason": "SyncInProgress"}],
        }
        parent = job(make(_object("volsync.backube/v1alpha1", "ReplicationSource", "seed-source", spec), status))
    else:
        host, phase = {"name": "host", "namespace": "default"}, "WaitForRsyncTransferPodsRunning"
        spec = {"srcMigClusterRef": host, "destMigClusterRef": host}
        spec["persistentVolumeClaims"] = [{"name": "seed-data", "namespace": "seed-ns"}]
        running = condition | {"type": "Running", "category": "Advisory", "reason": phase}
        status = {"phase": phase, "startTimestamp": now(), "conditions": [running]}
        dvm = make(_object(MTC, "DirectVolumeMigration", "seed-dvm", spec), status)
        labels = {"owner": "directvolumemigration", "purpose": "rsync", "directvolumemigration": dvm["metadata"]["uid"]}
    pod = _object("v1", "Pod", "seed-pod", _POD | {"nodeName": "node-1"}, parent, labels=labels)
    waiting = {"name": "mover", "image": "mover", "imageID": "", "ready": False, "restartCount": 0}
    waiting["state"] = {"waiting": {"reason": "ContainerCreating"}}
    make(pod, {"phase": "Pending", "startTime": now(), "containerStatuses": [waiting]})
    for manifest in made:
        plane.api.delete(manifest, force=True)
    return made


class Operations:
    """Copies of one seed, each with names and uids of its own."""

    def __init__(self, plane: ControlPlane, system: str) -> None:
        self._plane = plane
        self._count = 0
        self._namespaces: set[str] = set()
        self.objects: list[list[Json]] = []
        plane.api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-1"}})
        if system == "mtc":
            plane.api.create(_object(MTC, "MigCluster", "host", {"isHostCluster": True}, namespace="default"))
        self._add_namespaces(["seed-ns"])
        self._seed = json.dumps(_seed(plane, system))

    def _add_namespaces(self, names: list[str]) -> None:
        new = set(names) - self._namespaces
        self._namespaces |= new
        store(self._plane, ({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in new))

    def _copy(self, namespace: str) -> list[Json]:
        self._count += 1
        salt = uuid.uuid4()
        text = self._seed.replace("seed-ns", namespace).replace("seed-", f"op{self._count}-")
        copy: list[Json] = json.loads(re.sub(r"\b[0-9a-f-]{36}\b", lambda m: str(uuid.uuid5(salt, m[0])), text))
        return copy

    def add(self, namespaces: list[str], *, stuck: bool = True) -> list[Json]:
        """One operation in each entry. Returns their pods."""
        self._add_namespaces(namespaces)
        copies = [self._copy(namespace) for namespace in namespaces]
        self.objects += copies
        store(self._plane, (obj for copy in copies for obj in (*copy, *[warning(copy[-1]) | _LONG_AGO] * stuck)))
        return [copy[-1] for copy in copies]

    def unrelated_pods(self, namespaces: list[str]) -> Iterator[Json]:
        for namespace in namespaces:
            pod = self._copy(namespace)[-1]
            yield pod | {"metadata": pod["metadata"] | {"ownerReferences": [], "labels": {"app": "web"}}}
