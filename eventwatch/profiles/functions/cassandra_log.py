"""Functions on what cass-operator's log says of a CassandraTask."""

import re
from collections import Counter

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.cassandra import cassandra_pods, cassandra_status
from eventwatch.profiles.functions.conditions import condition
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import capture

_POD_FAILED = re.compile("Job failed to|executing the sync task|unable to execute|Pod doesn.t support")
_POD_BLOCKS = re.compile("Could not get JobDetails|unable to execute")
_ADDRESS = re.compile("^[0-9.]+$|:")
_NAME_OR_ADDRESS = re.compile(r"[a-z0-9]+(?:[.-]+[a-z0-9]+)*")


def _pod_named(entry: Json, pods: list[Json]) -> str:
    """The pod whose name or address is in the entry's `part` or `error`."""
    words = {entry["part"], *_NAME_OR_ADDRESS.findall(entry["error"])} - {""}
    named = (pod for pod in pods if words & {pod["metadata"]["name"], dig(pod, "status", "podIP")})
    return next((str(pod["metadata"]["name"]) for pod in named), "")


def _directness(entry: Json) -> int:
    """One failed call is logged by each caller: with the pod's name, with its address, and with neither."""
    return 0 if not entry["part"] else 1 if _ADDRESS.search(entry["part"]) else 2


def cassandra_blocks(task: Json, pods: list[Json], entry: Json, log: list[Json]) -> bool:
    """Whether this error of a followed log keeps the task from its next step, and is no echo of another."""
    pod = _pod_named(entry, pods)
    if entry["time"] < cassandra_status(task)["moved"] or pod in cassandra_pods(task, pods)["finished"]:
        return False
    # The pod may have become ready since, and the operator has yet to try again.
    ready = next((condition(each, "Ready") for each in pods if each["metadata"]["name"] == pod), None)
    if ready and ready["status"] == "True" and ready["lastTransitionTime"] >= entry["time"]:
        return False
    return not any(
        other["error"] == entry["error"] and _directness(other) > _directness(entry) and other["time"] >= entry["since"]
        for other in log
    )


def cassandra_unreached(task: Json, pods: list[Json], log: list[Json]) -> list[str]:
    """The names of the pods that the operator's last try has failed to reach."""
    standing = [entry for entry in log if not entry["superseded"] and cassandra_blocks(task, pods, entry, log)]
    return sorted({_pod_named(entry, pods) for entry in standing} - {""})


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
    lines = [line for line in lines if line["pod"] not in dig(task, "status", "podStatuses", default={})]
    # A followed log has each error once, with the times of its first and last line.
    repeated = [line for line in lines if line.get("since", line["time"]) != line["time"]]
    counts = Counter(line["pod"] for line in lines + repeated)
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
    """The errors since the task last progressed, from a log that is read with `format: zap`.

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
    cassandra_blocks,
    cassandra_unreached,
    cassandra_failures,
    cassandra_repeats,
    cassandra_obstacles,
]
