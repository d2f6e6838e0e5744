"""Functions on a CassandraTask: how far it is on each pod, and what cass-operator's log says of it."""

import re
from collections import Counter

from eventwatch.model.objects import Json
from eventwatch.model.times import parse_time
from eventwatch.profiles.functions.conditions import condition
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import capture, from_json, newest

_RACK = "cassandra.datastax.com/rack"
_POD_FAILED = re.compile("Job failed to|executing the sync task|unable to execute|Pod doesn.t support")
_POD_BLOCKS = re.compile("Could not get JobDetails|unable to execute")
_ADDRESS = re.compile("^[0-9.]+$|:")


def _statuses(task: Json) -> dict[str, Json]:
    statuses: dict[str, Json] = dig(task, "status", "podStatuses", default={})
    return statuses


def cassandra_status(task: Json) -> Json:
    """From a task's status: the pods with `errors`, whether any has `succeeded`, and when one last `moved`."""
    statuses = _statuses(task)
    return {
        "errors": sorted(pod for pod, status in statuses.items() if status.get("status") == "ERROR"),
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


def cassandra_pods(task: Json, pods: list[Json]) -> Json:
    """The names of the pods that are `busy`, `finished` or have `errors`, and of those whose `turn` it is.

    The task is for `total` pods, and is `done` with some. `ready` is when a pod's readiness last changed.
    """
    job = (dig(task, "spec", "jobs") or [{}])[0]
    args = job.get("args", {})
    states = {name: status.get("status", "RUNNING") for name, status in _statuses(task).items()}
    states |= {pod["metadata"]["name"]: _state(task, pod) for pod in pods}
    racks = {pod["metadata"]["name"]: dig(pod, "metadata", "labels", _RACK) for pod in pods}
    chosen = {
        name
        for name, rack in racks.items()
        if (rack, name) == (args.get("rack", rack), args.get("pod_name", name))
        and (job.get("command") != "move" or name in args.get("new_tokens", {}))
    }
    busy = [name for name, state in states.items() if state in ("RUNNING", "WAITING")]
    finished = [name for name, state in states.items() if state in ("COMPLETED", "ERROR")]
    # A pod that cannot be reached blocks the task before it gets a state.
    upcoming = sorted((name for name in chosen if not states[name]), key=lambda name: (racks[name], name))
    ready = {pod["metadata"]["name"]: condition(pod, "Ready") for pod in pods}
    start = dig(task, "status", "startTime")
    restarted = [n for n in chosen if ready[n]["status"] == "True" and ready[n]["lastTransitionTime"] > start]
    return {
        "busy": busy,
        "finished": finished,
        "errors": [name for name, state in states.items() if state == "ERROR"],
        "turn": busy or upcoming[:1],
        "done": len(restarted if job.get("command") in ("restart", "refresh") else finished),
        "total": len(chosen.union(busy, finished)),
        "ready": newest([each["lastTransitionTime"] for each in ready.values()]),
    }


def cassandra_lost_jobs(task: Json, pods: list[Json]) -> list[Json]:
    """Each `pod` whose Cassandra has started anew since its job did: at what `time`, and `why` the last run ended."""
    lost = []
    for pod in pods:
        job = _statuses(task).get(pod["metadata"]["name"], {})
        containers = dig(pod, "status", "containerStatuses", default=())
        cassandra: Json = next((each for each in containers if each["name"] == "cassandra"), {})
        started = dig(cassandra, "state", "running", "startedAt")
        if job.get("status") == "RUNNING" and started > job.get("startTime", started):
            why = dig(cassandra, "lastState", "terminated", "reason")
            lost.append({"pod": pod["metadata"]["name"], "time": started, "why": why})
    return lost


def cassandra_restarting(rack: Json, start: str) -> bool:
    """Whether this StatefulSet was restarted by a task that started then, and is not ready again."""
    at = dig(rack, "spec", "template", "metadata", "annotations", "control.k8ssandra.io/restartedAt")
    restarted, began = parse_time(at), parse_time(start)
    unready: bool = dig(rack, "status", "readyReplicas", default=0) < dig(rack, "spec", "replicas", default=1)
    return unready and restarted is not None and began is not None and restarted >= began - 2


def _errors(log: list[Json]) -> list[Json]:
    """Leaves out update conflicts, reads of a deleted task, and the echoes that name a pod by its address."""
    return [
        line
        for line in log
        if line["error"]
        and "the object has been modified" not in line["error"]
        and line["message"] != "unable to fetch CassandraTask"
        and not _ADDRESS.search(line["pod"])
    ]


def cassandra_failures(task: Json, log: list[Json], annotated: list[str]) -> list[Json]:
    """For each pod whose failure only the log explains: the `pod`, its last `error` and `time`, and all its `errors`.

    While the task runs, only the pods whose annotation says that they have failed count.
    """
    lines = [line for line in _errors(log) if line["pod"] and _POD_FAILED.match(line["message"])]
    counts = Counter(line["pod"] for line in lines if line["pod"] not in _statuses(task))
    pods, twice = list(counts), [pod for pod, count in counts.items() if count > 1]
    failed = dig(task, "status", "failed", default=0)
    if not dig(task, "status", "completionTime"):
        pods = [pod for pod in pods if pod in annotated]
    elif len(pods) > failed > 0 and len(twice) >= failed:
        # With a retry, a pod that failed once may have succeeded since. One that failed for good is logged twice.
        pods = twice
    by_pod = [[line for line in lines if line["pod"] == pod] for pod in pods]
    return [own[-1] | {"errors": [line["error"] for line in own]} for own in by_pod]


def cassandra_repeats(message: str, failures: list[Json]) -> bool:
    """Whether the task's message is one of these pods' errors, whose log lines have a prefix and stars for secrets."""
    errors = (error for failure in failures for error in failure["errors"])
    return any(capture(error, "^(?:task failed: )?(.[^*]*)") in message for error in errors)


def cassandra_obstacles(task: Json, log: list[Json]) -> list[Json]:
    """The errors that have kept the task from getting on since it last did.

    For each `pod` ('' if none is named): the last such line, with their `count` and the time of the `first`.
    """
    errors, moved = _errors(log), cassandra_status(task)["moved"]
    passes = {line["pass"] for line in errors if line["pod"]}
    by_pod: dict[str, list[Json]] = {}
    for line in errors:
        unexplained = line["message"] == "Reconciler error" and line["pass"] not in passes
        if line["time"] >= moved and (_POD_BLOCKS.match(line["message"]) if line["pod"] else unexplained):
            by_pod.setdefault(line["pod"] or capture(line["error"], "pod ([^ ]+) has no IP"), []).append(line)
    return [
        {"later": 0} | lines[-1] | {"pod": pod, "count": len(lines), "first": lines[0]["time"]}
        for pod, lines in by_pod.items()
    ]


FUNCTIONS: Functions = [
    cassandra_status,
    cassandra_pods,
    cassandra_lost_jobs,
    cassandra_restarting,
    cassandra_failures,
    cassandra_repeats,
    cassandra_obstacles,
]
