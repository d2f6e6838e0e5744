"""The shape of a kind's module, and the names of the kinds, so that the modules need not import each other."""

import re
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from typing import Generic, NamedTuple

import msgspec

from eventwatch.model.events import BREAK, EventSummary, Occurrence
from eventwatch.model.evidence import Activity, Evidence, Health, Level, Misconfiguration, Wait, key_of
from eventwatch.model.objects import Kind, Obj, Ref
from eventwatch.model.view import ObjT, Reader

POD = Kind("v1", "Pod")
NODE = Kind("v1", "Node")
NAMESPACE = Kind("v1", "Namespace")
SERVICE = Kind("v1", "Service")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount")
CLAIM = Kind("v1", "PersistentVolumeClaim")
VOLUME = Kind("v1", "PersistentVolume")
JOB = Kind("batch/v1", "Job")
DEPLOYMENT = Kind("apps/v1", "Deployment")
REPLICA_SET = Kind("apps/v1", "ReplicaSet")
STATEFUL_SET = Kind("apps/v1", "StatefulSet")
DAEMON_SET = Kind("apps/v1", "DaemonSet")
STORAGE_CLASS = Kind("storage.k8s.io/v1", "StorageClass")
SNAPSHOT = Kind("snapshot.storage.k8s.io/v1", "VolumeSnapshot")
SNAPSHOT_CONTENT = Kind("snapshot.storage.k8s.io/v1", "VolumeSnapshotContent")
SNAPSHOT_CLASS = Kind("snapshot.storage.k8s.io/v1", "VolumeSnapshotClass")
ROUTE = Kind("route.openshift.io/v1", "Route")


class Need(NamedTuple):
    """The next link of the chain: one object by name, or all those that the needy object owns."""

    kind: Kind
    namespace: str
    name: str = ""
    remedy: str = ""
    """What to change if it does not exist. Without a remedy its absence is no fault."""
    attempts: bool = False
    """They are tries at one piece of work, and share their owner's findings."""
    optional: bool = False
    """A missing right to the kind is no blindness."""
    any_owner: bool = False
    """Without a name: all in the namespace, and not only those that it owns."""


class Bearing(Enum):
    """What an event has to do with the state that its object is in now."""

    PASSED = auto()
    """The step that it complains of is over, whether or not the object is healthy."""
    STEP = auto()
    """It is about a step that the object has to get past."""
    STOPPED = auto()
    """It says why the object was stopped."""
    RETRY = auto()
    """It says that an attempt has failed and will be repeated."""
    POINTER = auto()
    """It says that something else, which the object needs, is in trouble."""
    UNRECOGNIZED = auto()


def by_reason(event: Occurrence) -> Bearing:
    """For kinds on which many controllers post. A wrong guess only changes the order of findings."""
    failure = not event.warning or re.search("Fail|Err|Lost|Mis|Not[A-Z]|Exceeded|Invalid", event.reason)
    return Bearing.STEP if failure else Bearing.UNRECOGNIZED


class Events:
    """One object's events, by reason."""

    def __init__(self, summaries: Iterable[EventSummary]) -> None:
        self._summaries = {(s.newest.warning, s.newest.reason): s for s in summaries}

    def normal(self, reason: str) -> EventSummary | None:
        return self._summaries.get((False, reason))

    def warning(self, reason: str) -> EventSummary | None:
        return self._summaries.get((True, reason))

    def observed(self, reason: str) -> float:
        """When that reason was last observed, with either type; 0 for never."""
        return max((s.newest.observed for s in (self.normal(reason), self.warning(reason)) if s), default=0)


class WorkLimits(NamedTuple):
    """How long work that someone has taken up may last, in seconds."""

    short: float
    long: float
    copy: float
    """For work that grows with the size of a volume."""
    repeat: float = BREAK
    """How long a sign that is repeated while the work goes on stays good."""


EXISTS = Health(Level.HEALTHY, "exists")


class Rules(msgspec.Struct, Generic[ObjT], frozen=True):
    kind: Kind
    struct: type[ObjT]
    namespaced: bool = True
    health: Callable[[ObjT], Health] = lambda _: EXISTS
    needs: Callable[[ObjT, Health], Iterable[Need]] = lambda *_: ()
    sources: tuple[Callable[[ObjT, Reader], Iterable[Evidence]], ...] = ()
    """What its status reveals, and its checks."""
    bearing: Callable[[ObjT, Occurrence, Reader], Bearing] = lambda _, event, __: by_reason(event)
    overtaken: Callable[[Occurrence, Events], bool] = lambda *_: False
    """Whether a later event shows that the step which an event complains of is over."""
    stopped: Callable[[ObjT, Occurrence, Events], bool] = lambda *_: False
    """Whether an event says why the object was stopped, as far as its other events tell."""
    activity: Callable[[ObjT, Events, WorkLimits, Reader], Activity | None] = lambda *_: None
    """While it waits: the sign, if there is one, that someone is at work on it."""
    shared: Callable[[ObjT, str, Reader], str] = lambda *_: ""
    """What an event's message blames, if that is something that others use too."""
    vague: Callable[[str], bool] = lambda _: False
    """Whether an event's message only says that the object has not got further."""
    details: Callable[[ObjT], Mapping[str, str]] = lambda _: {}

    def bearing_among(self, obj: ObjT, event: Occurrence, events: Events, reader: Reader) -> Bearing:
        if self.stopped(obj, event, events):
            return Bearing.STOPPED
        return Bearing.PASSED if self.overtaken(event, events) else self.bearing(obj, event, reader)


def shared_node(name: str) -> str:
    return name and f"{NODE.name}//{name}"


def shared_driver(name: str) -> str:
    return name and f"CSIDriver//{name}"


def missing(ref: Ref, message: str) -> Evidence:
    key = key_of(ref)
    return Misconfiguration(f"{ref.kind.name}NotFound", message, Wait.PATIENCE, dedup_key=key, shared=key)


def named(obj: Obj) -> str:
    return f"{obj.kind} {'/'.join(filter(None, [obj.metadata.namespace, obj.metadata.name]))}"
