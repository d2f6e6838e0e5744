"""Functions on objects of any kind."""

import re

from eventwatch.kinds.registry import from_plain, health_of
from eventwatch.model.objects import Json
from eventwatch.profiles.functions.plain import Functions, dig

_INDEX = "batch.kubernetes.io/job-completion-index"
_MOST_INDEXES = 2000
"""Each change of a pod has them all read again."""


def healthy(obj: Json) -> bool:
    return health_of(from_plain(obj)).ok


def any_healthy(objects: list[Json]) -> bool:
    return any(map(healthy, objects))


def claim_names(pods: list[Json]) -> list[str]:
    """The claims that these pods mount."""
    volumes = (volume for pod in pods for volume in dig(pod, "spec", "volumes", default=[]))
    return [name for volume in volumes if (name := dig(volume, "persistentVolumeClaim", "claimName"))]


def phase_of(obj: Json) -> str:
    return str(dig(obj, "status", "phase"))


def phases_of(objects: list[Json]) -> list[str]:
    return list(map(phase_of, objects))


def node_names(pods: list[Json]) -> list[str]:
    """The Nodes of those that are scheduled."""
    return [name for pod in pods if (name := dig(pod, "spec", "nodeName"))]


def names(objects: list[Json]) -> list[str]:
    return [obj["metadata"]["name"] for obj in objects]


def owner_named(obj: Json, kinds: list[str]) -> str:
    """The name of the object's first owner of one of these kinds, or ''."""
    references = dig(obj, "metadata", "ownerReferences", default=[])
    return next((reference["name"] for reference in references if reference["kind"] in kinds), "")


def belongs_to(obj: Json, owner: Json, label: str) -> bool:
    """Whether the object has the owner's uid in an owner reference, or in that label."""
    uids = [reference["uid"] for reference in dig(obj, "metadata", "ownerReferences", default=[])]
    uid = dig(owner, "metadata", "uid")
    return bool(uid) and uid in [*uids, dig(obj, "metadata", "labels", label)]


def job_indexes(job: Json, pods: list[Json]) -> list[Json]:
    """The `name`, `state`, `start` and `end` of each index of an Indexed Job. Empty for any other, or a huge one."""
    count, status = dig(job, "spec", "completions", default=0), dig(job, "status", default={})
    if dig(job, "spec", "completionMode") != "Indexed" or count > _MOST_INDEXES:
        return []
    done, failed = (_indexes(dig(status, key), count) for key in ("completedIndexes", "failedIndexes"))
    attempts: dict[str, list[Json]] = {}
    for pod in pods:
        index = dig(pod, "metadata", "annotations", _INDEX) or dig(pod, "metadata", "labels", _INDEX)
        attempts.setdefault(index, []).append(pod)
    parts = []
    for index in range(count):
        its = attempts.get(str(index), [])
        state = "done" if index in done else "failed" if index in failed else "running" if its else "queued"
        start = min((dig(pod, "metadata", "creationTimestamp") for pod in its), default="")
        containers = (each for pod in its for each in dig(pod, "status", "containerStatuses", default=[]))
        end = max((dig(each, "state", "terminated", "finishedAt") for each in containers), default="")
        parts.append({"name": str(index), "state": state, "start": start, "end": "" if state == "running" else end})
    return parts


def _indexes(text: str, count: int) -> set[int]:
    """From the Job controller's form: `1,3-5,7`."""
    spans = (re.findall(r"\d+", span) for span in text.split(","))
    return {index for span in spans if span for index in range(int(span[0]), min(int(span[-1]) + 1, count))}


FUNCTIONS: Functions = [
    healthy,
    any_healthy,
    claim_names,
    phase_of,
    phases_of,
    node_names,
    names,
    owner_named,
    belongs_to,
    job_indexes,
]
