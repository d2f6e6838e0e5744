"""Manifests for `stage.put`, in namespace shop."""

from eventwatch.demo.api import Json


def job(name: str, *, labelled: bool = True, **status: object) -> Json:
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": "shop", "labels": {"eventwatch": "true"} if labelled else {}},
        "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "mover"}]}}},
        "status": {"startTime": "$ago(30)", "active": 1} | status,
    }


def failed_job(name: str, seconds_ago: int) -> Json:
    ended = {"status": "True", "reason": "DeadlineExceeded", "message": "Job was active longer than specified deadline"}
    ended["lastTransitionTime"] = f"$ago({seconds_ago})"
    conditions = [ended | {"type": "FailureTarget"}, ended | {"type": "Failed"}]
    return job(name, startTime=f"$ago({seconds_ago + 60})", active=0, conditions=conditions)


def pod(name: str, of: str, *, ready: bool = True) -> Json:
    running = {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "$ago(20)"}],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "shop", "owner": f"Job/shop/{of}"},
        "spec": {"nodeName": "node-1", "restartPolicy": "Never", "containers": [{"name": "c", "image": "mover"}]},
        "status": running if ready else {"phase": "Pending"},
    }


def idle_source(name: str, copy_method: str = "Direct") -> Json:
    waiting = {"type": "Synchronizing", "status": "False", "reason": "WaitingForSchedule", "message": "Waiting"}
    return {
        "apiVersion": "volsync.backube/v1alpha1",
        "kind": "ReplicationSource",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"sourcePVC": "data", "restic": {"repository": "keys", "copyMethod": copy_method}},
        "status": {"nextSyncTime": "$ago(-3600)", "conditions": [waiting | {"lastTransitionTime": "$ago(3600)"}]},
    }


def claim(name: str = "data") -> Json:
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }
