"""Claims and their nightly backups. A World starts at 08:00 UTC, five hours after the schedules' 03:00."""

from tests.support.builders import kubernetes as k
from tests.support.builders.kubernetes import ago, manifest
from tests.support.builders.velero import velero

DAY = 86400
LAST_NIGHT = 5 * 3600
MOVE = {"snapshotMoveData": True}
FILES = {"defaultVolumesToFsBackup": True, "snapshotVolumes": False}


def made(age=90 * DAY, **meta):
    return {"creationTimestamp": ago(age), **meta}


def claim(path="shop/data", *, csi=True, age=90 * DAY, spec=None, volume_labels=None, **meta):
    """A bound claim and its volume."""
    volume = f"pv-{path.replace('/', '-')}"
    spec = {"volumeName": volume, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}} | (
        spec or {}
    )
    source = {"csi": {"driver": k.DRIVER}} if csi else {}
    return [
        manifest(f"PersistentVolumeClaim/{path}", "v1", made(age, **meta), spec=spec, status={"phase": "Bound"}),
        manifest(f"PersistentVolume/{volume}", "v1", {"labels": volume_labels or {}}, spec=source),
    ]


def user(state=None, claim="data", **meta):
    """A pod that mounts the claim as its volume `files`."""
    volumes = [{"name": "files", "persistentVolumeClaim": {"claimName": claim}}]
    return k.pod(None, state or k.running(DAY), "app", meta=meta, volumes=volumes, restartPolicy="Always")


def schedule(template=MOVE, name="nightly", *, last=LAST_NIGHT, age=90 * DAY, phase="Enabled", **spec):
    spec = {"schedule": "CRON_TZ=UTC 0 3 * * *", "template": template} | spec
    return velero(f"Schedule/velero/{name}", phase, spec, made(age), **({"lastBackup": ago(last)} if last else {}))


def backup(spec=MOVE, phase="Completed", days=0, *, of="nightly", age=None, **status):
    """Named OF-DAYS, or once-DAYS if it is of no schedule."""
    age = days * DAY + LAST_NIGHT if age is None else age
    ended = phase in ("Completed", "PartiallyFailed", "Failed")
    times = {"startTimestamp": ago(age)} | ({"completionTimestamp": ago(age - 60)} if ended else {})
    meta = made(age, labels={"velero.io/schedule-name": of} if of else {})
    return velero(f"Backup/velero/{of or 'once'}-{days}", phase, spec, meta, **times | status)


def upload(of, path="shop/data", phase="Completed", *, labels=None, **status):
    namespace, name = path.split("/")
    spec = {"sourceNamespace": namespace, "sourcePVC": name, "snapshotType": "CSI", "backupStorageLocation": "default"}
    return _mover("DataUpload", of, f"{namespace}-{name}", phase, spec, {"labels": labels or {}}, status)


def pod_volume(of, phase="Completed", *, named=True, **status):
    spec = {"pod": {"namespace": "shop", "name": "app"}, "volume": "files", "node": "node-1"}
    meta = {"annotations": {"velero.io/pvc-name": "data"}} if named else {}
    return _mover("PodVolumeBackup", of, "files", phase, spec, meta, status)


def _mover(kind, of, suffix, phase, spec, meta, status):
    name, began = of["metadata"]["name"], of["metadata"]["creationTimestamp"]
    ended = {"completionTimestamp": of["status"].get("completionTimestamp", began)}
    status = (ended if phase in ("Completed", "Failed", "Canceled") else {}) | status
    meta = meta | {"owner": f"Backup/velero/{name}", "creationTimestamp": began}
    return velero(f"{kind}/velero/{name}-{suffix}", phase, spec, meta, **status)


def night(days=0, phase="Completed", *, of="nightly", path="shop/data", spec=MOVE, **status):
    """A Backup, and its one DataUpload in that phase."""
    failed = phase != "Completed"
    run = backup(spec, "PartiallyFailed" if failed else phase, days, of=of, **({"errors": 1} if failed else {}))
    return [run, upload(run, path, phase, **status)]
