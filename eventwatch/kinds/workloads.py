"""Deployment, ReplicaSet, StatefulSet and DaemonSet: each keeps a number of pods ready."""

from collections.abc import Iterator

from msgspec import field

from eventwatch.kinds.pod import PodSpec, account_need
from eventwatch.kinds.rules import (
    DAEMON_SET,
    DEPLOYMENT,
    POD,
    REPLICA_SET,
    STATEFUL_SET,
    Bearing,
    Events,
    Need,
    Rules,
    by_reason,
)
from eventwatch.model.events import Occurrence
from eventwatch.model.evidence import Evidence, Fault, Health, Level, Wait
from eventwatch.model.objects import Condition, Obj, Slim, condition
from eventwatch.model.view import Reader


class TemplateMeta(Slim):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class Template(Slim):
    metadata: TemplateMeta = field(default_factory=TemplateMeta)
    spec: PodSpec = field(default_factory=PodSpec)


class RollingUpdate(Slim):
    partition: int = 0


class UpdateStrategy(Slim):
    type: str = ""
    rolling_update: RollingUpdate | None = None


class WorkloadSpec(Slim):
    replicas: int | None = None
    paused: bool = False
    update_strategy: UpdateStrategy | None = None
    template: Template = field(default_factory=Template)


class WorkloadStatus(Slim):
    observed_generation: int = 0
    replicas: int = 0
    ready_replicas: int = 0
    available_replicas: int = 0
    updated_replicas: int = 0
    current_revision: str = ""
    update_revision: str = ""
    desired_number_scheduled: int = 0
    current_number_scheduled: int = 0
    updated_number_scheduled: int = 0
    number_ready: int = 0
    conditions: list[Condition] = []


class Workload(Obj):
    spec: WorkloadSpec = field(default_factory=WorkloadSpec)
    status: WorkloadStatus = field(default_factory=WorkloadStatus)

    @property
    def wanted(self) -> int:
        return self.status.desired_number_scheduled if self.spec.replicas is None else self.spec.replicas

    @property
    def lacks_pods(self) -> bool:
        return max(self.status.replicas, self.status.current_number_scheduled) < self.wanted


def health(workload: Workload) -> Health:
    status = workload.status
    ready = max(status.ready_replicas, status.available_replicas, status.number_ready)
    words = f"{ready} of {workload.wanted} ready"
    return Health(Level.HEALTHY if ready >= workload.wanted else Level.WAITING, words)


def rollout_wait(workload: Workload) -> str:
    """What its rollout still waits for, as `kubectl rollout status` judges it. Its old pods may all be ready."""
    status, strategy = workload.status, workload.spec.update_strategy or UpdateStrategy()
    if status.observed_generation < workload.metadata.generation:
        return "Its controller has not seen its latest spec. Check that kube-controller-manager is running."
    updated, wanted = max(status.updated_replicas, status.updated_number_scheduled), workload.wanted
    progressing = condition(status.conditions, "Progressing")
    if workload.type == DEPLOYMENT:
        under_way = progressing.reason != "NewReplicaSetAvailable" and bool(progressing.status or updated)
    elif workload.type == STATEFUL_SET:
        under_way = status.update_revision != status.current_revision
        wanted -= strategy.rolling_update.partition if strategy.rolling_update else 0
    else:
        under_way = workload.type == DAEMON_SET and bool(status.observed_generation)
    if not under_way or strategy.type == "OnDelete":
        return ""
    if updated < wanted:
        return f"{updated} of {wanted} pods have been updated."
    old = status.replicas - updated if workload.type == DEPLOYMENT else 0
    return f"{old} of its old pods have yet to go." if old > 0 else ""


def needs(workload: Workload, _: Health) -> Iterator[Need]:
    namespace = workload.metadata.namespace
    if workload.wanted:
        yield Need(REPLICA_SET if workload.type == DEPLOYMENT else POD, namespace)
    if workload.lacks_pods:
        yield from account_need(namespace, workload.spec.template.spec)


def cannot_create(workload: Workload, reader: Reader) -> Iterator[Evidence]:
    failure, meta = condition(workload.status.conditions, "ReplicaFailure"), workload.metadata
    if not failure.true:
        return
    # A Deployment copies this condition from its ReplicaSet, which speaks for itself.
    sets = reader.all(Workload, REPLICA_SET, meta.namespace, meta.uid) if workload.type == DEPLOYMENT else ()
    if not sets:
        yield Fault(failure.reason or "FailedCreate", failure.message, Wait.PATIENCE, failure.since)


def bearing(workload: Workload, event: Occurrence, _: Reader) -> Bearing:
    # Once it has its pods, how they fare is for them to say.
    return by_reason(event) if workload.lacks_pods else Bearing.PASSED


def overtaken(event: Occurrence, events: Events) -> bool:
    return event.reason == "FailedCreate" and events.observed("SuccessfulCreate") > event.observed


RULES = [
    Rules(kind, Workload, health=health, needs=needs, sources=(cannot_create,), bearing=bearing, overtaken=overtaken)
    for kind in (DEPLOYMENT, REPLICA_SET, STATEFUL_SET, DAEMON_SET)
]
