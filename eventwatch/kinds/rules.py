"""The shape of a kind's module, and the names of the kinds, so that the modules need not import each other."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple

from eventwatch.model.events import Occurrence
from eventwatch.model.evidence import Evidence, Health, Level, Wait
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


EXISTS = Health(Level.HEALTHY, "exists")


@dataclass(frozen=True)
class Rules(Generic[ObjT]):
    kind: Kind
    struct: type[ObjT]
    namespaced: bool = True
    health: Callable[[ObjT], Health] = lambda _: EXISTS
    needs: Callable[[ObjT, Health], Iterable[Need]] = lambda *_: ()
    sources: tuple[Callable[[ObjT, Reader], Iterable[Evidence]], ...] = ()
    """What its status reveals, and its checks."""
    passed: Callable[[ObjT, Occurrence, Reader], bool] = lambda *_: False
    """Whether the step that an event complains of is behind it, healthy or not."""
    retries: Callable[[ObjT, Occurrence], bool] = lambda *_: False
    """Whether an event reports a failed attempt, which running again does not put right."""


def slot_of(ref: Ref) -> str:
    return f"{ref.kind.name}/{ref.namespace}/{ref.name}"


def missing(ref: Ref, message: str) -> Evidence:
    return Evidence("check", f"{ref.kind.name}NotFound", message, wait=Wait.PATIENCE, slot=slot_of(ref))


def named(obj: Obj) -> str:
    return f"{obj.kind} {'/'.join(filter(None, [obj.metadata.namespace, obj.metadata.name]))}"
