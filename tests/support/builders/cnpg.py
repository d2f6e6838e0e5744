"""CloudNativePG's objects: the Cluster shop/db, and its backups at 03:00."""

from tests.support.builders import kubernetes as k
from tests.support.builders.backups import DAY, LAST_NIGHT, claim, made
from tests.support.builders.kubernetes import ago

VERSION = "postgresql.cnpg.io/v1"
CLUSTER = "Cluster/shop/db"
HEALTHY = "Cluster in healthy state"
PLUGIN = {"name": "barman-cloud.cloudnative-pg.io", "parameters": {"barmanObjectName": "s3"}}
RECOVERY = {"bootstrap": {"recovery": {"backup": {"name": "monday"}}}}
_OF_CLUSTER = {"cnpg.io/cluster": "db"}


def cluster(phase=HEALTHY, *, primary="db-1", unarchived=None, since=0, spec=None, meta=None, **status):
    """`unarchived` is for how long WAL archiving has failed, and `since` for how long it has not been healthy."""
    conditions = [
        k.condition("Ready", phase == HEALTHY, DAY if phase == HEALTHY else since),
        k.condition("ContinuousArchiving", unarchived is None, DAY if unarchived is None else unarchived),
    ]
    conditions[1]["message"] = "unexpected failure invoking barman-cloud-wal-archive: exit status 4"
    status = {"phase": phase, "currentPrimary": primary, "conditions": conditions} | status
    meta = made(90 * DAY if primary else since) | (meta or {})
    return k.obj(VERSION, "Cluster", "db", meta=meta, spec=spec or {}, status=status)


def instance(state=None):
    return k.pod(CLUSTER, state or k.running(DAY), "db-1", restartPolicy="Always", meta={"labels": _OF_CLUSTER})


def database(**options):
    return [cluster(**options), instance(), *claim("shop/db-1", labels=_OF_CLUSTER)]


def recovery(state):
    job = k.job("db-1-full-recovery", owner=CLUSTER)
    return [job, k.pod(job, state, "db-1-full-recovery-x7k2p")]


def backup(phase, name="nightly-1", *, age=LAST_NIGHT, method="barmanObjectStore", of="nightly", **status):
    if phase not in ("", "pending"):
        status |= {"reconciliationStartedAt": ago(age), "instanceID": {"podName": "db-1"}}
    if phase in ("completed", "failed"):
        status["reconciliationTerminatedAt"] = ago(max(0, age - 60))
    meta = made(age, labels={"cnpg.io/scheduled-backup": of} if of else {})
    spec = {"cluster": {"name": "db"}, "method": method}
    return k.obj(VERSION, "Backup", name, meta=meta, spec=spec, status={"phase": phase} | status)


def schedule(*, last=LAST_NIGHT, period=DAY, generation=1, **spec):
    times = {"lastCheckTime": ago(last), "lastScheduleTime": ago(last), "nextScheduleTime": ago(last - period)}
    spec = {"cluster": {"name": "db"}, "schedule": "0 0 3 * * *"} | spec
    return k.obj(VERSION, "ScheduledBackup", "nightly", meta=made(generation=generation), spec=spec, status=times)


def object_store(last_backup):
    status = {"serverRecoveryWindow": {"db": {"lastSuccessfulBackupTime": ago(last_backup)}}}
    return k.obj("barmancloud.cnpg.io/v1", "ObjectStore", "s3", status=status)
