"""Compact builders of the objects that the kind modules know, in the scene format, all in namespace `shop`.

Ages are in seconds. A builder gives the whole object; staged again under the same name, it is merged into the first.
"""

from tests.support import acts
from tests.support.world import World

DRIVER = "block.csi.example.com"
SNAPSHOTS = "snapshot.storage.k8s.io/v1"
HOURS = 5 * 3600
UNBOUND = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims."
CONFLICT = "Operation cannot be fulfilled: the object has been modified; please apply your changes"


def ago(seconds):
    return f"$ago({seconds})"


def obj(api_version, kind, name, *, owner=None, meta=None, namespace="shop", **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | (meta or {})
    if owner:
        metadata["owner"] = acts.key_of(owner)
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def condition(type_, status, age=0, **fields):
    return {"type": type_, "status": str(status), "lastTransitionTime": ago(age), **fields}


def event(about, reason, message="it went wrong", *, first=0, last=0, **more):
    return {"object": acts.key_of(about), "reason": reason, "message": message, "first": first, "last": last, **more}


def deleting(manifest, age, finalizer):
    return acts.merge_patch(manifest, {"metadata": {"deletionTimestamp": ago(age), "finalizers": [finalizer]}})


def storage_class(name="block", provisioner=DRIVER, *, default=False, **fields):
    meta = {"annotations": {"storageclass.kubernetes.io/is-default-class": str(default).lower()}}
    return obj("storage.k8s.io/v1", "StorageClass", name, namespace="", meta=meta, provisioner=provisioner, **fields)


def snapshot_class(name="block-snap", driver=DRIVER, *, default=True):
    meta = {"annotations": {"snapshot.storage.kubernetes.io/is-default-class": str(default).lower()}}
    return obj(SNAPSHOTS, "VolumeSnapshotClass", name, namespace="", meta=meta, driver=driver)


def claim(name, phase="Pending", *, size="5Gi", owner=None, meta=None, **spec):
    usual = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "block",
        "resources": {"requests": {"storage": size}},
    }
    return obj("v1", "PersistentVolumeClaim", name, owner=owner, meta=meta, spec=usual | spec, status={"phase": phase})


def bound(name, driver=DRIVER, **options):
    """A claim and its volume, which without a driver is not CSI."""
    spec = {"csi": {"driver": driver} if driver else None}
    volume = obj("v1", "PersistentVolume", f"pv-{name}", namespace="", spec=spec, status={"phase": "Bound"})
    return [claim(name, "Bound", volumeName=f"pv-{name}", **options), volume]


def snapshot(name, of="data", *, class_name="block-snap", owner=None, meta=None, **status):
    spec = {"source": {"persistentVolumeClaimName": of}, "volumeSnapshotClassName": class_name}
    return obj(SNAPSHOTS, "VolumeSnapshot", name, owner=owner, meta=meta, spec=spec, status=status or None)


def content(name, *, meta=None, **status):
    fields = {"spec": {"driver": DRIVER}, "status": status or None}
    return obj(SNAPSHOTS, "VolumeSnapshotContent", f"content-{name}", namespace="", meta=meta, **fields)


def taken(name, of="data", *, ready=True, error=None, age=0, **options):
    """A snapshot and its Content. The Content's error is copied to the snapshot."""
    status = {"readyToUse": ready, "error": error and {"message": error, "time": ago(age)}}
    return [
        snapshot(name, of, boundVolumeSnapshotContentName=f"content-{name}", restoreSize="5Gi", **status, **options),
        content(name, snapshotHandle=None if error else "snap-1", **status),
    ]


def job(name="copy", *, owner=None, age=0, spec=None, **status):
    """Without an owner it is labelled, and so an owner itself."""
    meta = {} if owner else {"labels": {"eventwatch": "true"}}
    status = {"startTime": ago(age), "active": 1} | status
    return obj("batch/v1", "Job", name, owner=owner, meta=meta, spec=spec or {}, status=status)


def complete(manifest, age=0):
    status = {"active": 0, "succeeded": 1, "completionTime": ago(age), "conditions": [condition("Complete", True, age)]}
    return acts.merge_patch(manifest, {"status": status})


def pod(owner, state, name="copy-x7k2p", *, claims=(), meta=None, **spec):
    """`state` is one of those below."""
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
    scheduled = not any(c["type"] == "PodScheduled" and c["status"] == "False" for c in state["conditions"])
    usual = {"restartPolicy": "Never", "volumes": volumes} | ({"nodeName": "node-1"} if scheduled else {})
    return obj("v1", "Pod", name, owner=owner, meta=meta, spec=usual | spec, status=state)


def unscheduled(message=UNBOUND, age=0, reason="Unschedulable"):
    return {"phase": "Pending", "conditions": [condition("PodScheduled", False, age, reason=reason, message=message)]}


def _scheduled(phase, age, ready, **container):
    conditions = [condition("PodScheduled", True, age), condition("Ready", ready, age)]
    return {"phase": phase, "conditions": conditions, "containerStatuses": [{"name": "c", "ready": ready} | container]}


def waiting(reason="ContainerCreating", message="", age=0):
    return _scheduled("Pending", age, False, state={"waiting": {"reason": reason, "message": message}})


def running(age=0, *, ready=True, **container):
    return _scheduled("Running", age, ready, state={"running": {"startedAt": ago(age)}}, **container)


def exited(code, reason="Error", age=0):
    run = {"exitCode": code, "reason": reason, "startedAt": ago(age), "finishedAt": ago(age)}
    return _scheduled("Failed" if code else "Succeeded", age, False, state={"terminated": run})


def service(name, *, owner=None, address=None):
    status = {"loadBalancer": {"ingress": [{"ip": address}] if address else []}}
    return obj("v1", "Service", name, owner=owner, spec={"type": "LoadBalancer"}, status=status)


def workload(kind, name, *, owner=None, **status):
    return obj("apps/v1", kind, name, owner=owner, spec={"replicas": 1}, status=status)


class Cluster(World):
    """A World that takes objects as arguments, be they in lists."""

    def put(self, *objects, events=(), delete=(), lags=None, wait=0):
        """The lines that this brings, within `wait` seconds."""
        flat = [one for entry in objects for one in (entry if isinstance(entry, list) else [entry])]
        act = {"objects": flat, "events": events, "delete": [acts.key_of(gone) for gone in delete]}
        return self.act(act, lags) + self.wait(wait)


def reasons(lines, state="open"):
    return sorted(line["eventReason"] for line in lines if line.get("findingState") == state)


def only(lines, reason=None, state="open"):
    """The one line in that state: of all, or of that reason."""
    (line,) = (li for li in lines if li.get("findingState") == state and reason in (None, li["eventReason"]))
    return line
