"""cass-operator's objects and log lines. Datacenter ledger/dc1 has pods a-0 and a-1 in rack a, and b-0 in rack b."""

import json

from tests.support.builders import kubernetes as k
from tests.support.builders.kubernetes import condition
from tests.support.world import World

HOURS = 4 * 3600
PASSWORD = "hunter2-Zx81"
MEMBER = {"cassandra.datastax.com/cluster": "books", "cassandra.datastax.com/datacenter": "east-1"}
OPERATOR = "operators/cass-operator-x"
JOB_FAILED = "Job failed to successfully complete the task"


def make(api, kind, name, **fields):
    return k.obj(api, kind, name, namespace="ledger", **fields)


def datacenter(**status):
    return make("cassandra.datastax.com/v1beta1", "CassandraDatacenter", "dc1", status=status)


def pod(name, phase="Running", *, ready=None, age=0, job=None, node="worker", claim=None):
    """`job` is the state that operators up to v1.28 keep in an annotation."""
    meta = {"labels": {**MEMBER, "cassandra.datastax.com/rack": name[0]}}
    if job is not None:
        state = json.dumps({"id": "7c1d"} | ({"status": job} if job else {}))
        meta["annotations"] = {"control.k8ssandra.io/job-$uid(CassandraTask/ledger/tidy)": state}
    is_ready = phase == "Running" if ready is None else ready
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}] if claim else []
    status = {"phase": phase, "conditions": [condition("Ready", str(is_ready), age)]}
    return make("v1", "Pod", name, meta=meta, spec={"nodeName": node, "volumes": volumes}, status=status)


def node(name, label, *, age=0, address="10.0.3.7", **cassandra):
    """A pod as the operator makes it, with its node-state label. It is ready if that is Started."""
    whole = pod(name, ready=label == "Started", age=age)
    whole["metadata"]["labels"]["cassandra.datastax.com/node-state"] = label
    whole["metadata"]["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "a", "uid": "a"}]
    whole["spec"]["containers"] = [{"name": "cassandra"}, {"name": "server-system-logger"}]
    running = {"ready": label == "Started", "state": {"running": {"startedAt": k.ago(age)}}}
    statuses = [{"name": "cassandra", **running, **cassandra}, {"name": "server-system-logger", **running}]
    whole["status"] |= {"podIP": address, "containerStatuses": statuses}
    return whole


def rack(name, *, restarted="$ago(900)", replicas=2, ready=1):
    template = {"metadata": {"annotations": {"control.k8ssandra.io/restartedAt": restarted}}}
    return make(
        "apps/v1",
        "StatefulSet",
        name,
        meta={"labels": {**MEMBER, "cassandra.datastax.com/rack": name}},
        spec={"replicas": 2, "template": template},
        status={"replicas": replicas, "readyReplicas": ready},
    )


def operator(path=OPERATOR, label="name", container="manager"):
    namespace, name = path.split("/")
    meta = {"namespace": namespace, "labels": {label: "cass-operator"}}
    spec = {"nodeName": "worker", "containers": [{"name": container}]}
    return make("v1", "Pod", name, meta=meta, spec=spec, status={"phase": "Running"})


def queued(command="cleanup", args=None, *, name="tidy", **spec):
    job = {"command": command} | ({"args": args} if args else {})
    spec = {"datacenter": {"name": "dc1", "namespace": "ledger"}, "jobs": [job], **spec}
    return make("control.k8ssandra.io/v1alpha1", "CassandraTask", name, spec=spec)


def running(command="cleanup", args=None, *, name="tidy", spec=None, **status):
    task = queued(command, args, name=name, **(spec or {}))
    task["metadata"]["labels"] = {**MEMBER, "control.k8ssandra.io/status": "active"}
    return task | {"status": {"startTime": "$ago(900)", **status}}


def finished(command="cleanup", args=None, *, message=None, age=0, **status):
    """With a message, even an empty one, it has failed."""
    failure = [] if message is None else [condition("Failed", age=age, message=message)]
    conditions = [condition("Complete", age=age), *failure]
    status = ({} if failure else {"succeeded": 3}) | status
    task = running(command, args, completionTime=f"$ago({age})", conditions=conditions, **status)
    task["metadata"]["labels"]["control.k8ssandra.io/status"] = "completed"
    return task


def whole_pod(name):
    return {"metadata": {"name": name}, "spec": {"containers": [{"env": [{"name": "KEYSTORE", "value": PASSWORD}]}]}}


def logged(message, error, *, age=300, encoder="console", level="error", turn=None, **fields):
    """Lines of one `turn` are from one reconcile; by default each age is a turn."""
    task = {"controller": "cassandratask", "namespace": "ledger", "name": "tidy", "reconcileID": str(turn or age)}
    record = task | fields | ({"error": error} if error else {})
    if encoder == "json":
        return json.dumps({"level": level, "ts": f"$ago({age})", "msg": message, **record, "stacktrace": "main.go"})
    return f"$ago({age})\t{level.upper()}\t{message}\t{json.dumps(record)}\ngithub.com/k8ssandra\n\t/src/main.go:660"


def job_failed(pod_name, error, **options):
    return logged(JOB_FAILED, f"task failed: {error}", Pod=whole_pod(pod_name), **options)


def start(*objects, events=(), log=None, **options):
    """A world in which eventwatch has just started, with --read-logs if there is a log."""
    world = World(read_logs=log is not None, **options)
    base = [datacenter(), operator(), *(pod(name, age=90000) for name in ("a-0", "a-1", "b-0"))]
    world.act({"objects": [*base, *objects], "events": events, "logs": {OPERATOR: "\n".join(log or [])}})
    return world
