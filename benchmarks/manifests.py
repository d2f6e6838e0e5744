"""Objects for the loads on history and progress, about as large as those that the operators write."""

import uuid
from collections.abc import Iterator

from benchmarks.load import ago
from eventwatch.demo.api import Json

VELERO, FORKLIFT = "velero.io/v1", "forklift.konveyor.io/v1beta1"
DAY = 86400


def manifest(
    api_version: str, kind: str, path: str, spec: Json, status: Json, owner: Json | None = None, **meta: object
) -> Json:
    namespace, _, name = path.rpartition("/")
    fields = {f"f:{part}": {f"f:{key}": {} for key in keys} for part, keys in {"spec": spec, "status": status}.items()}
    write = {"manager": "operator", "operation": "Update", "apiVersion": api_version, "time": ago(0)}
    metadata: Json = {"name": name, "uid": str(uuid.uuid4()), "creationTimestamp": ago(0), **meta}
    metadata["managedFields"] = [write | {"fieldsType": "FieldsV1", "fieldsV1": fields}]
    if namespace:
        metadata["namespace"] = namespace
    if owner:
        names = {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata["ownerReferences"] = [
            {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **names}
        ]
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status}


def namespace(name: str) -> Json:
    return manifest("v1", "Namespace", name, {}, {"phase": "Active"})


def holds(type_: str, **more: str) -> Json:
    return {"type": type_, "status": "True", "lastTransitionTime": ago(0), **more}


def node(name: str) -> Json:
    return manifest("v1", "Node", name, {}, {"conditions": [holds("Ready")]})


def running_pod(path: str, labels: Json, node_name: str = "node-0", claim: str = "") -> Json:
    spec: Json = {"nodeName": node_name, "containers": [{"name": "main", "image": "main"}]}
    if claim:
        spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
    container = {"name": "main", "image": "main", "imageID": "", "ready": True, "restartCount": 0}
    container["state"] = {"running": {"startedAt": ago(0)}}
    status = {"phase": "Running", "startTime": ago(0), "containerStatuses": [container]}
    status["conditions"] = [holds("PodScheduled"), holds("Ready")]
    return manifest("v1", "Pod", path, spec, status, labels=labels)


def bound_claim(path: str) -> tuple[Json, Json]:
    """The claim and its volume."""
    name, common = f"pvc-{uuid.uuid4()}", {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    claim = common | {"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}}
    volume = common | {"capacity": {"storage": "1Gi"}, "csi": {"driver": "example.com", "volumeHandle": name}}
    return (
        manifest("v1", "PersistentVolumeClaim", path, claim, {"phase": "Bound"}),
        manifest("v1", "PersistentVolume", name, volume, {"phase": "Bound"}),
    )


def _times(phase: str) -> Json:
    if phase == "Completed":
        return {"phase": phase, "startTimestamp": ago(DAY), "completionTimestamp": ago(DAY - 600)}
    return {"phase": phase} | ({} if phase == "New" else {"startTimestamp": ago(0)})


def backup(path: str, phase: str) -> Json:
    spec = {"includedNamespaces": ["shop"], "storageLocation": "default", "defaultVolumesToFsBackup": True}
    spec |= {"ttl": "720h0m0s", "csiSnapshotTimeout": "10m0s", "itemOperationTimeout": "4h0m0s"}
    progress = {"itemsBackedUp": 5000 if phase == "Completed" else 0, "totalItems": 5000}
    status = _times(phase) | {"version": 1, "formatVersion": "1.1.0", "expiration": ago(-30 * DAY)}
    labels = {"velero.io/storage-location": "default"}
    return manifest(VELERO, "Backup", path, spec, status | {"progress": progress}, labels=labels)


def volume_backup(parent: Json, number: int, phase: str, node_name: str = "node-0") -> Json:
    meta, pod, claim_uid = parent["metadata"], f"db-{number}", str(uuid.uuid4())
    labels = {"velero.io/backup-name": meta["name"], "velero.io/backup-uid": meta["uid"]}
    labels["velero.io/pvc-uid"] = claim_uid
    spec: Json = {"node": node_name, "volume": "data", "uploaderType": "kopia", "backupStorageLocation": "default"}
    spec["pod"] = {"kind": "Pod", "namespace": "shop", "name": pod, "uid": str(uuid.uuid4())}
    spec["repoIdentifier"] = "s3:s3.example.com/backups/kopia/shop"
    spec["tags"] = {"backup": meta["name"], "backup-uid": meta["uid"], "ns": "shop", "pod": pod, "pvc-uid": claim_uid}
    status = _times(phase)
    if phase != "New":
        status["path"] = f"/host_pods/{spec['pod']['uid']}/volumes/kubernetes.io~csi/pvc-{claim_uid}/mount"
        status["progress"] = {"bytesDone": 10**9 if phase == "Completed" else 0, "totalBytes": 10**9}
    if phase == "Completed":
        status["snapshotID"] = uuid.uuid4().hex
    path = f"{meta['namespace']}/{meta['name']}-{number}"
    annotations = {"velero.io/pvc-name": f"data-{pod}"}
    return manifest(VELERO, "PodVolumeBackup", path, spec, status, parent, labels=labels, annotations=annotations)


def finished_backups(where: str, numbers: range) -> Iterator[Json]:
    """Each with 10 PodVolumeBackups."""
    for number in numbers:
        yield (parent := backup(f"{where}/nightly-{number}", "Completed"))
        yield from (volume_backup(parent, volume, "Completed") for volume in range(10))


def vm_migration(path: str, vms: int, *, failed: bool = False) -> Json:
    """One that succeeded a day ago, or in which the first VM has just failed."""
    age = 0 if failed else DAY
    times = {"started": ago(age + 3600), "completed": ago(age)}
    done = times | {"phase": "Completed", "progress": {"completed": 20480, "total": 20480}}

    def vm(number: int) -> Json:
        disks = [done | {"name": f"[datastore-1] guest-{number}/{uuid.uuid4()}.vmdk"} for _ in range(2)]
        steps = ("Initialize", "DiskAllocation", "ImageConversion", "DiskTransferV2v", "VirtualMachineCreation")
        pipeline = [
            done | {"name": step, "description": f"Run the step {step}."} | ({"tasks": disks} if "Disk" in step else {})
            for step in steps
        ]
        status = times | {"id": f"vm-{number}", "name": f"guest-{number}", "phase": "Completed", "pipeline": pipeline}
        if failed and not number:
            return status | {"error": {"phase": "CreateVM", "reasons": ["the quota is exceeded"]}}
        return status | {"conditions": [holds("Succeeded", category="Advisory", message="The VM has been migrated.")]}

    status = times | {"conditions": [holds("Failed" if failed else "Succeeded", category="Advisory")]}
    status["vms"] = [vm(number) for number in range(vms)]
    return manifest(FORKLIFT, "Migration", path, {"plan": {"name": "wave"}}, status)
