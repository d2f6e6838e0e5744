"""VolSync's objects as it leaves them, for an owner named `db` whose source claim is `data`."""

from tests.support import acts
from tests.support.builders import kubernetes as k
from tests.support.builders.kubernetes import ago, condition, obj
from tests.support.cluster import Cluster

API = "volsync.backube/v1alpha1"
COPY = "volsync-db-src"
RCLONE = {"rcloneConfig": "conf", "rcloneConfigSection": "s3", "rcloneDestPath": "bucket"}
_NEEDS = {
    "restic": {"repository": "repo"},
    "kopia": {"repository": "repo"},
    "borg": {},  # Stands for a fork's mover that eventwatch has never heard of.
    "rclone": RCLONE,
    "rsync": {"sshKeys": "keys"},
    "rsyncTLS": {"keySecret": "psk"},
    "syncthing": {},
}


def syncing(age=0, **more):
    said = condition("Synchronizing", True, age, reason="SyncInProgress", message="Synchronization in-progress")
    return {"lastSyncStartTime": ago(age), "conditions": [said], **more}


def not_syncing(reason, message="", age=0, **more):
    return {"conditions": [condition("Synchronizing", False, age, reason=reason, message=message)], **more}


def idle(age=0, due_in=86400, reason="WaitingForSchedule"):
    times = {"lastSyncStartTime": None, "lastSyncTime": ago(age), "nextSyncTime": ago(-due_in)}
    return not_syncing(reason, "", age, latestMoverStatus={"result": "Successful"}, **times)


def failing(log, age=900):
    return syncing(age, latestMoverStatus={"result": "Failed", "logs": log})


def error(message, age=0):
    """In mid-sync, whose start stays as it is."""
    return not_syncing("Error", message, age)


def source(mover="restic", copy="Direct", *, status=None, spec=None, meta=None, **config):
    """An option of None is left out."""
    address = {"address": "standby.example.com"} if mover.startswith("rsync") else {}
    config = _NEEDS[mover] | address | ({} if mover == "syncthing" else {"copyMethod": copy}) | config
    spec = {"sourcePVC": "data", mover: config} | (spec or {})
    return obj(API, "ReplicationSource", "db", meta=meta, spec=spec, status=status)


def destination(mover="restic", copy="Direct", *, status=None, spec=None, **config):
    volume = {"capacity": "5Gi", "accessModes": ["ReadWriteOnce"], "storageClassName": "block"}
    spec = {mover: _NEEDS[mover] | volume | {"copyMethod": copy} | config} | (spec or {})
    return obj(API, "ReplicationDestination", "db", spec=spec, status=status)


def with_spec(spec, name="db", kind="ReplicationSource", **fields):
    """An owner with exactly this spec."""
    return obj(API, kind, name, spec=spec, **fields)


def idle_source(name):
    """One that has never synced, and is due in an hour."""
    status = not_syncing("WaitingForSchedule", "Waiting", 3600, nextSyncTime=ago(-3600))
    return source(status=status, meta={"name": name})


def now(owner, status):
    """The same owner, with that merged into its status."""
    return obj(API, owner["kind"], "db", status=status)


def data_name(owner):
    if owner["kind"] == "ReplicationSource":
        return COPY if any(c.get("copyMethod") in ("Snapshot", "Clone") for c in _configs(owner)) else "data"
    return "volsync-db-dst" if {"rsync", "rsyncTLS"} & set(owner["spec"]) else "volsync-db-dest"


def _configs(owner):
    return [config for config in owner["spec"].values() if isinstance(config, dict)]


def cache(owner, **options):
    side = "src" if owner["kind"] == "ReplicationSource" else "dst"
    return k.bound(f"volsync-{side}-db-cache", owner=owner, **options) if "restic" in owner["spec"] else []


def volumes(owner):
    """The claims that VolSync makes for a Job, all bound."""
    name = data_name(owner)
    return cache(owner) + (k.bound(name, owner=owner) if name != "data" else [])


def mover(owner, state, suffix="x7k2p", **status):
    """The Job and one pod of it."""
    job = k.job("volsync-db", owner=owner, **status)
    return [job, k.pod(job, state, f"volsync-db-{suffix}", claims=[data_name(owner)])]


def daemon(owner, state, age=0):
    """Syncthing's claim, Deployment, ReplicaSet and pod."""
    up = int(state["phase"] == "Running")
    counts = {"replicas": 1, "availableReplicas": up, "readyReplicas": up}
    available = [condition("Available", bool(up), age)]
    deployment = k.workload("Deployment", "volsync-db", owner=owner, conditions=available, **counts)
    replicas = k.workload("ReplicaSet", "volsync-db-5d9c7", owner=deployment, **counts)
    pod = k.pod(replicas, state, "volsync-db-5d9c7-x7k2p", claims=["volsync-db-config"], restartPolicy="Always")
    return [*k.bound("volsync-db-config", owner=owner), deployment, replicas, pod]


def operator(state=None, replicas=1):
    """VolSync's Deployment, and its pod if that has a state."""
    where = {"namespace": "volsync-system", "meta": {"labels": {"app.kubernetes.io/name": "volsync"}}}
    ready = {"readyReplicas": replicas}
    deployment = obj("apps/v1", "Deployment", "volsync", spec={"replicas": replicas}, status=ready, **where)
    return [deployment, *([k.pod(None, state, "volsync-abcde", restartPolicy="Always", **where)] if state else [])]


def cluster(*objects, events=(), **options):
    """A daemon started on sound storage and these objects. What it says at once is in `lines`."""
    world = Cluster(**options)
    world.put(k.storage_class(), k.snapshot_class(), k.bound("data"), *objects, events=events)
    return world


def checks(*objects):
    """What fails, by reason, whether or not it would be printed: as conditions, explain and the webhook see it."""
    world = cluster(*objects, check_idle=True)
    name = next(o["metadata"]["name"] for o in objects if isinstance(o, dict) and acts.key_of(o).endswith("/db"))
    return {found.evidence.reason: found.evidence for found in world.diagnosis(name).checks}
