"""Any object, and Kubernetes' own kinds, in namespace `shop` unless another is given.

Ages are in seconds. A builder gives the whole object; staged again under the same name, it is merged into the first.
Where a builder refers to another object, it takes that object or its key.
"""

from tests.support import acts

DRIVER = "block.csi.example.com"
SNAPSHOTS = "snapshot.storage.k8s.io/v1"
HOURS = 5 * 3600
LABELS = {"eventwatch": "true"}
TEMPLATE = {"restartPolicy": "Never", "containers": [{"name": "c", "image": "mover"}]}
UNBOUND = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims."
CONFLICT = "Operation cannot be fulfilled: the object has been modified; please apply your changes"


def ago(seconds):
    return f"$ago({seconds})"


def obj(api_version, kind, name, *, owner=None, meta=None, namespace="shop", **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | (meta or {})
    if owner:
        metadata["owner"] = _key(owner)
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def manifest(key, api_version="v1", metadata=None, **fields):
    """`obj` for a key."""
    kind, *scope, name = key.split("/")
    return obj(api_version, kind, name, namespace="".join(scope), meta=metadata, **fields)


def _key(target):
    return target if isinstance(target, str) else acts.key_of(target)


def condition(type_, status=True, age=0, **fields):
    return {"type": type_, "status": str(status), "lastTransitionTime": ago(age), **fields}


def event(about, reason, message="it went wrong", *, first=0, last=0, **more):
    """An Event of this moment."""
    return warning(about, reason, message, first=first, last=last, **more)


def warning(about, reason="FailedMount", message="MountVolume.SetUp failed", **more):
    """An Event with the scene format's own times: first seen two minutes ago."""
    return {"object": _key(about), "reason": reason, "message": message, **more}


def deleting(target, age=300, finalizer="example.com/hold"):
    return acts.merge_patch(target, {"metadata": {"deletionTimestamp": ago(age), "finalizers": [finalizer]}})


def namespace(name="shop", **meta):
    return obj("v1", "Namespace", name, namespace="", meta=meta)


def storage_class(name="block", provisioner=DRIVER, *, default=False, **fields):
    meta = {"annotations": {"storageclass.kubernetes.io/is-default-class": str(default).lower()}}
    return obj("storage.k8s.io/v1", "StorageClass", name, namespace="", meta=meta, provisioner=provisioner, **fields)


def snapshot_class(name="block-snap", driver=DRIVER, *, default=True):
    meta = {"annotations": {"snapshot.storage.kubernetes.io/is-default-class": str(default).lower()}}
    return obj(SNAPSHOTS, "VolumeSnapshotClass", name, namespace="", meta=meta, driver=driver)


def claim(name="data", phase="Pending", *, size="5Gi", owner=None, meta=None, **spec):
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


def job(name="copy", *, owner=None, labelled=True, namespace="shop", age=0, spec=None, **status):
    """Without an owner it is labelled, and so an owner itself."""
    meta = {"labels": LABELS} if labelled and not owner else {}
    spec = {"template": {"spec": TEMPLATE}} | (spec or {})
    status = {"startTime": ago(age), "active": 1} | status
    return obj("batch/v1", "Job", name, owner=owner, namespace=namespace, meta=meta, spec=spec, status=status)


def job_end(outcome, reason, message="", age=0):
    """The status of a Job that is "Complete" or "Failed", with the earlier condition that the API server asks for."""
    earlier = {"Complete": "SuccessCriteriaMet", "Failed": "FailureTarget"}[outcome]
    conditions = [condition(type_, True, age, reason=reason, message=message) for type_ in (earlier, outcome)]
    return {"active": 0, "conditions": conditions} | ({"completionTime": ago(age)} if outcome == "Complete" else {})


def complete(target, age=0):
    return acts.merge_patch(target, {"status": job_end("Complete", "CompletionsReached", age=age) | {"succeeded": 1}})


def pod(owner, state, name="copy-x7k2p", *, claims=(), namespace="shop", meta=None, **spec):
    """`state` is its status, such as one of those below. With None it has the API server's: Pending."""
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
    conditions = (state or {}).get("conditions", ())
    scheduled = not any(c["type"] == "PodScheduled" and c["status"] == "False" for c in conditions)
    usual = TEMPLATE | {"volumes": volumes} | ({"nodeName": "node-1"} if scheduled else {})
    status = {"status": state} if state else {}
    return obj("v1", "Pod", name, owner=owner, namespace=namespace, meta=meta, spec=usual | spec, **status)


def unscheduled(message=UNBOUND, age=0, reason="Unschedulable"):
    return {"phase": "Pending", "conditions": [condition("PodScheduled", False, age, reason=reason, message=message)]}


def _scheduled(phase, age, ready, **container):
    conditions = [condition("PodScheduled", True, age), condition("Ready", ready, age)]
    return {
        "phase": phase,
        "conditions": conditions,
        "containerStatuses": [{"name": "c", "ready": ready} | container],
    }


def waiting(reason="ContainerCreating", message="", age=0):
    return _scheduled("Pending", age, False, state={"waiting": {"reason": reason, "message": message}})


def running(age=0, *, ready=True, **container):
    return _scheduled("Running", age, ready, state={"running": {"startedAt": ago(age)}}, **container)


def exited(code, reason="Error", age=0, **more):
    run = {"exitCode": code, "reason": reason, "startedAt": ago(age), "finishedAt": ago(age), **more}
    return _scheduled("Failed" if code else "Succeeded", age, False, state={"terminated": run})


def service(name, *, owner=None, address=None):
    status = {"loadBalancer": {"ingress": [{"ip": address}] if address else []}}
    return obj("v1", "Service", name, owner=owner, spec={"type": "LoadBalancer"}, status=status)


def workload(kind, name, *, owner=None, **status):
    return obj("apps/v1", kind, name, owner=owner, spec={"replicas": 1}, status=status)
