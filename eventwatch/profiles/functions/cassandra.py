"""Functions on a CassandraTask: how far it is on each pod."""

from eventwatch.model.objects import Json
from eventwatch.model.times import parse_time
from eventwatch.profiles.functions.conditions import condition
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import from_json, newest

_RACK = "cassandra.datastax.com/rack"
_BUSY = ("RUNNING", "WAITING")
_PART_STATES = {"RUNNING": "running", "WAITING": "running", "COMPLETED": "done", "ERROR": "failed"}
_LONGEST_JOB = "48h"


def _statuses(task: Json) -> dict[str, Json]:
    statuses: dict[str, Json] = dig(task, "status", "podStatuses", default={})
    return statuses


def cassandra_status(task: Json) -> Json:
    """From a task's status: the pods that are `busy` or have `errors`, whether any `succeeded`, when one `moved`."""
    statuses = _statuses(task)
    return {
        "errors": sorted(pod for pod, status in statuses.items() if status.get("status") == "ERROR"),
        "busy": sorted(pod for pod, status in statuses.items() if status.get("status") in _BUSY),
        "succeeded": bool(dig(task, "status", "succeeded"))
        or any(status.get("status") == "COMPLETED" for status in statuses.values()),
        "moved": newest(
            [status.get(key, "") for status in statuses.values() for key in ("startTime", "completionTime")]
        ),
    }


def _state(task: Json, pod: Json) -> str:
    """It is in the task's status from v1.29, and in an annotation on the pod before."""
    status = _statuses(task).get(pod["metadata"]["name"])
    key = f"control.k8ssandra.io/job-{dig(task, 'metadata', 'uid')}"
    if status is None and (annotation := dig(pod, "metadata", "annotations", key, default=None)) is not None:
        status = from_json(annotation)
    return "" if status is None else str(status.get("status", "RUNNING"))


def _states(task: Json, pods: list[Json]) -> dict[str, str]:
    """By name, in the operator's order, the state of each pod that the task is for. Empty before the pod's turn."""
    job = (dig(task, "spec", "jobs") or [{}])[0]
    args = job.get("args", {})
    states = {name: status.get("status", "RUNNING") for name, status in _statuses(task).items()}
    for pod in sorted(pods, key=lambda pod: (dig(pod, "metadata", "labels", _RACK), pod["metadata"]["name"])):
        name, rack = pod["metadata"]["name"], dig(pod, "metadata", "labels", _RACK)
        is_chosen = (rack, name) == (args.get("rack", rack), args.get("pod_name", name))
        is_chosen &= job.get("command") != "move" or name in args.get("new_tokens", {})
        if (state := _state(task, pod)) or is_chosen:
            states[name] = state
    return states


def _command(task: Json) -> str:
    return str((dig(task, "spec", "jobs") or [{}])[0].get("command", ""))


def _is_restarted(task: Json, pod: Json) -> bool:
    ready = condition(pod, "Ready")
    return bool(ready["status"] == "True" and ready["lastTransitionTime"] > dig(task, "status", "startTime"))


def cassandra_pods(task: Json, pods: list[Json]) -> Json:
    """The names of the pods that are `busy`, `finished` or have `errors`, and of those whose `turn` it is.

    The task is for `total` pods, and is `done` with some. `ready` is when a pod's readiness last changed.
    """
    states = _states(task, pods)
    busy = [name for name, state in states.items() if state in _BUSY]
    finished = [name for name, state in states.items() if state in ("COMPLETED", "ERROR")]
    restarted = [pod for pod in pods if pod["metadata"]["name"] in states and _is_restarted(task, pod)]
    return {
        "busy": busy,
        "finished": finished,
        "errors": [name for name, state in states.items() if state == "ERROR"],
        # A pod that cannot be reached blocks the task before it gets a state.
        "turn": busy or [name for name, state in states.items() if not state][:1],
        "done": len(restarted if _command(task) in ("restart", "refresh") else finished),
        "total": len(states),
        "ready": newest([condition(pod, "Ready")["lastTransitionTime"] for pod in pods]),
    }


def cassandra_node_state(pod: Json) -> str:
    """`Ready`, `Terminating`, `Pending`, `NeverStarted`, or else the operator's label, such as `Starting`."""
    ready, label = condition(pod, "Ready"), dig(pod, "metadata", "labels", "cassandra.datastax.com/node-state")
    if dig(pod, "metadata", "deletionTimestamp"):
        return "Terminating"
    if ready["status"] == "True":
        return "Ready"
    if dig(pod, "status", "phase") != "Running":
        return "Pending"
    cassandra = _cassandra_container(pod)
    never_ready = "" < ready["lastTransitionTime"] <= dig(cassandra, "state", "running", "startedAt")
    is_mislabelled = label == "Started-not-Ready" and never_ready and not cassandra.get("restartCount")
    return "NeverStarted" if is_mislabelled else str(label)


def _cassandra_container(pod: Json) -> Json:
    containers = dig(pod, "status", "containerStatuses", default=())
    return next((each for each in containers if each["name"] == "cassandra"), {})


def cassandra_parts(task: Json, pods: list[Json], unreached: list[Json]) -> list[Json]:
    """Each pod's `name`, `state`, `start` and `end`, and the `limit` within which it has to move on, from `since`.

    A pod is not timed while an error in the operator's log, or a lost job, explains the wait.
    """
    by_name, states, command = {pod["metadata"]["name"]: pod for pod in pods}, _states(task, pods), _command(task)
    nodes, moved, ended = (
        cassandra_pods(task, pods),
        cassandra_status(task)["moved"],
        dig(task, "status", "completionTime"),
    )
    is_explained = bool(unreached or ended) or command in ("restart", "replacenode")
    lost = {job["pod"] for job in cassandra_lost_jobs(task, pods)}
    # Up to v1.28 nothing is dated, and the pods' annotations are removed just before the task ends.
    counted = dig(task, "status", "succeeded") or dig(task, "status", "failed")
    is_due = moved or ((nodes["finished"] or not counted) and not nodes["errors"])
    parts = []
    for name, state in states.items():
        pod, job = by_name.get(name, {}), _statuses(task).get(name, {})
        part = {"name": name, "state": _PART_STATES.get(state, "queued"), "limit": "", "since": ""}
        part |= {"start": job.get("startTime", ""), "end": job.get("completionTime", "")}
        is_ready = cassandra_node_state(pod) == "Ready"
        if command == "restart":
            restarted = (ended and is_ready) or _is_restarted(task, pod)
            part["state"] = "done" if restarted else "queued" if is_ready else "running"
        elif ended and not state:
            continue
        elif state in _BUSY and ended:
            part["state"] = "failed"
        elif state in _BUSY and (is_explained or name in lost or not is_ready):
            part["start"] = ""
        elif state in _BUSY and moved:
            part |= {"limit": _LONGEST_JOB, "since": part["start"]}
        elif not state and name in nodes["turn"] and is_ready and is_due and not is_explained:
            ready_at = condition(pod, "Ready")["lastTransitionTime"]
            part |= {"limit": "stall", "since": newest([moved, ready_at]) if moved else ""}
        parts.append(part)
    return parts


def cassandra_lost_jobs(task: Json, pods: list[Json]) -> list[Json]:
    """Each `pod` whose Cassandra has started anew since its job did: at what `time`, and `why` the last run ended.

    A job with no id runs in the operator, which notices that it has ended.
    """
    lost = []
    for pod in pods:
        job, cassandra = _statuses(task).get(pod["metadata"]["name"], {}), _cassandra_container(pod)
        last = dig(cassandra, "lastState", "terminated", default={})
        started = dig(cassandra, "state", "running", "startedAt") or last.get("finishedAt", "")
        if job.get("status") == "RUNNING" and job.get("jobId") and started > job.get("startTime", started):
            lost.append({"pod": pod["metadata"]["name"], "time": started, "why": last.get("reason", "")})
    return lost


def cassandra_restarting(rack: Json, start: str) -> bool:
    """Whether this StatefulSet was restarted by a task that started then, and is not ready again."""
    at = dig(rack, "spec", "template", "metadata", "annotations", "control.k8ssandra.io/restartedAt")
    restarted, began = parse_time(at), parse_time(start)
    unready: bool = dig(rack, "status", "readyReplicas", default=0) < dig(rack, "spec", "replicas", default=1)
    return unready and restarted is not None and began is not None and restarted >= began - 2


FUNCTIONS: Functions = [
    cassandra_status,
    cassandra_pods,
    cassandra_node_state,
    cassandra_parts,
    cassandra_lost_jobs,
    cassandra_restarting,
]
