"""Functions on objects of any kind."""

from eventwatch.kinds.registry import from_plain, health_of
from eventwatch.model.objects import Json
from eventwatch.profiles.functions.plain import Functions, dig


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
]
