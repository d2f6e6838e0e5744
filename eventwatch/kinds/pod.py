"""Pod: where most causes surface."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import field

from eventwatch.kinds.rules import CLAIM, NODE, POD, SERVICE_ACCOUNT, Need, Rules
from eventwatch.model.events import Occurrence
from eventwatch.model.evidence import Evidence, Health, Level, Wait
from eventwatch.model.objects import Condition, Obj, Slim, condition
from eventwatch.model.times import parse_time
from eventwatch.model.view import Reader

CONTAINER_FAILED = "ContainerFailed"

# Why a container waits, and the reason of the kubelet's event that says the same.
_CANNOT_START = {
    "ErrImagePull": "Failed",
    "ImagePullBackOff": "Failed",
    "InvalidImageName": "Failed",
    "ImageInspectError": "Failed",
    "RegistryUnavailable": "Failed",
    "SignatureValidationFailed": "Failed",
    "ErrImageNeverPull": "ErrImageNeverPull",
    "CreateContainerConfigError": "Failed",
    "CreateContainerError": "Failed",
    "RunContainerError": "Failed",
    "PostStartHookError": "FailedPostStartHook",
    "CrashLoopBackOff": "BackOff",
}
_BEFORE_CONTAINERS = {
    "FailedAttachVolume",
    "FailedMount",
    "FailedMapVolume",
    "FailedCreatePodSandBox",
    "NetworkNotReady",
    "VolumePermissionChangeInProgress",
}
_SIGNALLED = (137, 143)
_PROBE_SLACK = 120


class ClaimSource(Slim):
    claim_name: str = ""


class PodVolume(Slim):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Slim | None = None


class Container(Slim):
    name: str = ""
    image: str = ""


class PodSpec(Slim):
    node_name: str = ""
    restart_policy: str = "Always"
    service_account_name: str = ""
    containers: list[Container] = []
    volumes: list[PodVolume] = []


class Run(Slim):
    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    started_at: str | None = None
    finished_at: str | None = None


class ContainerState(Slim):
    waiting: Run | None = None
    running: Run | None = None
    terminated: Run | None = None


class ContainerStatus(Slim):
    name: str = ""
    ready: bool | None = None
    restart_count: int | None = None
    state: ContainerState = field(default_factory=ContainerState)
    last_state: ContainerState = field(default_factory=ContainerState)

    @property
    def started(self) -> float | None:
        run = self.state.running or self.state.terminated or self.last_state.terminated
        if not run:
            return None
        ran = run.reason in ("Error", "OOMKilled", "Completed")
        return parse_time(run.started_at) or (parse_time(run.finished_at) if ran else None)

    @property
    def completed(self) -> bool:
        return bool(self.state.terminated and self.state.terminated.exit_code == 0)


class PodStatus(Slim):
    phase: str = ""
    reason: str = ""
    message: str = ""
    start_time: str | None = None
    conditions: list[Condition] = []
    init_container_statuses: list[ContainerStatus] = []
    container_statuses: list[ContainerStatus] = []


class Pod(Obj):
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = field(default_factory=PodStatus)

    @property
    def claims(self) -> list[str]:
        return [
            v.persistent_volume_claim.claim_name if v.persistent_volume_claim else f"{self.metadata.name}-{v.name}"
            for v in self.spec.volumes
            if v.persistent_volume_claim or v.ephemeral
        ]

    @property
    def containers(self) -> list[ContainerStatus]:
        return self.status.init_container_statuses + self.status.container_statuses

    @property
    def ended(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    def links(self) -> list[str]:
        return super().links() + [mounting(self.metadata.namespace, claim) for claim in self.claims]


def mounting(namespace: str, claim: str) -> str:
    """The link by which the pods that mount a claim are found."""
    return f"{namespace}/{claim}"


def health(pod: Pod) -> Health:
    status = pod.status
    ready = condition(status.conditions, "Ready")
    if pod.ended:
        ends = [parse_time(c.state.terminated.finished_at) or 0 for c in pod.containers if c.state.terminated]
        level = Level.DONE if status.phase == "Succeeded" else Level.FAILED
        return Health(level, status.reason or status.phase, max(ends, default=0) or ready.since)
    if ready.true:
        return Health(Level.HEALTHY, "Running", ready.since)
    if status.phase == "Running":
        containers = status.container_statuses
        # Ready turns False as soon as one of several containers has finished, though the others work on.
        partly_done = any(c.completed for c in containers) and pod.spec.restart_policy != "Always"
        if all(c.ready or c.completed for c in containers) and (partly_done or not ready.status):
            return Health(Level.HEALTHY, "Running", max((c.started or 0 for c in containers), default=0) or None)
    if any(c.state.running and not c.ready for c in status.init_container_statuses):
        return Health(Level.WORKING, "running an init container")
    scheduled = condition(status.conditions, "PodScheduled")
    waiting = next((c.state.waiting.reason for c in pod.containers if c.state.waiting), "")
    why = waiting or (scheduled.reason if not scheduled.true else "") or ("not ready" if ready.status else "")
    words = ", ".join(filter(None, [status.phase or "Pending", why]))
    return Health(Level.WAITING, words, ready.since or parse_time(status.start_time) or scheduled.since)


def account_need(namespace: str, spec: PodSpec) -> Iterator[Need]:
    if spec.service_account_name:
        yield Need(SERVICE_ACCOUNT, namespace, spec.service_account_name, "Create it, or correct serviceAccountName.")


def needs(pod: Pod, health: Health) -> Iterator[Need]:
    if pod.ended:
        return
    if pod.spec.node_name:
        yield Need(NODE, "", pod.spec.node_name, "" if health.ok else "Delete the pod, so that it is made anew.")
    if pod.status.phase in ("", "Pending") and not pod.metadata.deletion_timestamp:
        for claim in pod.claims:
            yield Need(CLAIM, pod.metadata.namespace, claim, "Create the claim, or correct claimName.")
        yield from account_need(pod.metadata.namespace, pod.spec)


def unschedulable(pod: Pod, _: Reader) -> Iterator[Evidence]:
    scheduled = condition(pod.status.conditions, "PodScheduled")
    if scheduled.status != "False" or pod.ended:
        return
    reason = scheduled.reason or "Unschedulable"
    message = scheduled.message or "The pod is not scheduled."
    if reason == "SchedulingGated":
        yield Evidence("status", reason, message, wait=Wait.STALL, since=scheduled.since)
    else:
        # The scheduler keeps this message current, and leaves the old one in its event.
        observed = math.inf if scheduled.message else None
        yield Evidence("status", reason, message, "FailedScheduling", since=scheduled.since, observed=observed)


def cannot_start(pod: Pod, _: Reader) -> Iterator[Evidence]:
    for container in pod.containers:
        if (waiting := container.state.waiting) and (twin := _CANNOT_START.get(waiting.reason)):
            message = f"Container {container.name} cannot start: {waiting.message or waiting.reason}"
            yield Evidence("status", waiting.reason, message, twin, attempt=twin == "BackOff" and _retries(pod))


class Crash(NamedTuple):
    container: ContainerStatus
    run: Run

    @property
    def time(self) -> float | None:
        return parse_time(self.run.finished_at)


def _retries(pod: Pod) -> bool:
    """A pod that is meant to finish has not recovered until it has."""
    return pod.spec.restart_policy != "Always"


def crashes(pod: Pod) -> list[Crash]:
    """The containers whose last run failed, unless the pod is past that or its deletion killed them."""
    ready = condition(pod.status.conditions, "Ready")
    if pod.status.phase == "Succeeded" or (ready.true and not _retries(pod)):
        return []
    found = []
    asked = pod.metadata.deletion_asked
    for container in pod.containers:
        run = container.state.terminated or container.last_state.terminated
        if not run or not run.exit_code:
            continue
        crash = Crash(container, run)
        killed = asked and run.reason != "OOMKilled" and (run.exit_code in _SIGNALLED or (crash.time or 0) > asked)
        ready_since = container.ready or (crash.time or math.inf) < (ready.since or 0) - _PROBE_SLACK
        if not killed and not (container.state.running and ready_since and not _retries(pod)):
            found.append(crash)
    return found


def crashed(pod: Pod, _: Reader) -> Iterator[Evidence]:
    if found := crashes(pod):
        sentences = []
        for container, run in found:
            how = "ran out of memory (OOMKilled) and exited" if run.reason == "OOMKilled" else "exited"
            sentence = f"Container {container.name} {how} with code {run.exit_code}"
            detail = run.message.strip() or (run.reason if run.reason not in ("Error", "OOMKilled") else "")
            sentences.append(f"{sentence}: {detail}" if detail else sentence)
        reason = "OOMKilled" if any(run.reason == "OOMKilled" for _, run in found) else CONTAINER_FAILED
        observed = max(crash.time or 0 for crash in found) or None
        yield Evidence(
            "status", reason, "; ".join(sentences), CONTAINER_FAILED, observed=observed, attempt=_retries(pod)
        )


def failed(pod: Pod, _: Reader) -> Iterator[Evidence]:
    status = pod.status
    if status.phase != "Failed":
        return
    if status.reason or status.message:
        yield Evidence("status", status.reason or "PodFailed", status.message or status.reason)
    elif not pod.metadata.deletion_timestamp and not crashes(pod):
        yield Evidence("status", "PodFailed", "The pod has failed, and its status gives no reason.")


def passed(pod: Pod, event: Occurrence, _: Reader) -> bool:
    if event.reason == "FailedScheduling":
        scheduled = condition(pod.status.conditions, "PodScheduled")
        return scheduled.true or (bool(pod.spec.node_name) and not scheduled.status)
    started = max((c.started or 0 for c in pod.containers), default=0)
    if event.reason in _BEFORE_CONTAINERS:
        return started >= event.observed
    if event.reason == "Failed":
        return started > event.observed and not any(
            c.state.waiting and c.state.waiting.reason != "CrashLoopBackOff" for c in pod.containers
        )
    if event.reason == "Unhealthy":
        # Probes fail while a pod shuts down; and one that failed long before Ready last turned False was overcome.
        unready = condition(pod.status.conditions, "Ready").since or 0
        return bool(pod.metadata.deletion_timestamp) or (started > 0 and event.observed < unready - _PROBE_SLACK)
    return False


RULES = Rules(
    POD,
    Pod,
    health=health,
    needs=needs,
    sources=(unschedulable, cannot_start, crashed, failed),
    passed=passed,
    retries=lambda pod, event: event.warning and event.reason == "BackOff" and _retries(pod),
)
