"""All the kinds that have a module, what holds for any kind, and how an object's bytes become what is kept."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any

import msgspec

from eventwatch.kinds import claim, job, namespace, network, node, pod, pod_evidence, snapshot, workloads
from eventwatch.kinds.rules import CLAIM, NODE, POD, SERVICE_ACCOUNT, Rules, named
from eventwatch.kinds.storage import Volume
from eventwatch.model.evidence import Evidence, Health, Level, Misconfiguration, Rank, Wait
from eventwatch.model.objects import Custom, Json, Kind, Meta, Obj, OwnerReference, pack
from eventwatch.model.text import listing
from eventwatch.model.times import parse_time
from eventwatch.model.view import Reader

_ALL: list[Any] = [
    pod_evidence.RULES,
    job.RULES,
    node.RULES,
    *workloads.RULES,
    *network.RULES,
    *claim.RULES,
    *snapshot.RULES,
    Rules(SERVICE_ACCOUNT, Obj),
    namespace.RULES,
]
KNOWN: dict[Kind, Rules[Any]] = {rules.kind: rules for rules in _ALL}

# A copy of the whole object, with whatever it holds.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# The API server takes far deeper nesting than Python's stack does, and no profile looks that far down.
_DEEPEST = 64


def plain_condition(obj: Json, type_: str) -> Json:
    """A condition of an object of any kind; every field is empty if it has none of that type."""
    status = obj.get("status")
    conditions = status.get("conditions") if isinstance(status, dict) else None
    found = (c for c in conditions if isinstance(c, dict)) if isinstance(conditions, list) else ()
    empty = {"type": "", "status": "", "reason": "", "message": "", "lastTransitionTime": ""}
    return empty | next((c for c in found if c.get("type") == type_), {})


def transitions(obj: Obj) -> Iterator[float | None]:
    """When each of its conditions last changed, but for those that eventwatch writes."""
    status = getattr(obj, "status", None)
    if isinstance(status, dict):
        conditions = status.get("conditions")
        for each in conditions if isinstance(conditions, list) else ():
            if isinstance(each, dict) and not str(each.get("type")).startswith("eventwatch/"):
                yield parse_time(str(each.get("lastTransitionTime")))
    else:
        yield from (each.since for each in getattr(status, "conditions", ()))


def _custom_health(obj: Custom) -> Health:
    ready = plain_condition({"status": obj.status}, "Ready")
    phase = obj.status.get("phase") if isinstance(obj.status, dict) else None
    level = {"True": Level.HEALTHY, "False": Level.WAITING}.get(str(ready["status"]), Level.UNKNOWN)
    words = {Level.HEALTHY: "Ready", Level.WAITING: "not Ready"}.get(level, "exists")
    return Health(level, str(phase or words), parse_time(str(ready["lastTransitionTime"])))


_CUSTOM = Rules(Kind("", ""), Custom, health=_custom_health)


def rules_of(kind: Kind) -> Rules[Any]:
    return KNOWN.get(kind, _CUSTOM)


def health_of(obj: Obj) -> Health:
    health = rules_of(obj.type).health(obj)
    if obj.metadata.deletion_timestamp and health.level not in (Level.DONE, Level.FAILED):
        return Health(Level.WAITING, "Terminating", parse_time(obj.metadata.deletion_timestamp))
    return health


def _held_by_pods(pods: Sequence[pod.Pod], reader: Reader) -> str:
    # The finalizer waits only for pods that have a Node.
    users = [each for each in pods if each.spec.node_name] or pods
    words = f" It is still used by {listing([named(user) for user in users])}"
    if not all(user.metadata.deletion_timestamp for user in users):
        return f"{words}, which must be deleted first."
    hosts = (reader.get(node.Node, NODE, "", user.spec.node_name) for user in users if user.spec.node_name)
    if lost := next((host for host in hosts if host and not node.health(host).ok), None):
        return f"{words}, Terminating on {named(lost)}, which is not Ready. Repair or delete that Node."
    return f"{words}, which is Terminating."


def held_by_finalizer(obj: Obj, reader: Reader) -> Iterator[Evidence]:
    meta = obj.metadata
    # A pod that has not ended is held by its containers or its Node, whatever finalizers it has.
    running = isinstance(obj, pod.Pod) and obj.status.phase == "Running" and meta.finalizers == [job.TRACKING]
    if meta.deletion_timestamp and meta.finalizers and not running:
        message = f"The deletion of {named(obj)} is held by finalizer {listing(meta.finalizers)}."
        link, rank = pod.mounting(meta.namespace, meta.name), Rank.STEP
        if obj.type == CLAIM and (pods := reader.all(pod.Pod, POD, meta.namespace, link)):
            message += _held_by_pods(pods, reader)
        elif isinstance(obj, Volume) and obj.status.phase == "Bound" and (bound := obj.spec.claim_ref):
            message += (
                f" It is still bound to {CLAIM.name} {bound.namespace}/{bound.name}, which must be deleted first."
            )
            if (its := reader.get(Obj, CLAIM, bound.namespace, bound.name)) and its.metadata.deletion_timestamp:
                rank = Rank.SUMMARY
        else:
            message += " Check the controller that set it."
        since = parse_time(meta.deletion_timestamp)
        # The CSI provisioner may leave its finalizers to a sweep that it makes every five minutes.
        is_swept = all(each.startswith("provisioner.storage.kubernetes.io/") for each in meta.finalizers)
        yield Misconfiguration(
            "DeletionHeld", message, Wait.STALL if is_swept else Wait.PATIENCE, since, type="status", rank=rank
        )


def _without_nulls(value: Any, room: int) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item, room - 1) for key, item in value.items() if item is not None} if room else {}
    if isinstance(value, list):
        return [_without_nulls(item, room - 1) for item in value if item is not None] if room else []
    return value


class _Write(msgspec.Struct):
    time: str = ""
    subresource: str = ""


class _Writes(msgspec.Struct, rename="camel"):
    managed_fields: list[_Write] | None = None


class _Written(msgspec.Struct):
    metadata: _Writes = msgspec.field(default_factory=_Writes)


class _Whole(Obj):
    spec: Any = None
    status: Any = None
    spec_written: str | None = None
    """A recording has this in place of managedFields."""


_decode_whole = msgspec.json.Decoder(_Whole).decode
_decode_writes = msgspec.json.Decoder(_Written).decode


def _decode_custom(raw: bytes | msgspec.Raw) -> Custom:
    whole = _decode_whole(raw)
    kept = {"spec": whole.spec, "status": whole.status}
    encoded = msgspec.json.encode(kept)
    if b"null" in encoded or encoded.count(b"{") + encoded.count(b"[") > _DEEPEST:
        encoded = msgspec.json.encode(_without_nulls(kept, _DEEPEST + 1))
    writes = _decode_writes(raw).metadata.managed_fields or ()
    written = max([write.time for write in writes if not write.subresource], default=whole.spec_written)
    return Custom(metadata=whole.metadata, packed=pack(encoded), spec_written=written and _shared(written))


@lru_cache(1024)
def _shared(text: str) -> str:
    """An equal string that a recent object holds already. `sys.intern` would never free it, on some Pythons."""
    return text


@lru_cache(64)
def _shared_finalizers(*names: str) -> list[str]:
    return list(names)


@lru_cache(64)
def _shared_owners(*owners: tuple[str, str, str, str, bool]) -> list[OwnerReference]:
    return [OwnerReference(_shared(owner[0]), _shared(owner[1]), *owner[2:]) for owner in owners]


def _share_parts(meta: Meta) -> None:
    """The objects of one operation are listed together, and much of their metadata is equal. Nothing changes it."""
    meta.namespace = _shared(meta.namespace)
    meta.creation_timestamp = meta.creation_timestamp and _shared(meta.creation_timestamp)
    for key, value in meta.labels.items():
        meta.labels[key] = _shared(value)
    meta.finalizers = _shared_finalizers(*meta.finalizers)
    meta.owner_references = _shared_owners(*map(msgspec.structs.astuple, meta.owner_references))


def decoder(kind: Kind, ignored_annotations: Collection[str] = ()) -> Callable[[bytes | msgspec.Raw], Obj]:
    decode = msgspec.json.Decoder(KNOWN[kind].struct).decode if kind in KNOWN else _decode_custom
    ignored = {_LAST_APPLIED, *ignored_annotations}

    def decode_object(raw: bytes | msgspec.Raw) -> Obj:
        obj: Obj = decode(raw)
        # The items of a built-in kind's list do not say what they are.
        obj.api_version, obj.kind = kind
        _share_parts(obj.metadata)
        for key in ignored.intersection(obj.metadata.annotations):
            del obj.metadata.annotations[key]
            if isinstance(obj, Custom) and key != _LAST_APPLIED:
                # The time of a write that only touches an ignored annotation must not wake anybody either.
                obj.spec_written = None
        return obj

    return decode_object


def from_plain(plain: Json) -> Obj:
    """An object from its JSON form, which must have apiVersion and kind."""
    return decoder(Kind(plain.get("apiVersion", ""), plain.get("kind", "")))(msgspec.json.encode(plain))
