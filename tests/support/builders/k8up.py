"""K8up's objects: a run of each kind named for it, such as shop/backup, and a Schedule at 03:00."""

from tests.support.builders import kubernetes as k
from tests.support.builders.backups import LAST_NIGHT, made

VERSION = "k8up.io/v1"
PENDING = {}
PRE_BACKUP = {"conditions": [k.condition("PreBackupPodReady", "Unknown", reason="Waiting")]}


def backend(bucket="shop"):
    return {"backend": {"s3": {"endpoint": "http://s3.example", "bucket": bucket}}}


def started(age=0):
    return {"started": True, "conditions": [k.condition("Progressing", True, age, reason="Started")]}


def ended(succeeded=1, failed=0, *, message="", age=LAST_NIGHT - 60):
    message = message or f'"backup_backup" has {succeeded} succeeded, {failed} failed, and 0 started jobs'
    completed = k.condition("Completed", True, age, reason="Failed" if failed else "Succeeded", message=message)
    return {"started": True, "finished": True, "conditions": [completed]}


def run(kind, status, *, age=LAST_NIGHT, scheduled=False, namespace="shop", **spec):
    owner = "Schedule/shop/nightly" if scheduled else None
    fields = {"spec": backend() | spec, "status": status or None}
    return k.obj(VERSION, kind, kind.lower(), owner=owner, namespace=namespace, meta=made(age), **fields)


def work(kind, state, claims=("data",), *, number=0, age=LAST_NIGHT - 60):
    """A Job of the run of that kind, and its pod, which has the Job's name. The Job has ended if the pod has."""
    name, volumes = f"{kind.lower()}-{number}", [{"name": c, "persistentVolumeClaim": {"claimName": c}} for c in claims]
    outcome = {"Succeeded": "Complete", "Failed": "Failed"}.get(state["phase"])
    status = k.job_end(outcome, "Ended", age=age) if outcome else {}
    spec = {"template": {"spec": k.TEMPLATE | {"volumes": volumes}}}
    job = k.job(name, owner=f"{kind}/shop/{kind.lower()}", age=age, spec=spec, **status)
    return [job, k.pod(job, state, name)]


def schedule(cron="CRON_TZ=UTC 0 3 * * *", status=None, **template):
    spec = backend() | {"backup": {"schedule": cron} | template}
    return k.obj(VERSION, "Schedule", "nightly", meta=made(), spec=spec, status=status)


def log(*lines):
    """Each line is its level, logger and message, with tabs between."""
    return "".join(f"$ago(0)\t{line}\n" for line in lines)
