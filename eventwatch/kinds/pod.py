"""What is kept of a Pod, its health, and what it needs. Its troubles are in pod_evidence."""

import re
from collections.abc import Iterator

from msgspec import field

from eventwatch.kinds.rules import CLAIM, NODE, SERVICE_ACCOUNT, Need
from eventwatch.model.evidence import Health, Level
from eventwatch.model.objects import Condition, Obj, Slim, condition
from eventwatch.model.text import listing
from eventwatch.model.times import parse_time

DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
# A Job's own work may have any name, and its image is often called an agent or an exporter.
_SIDECAR_IMAGE = re.compile("proxy|sidecar|envoy|tunnel|fluent")
_WORK_NAME = re.compile("upload|download|backup|restore|dump|copy|migrat|import|transfer|mover|worker|^main$")


class ClaimSource(Slim):
    claim_name: str = ""


class PodVolume(Slim):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Slim | None = None


class Probe(Slim):
    initial_delay_seconds: int = 0
    period_seconds: int = 10
    failure_threshold: int = 3

    @property
    def allows(self) -> int:
        return self.initial_delay_seconds + self.period_seconds * self.failure_threshold


class Container(Slim):
    name: str = ""
    image: str = ""
    startup_probe: Probe | None = None

    @property
    def looks_like_a_sidecar(self) -> bool:
        program = re.split("[:@]", self.image.rpartition("/")[2])[0]
        return bool(_SIDECAR_IMAGE.search(program))


class InitContainer(Slim):
    name: str = ""
    restart_policy: str = ""
    startup_probe: Probe | None = None


class PodSpec(Slim):
    node_name: str = ""
    restart_policy: str = "Always"
    service_account_name: str = ""
    init_containers: list[InitContainer] = []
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
    def finished(self) -> float | None:
        return parse_time(self.state.terminated.finished_at) if self.state.terminated else None

    @property
    def completed(self) -> bool:
        return bool(self.state.terminated and self.state.terminated.exit_code == 0)


class PodStatus(Slim):
    phase: str = ""
    reason: str = ""
    message: str = ""
    start_time: str | None = None
    nominated_node_name: str = ""
    pod_ip: str = field(default="", name="podIP")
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
    def native_sidecars(self) -> list[str]:
        return [container.name for container in self.spec.init_containers if container.restart_policy == "Always"]

    @property
    def initialized(self) -> float:
        """When an init container last ended, or 0. That is progress: the wait for the next container begins there."""
        return max((c.finished or 0 for c in self.status.init_container_statuses if c.completed), default=0)

    @property
    def ended(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def runs_to_completion(self) -> bool:
        return self.spec.restart_policy != "Always"

    @property
    def completion_index(self) -> str:
        key = "batch.kubernetes.io/job-completion-index"
        return self.metadata.annotations.get(key) or self.metadata.labels.get(key, "")

    def links(self) -> list[str]:
        return super().links() + [mounting(self.metadata.namespace, claim) for claim in self.claims]


def mounting(namespace: str, claim: str) -> str:
    """The link by which the pods that mount a claim are found."""
    return f"{namespace}/{claim}"


def health(pod: Pod) -> Health:
    status = pod.status
    ready = condition(status.conditions, "Ready")
    last_end = max((c.finished or 0 for c in pod.containers), default=0)
    if pod.ended:
        level = Level.DONE if status.phase == "Succeeded" else Level.FAILED
        return Health(level, status.reason or status.phase, last_end or ready.since)
    if ready.true:
        return Health(Level.HEALTHY, "Running", ready.since)
    if status.phase == "Running":
        containers = status.container_statuses
        # Ready turns False as soon as one of several containers has finished, though the others work on.
        partly_done = any(c.completed for c in containers) and pod.runs_to_completion
        if all(c.ready or c.completed for c in containers) and (partly_done or not ready.status):
            since = max((c.started or 0 for c in containers), default=0) or None
            return _outlived(pod, since) or Health(Level.HEALTHY, "Running", since)
    sidecars = pod.native_sidecars
    for container in status.init_container_statuses:
        if container.state.running and not container.ready and container.name not in sidecars:
            return Health(Level.WORKING, "running an init container", container.started)
    scheduled = condition(status.conditions, "PodScheduled")
    waiting = next((c.state.waiting.reason for c in pod.containers if c.state.waiting), "")
    why = waiting or (scheduled.reason if not scheduled.true else "") or ("not ready" if ready.status else "")
    if not (why or scheduled.status or pod.spec.node_name):
        why = "no scheduler has looked at it"
    words = ", ".join(filter(None, [status.phase or "Pending", why]))
    since = ready.since or parse_time(status.start_time) or scheduled.since
    return Health(Level.WAITING, words, max(since or 0, pod.initialized) or None)


def _outlived(pod: Pod, since: float | None) -> Health | None:
    """A pod ends only when all its containers have, so a proxy beside the work keeps it running for ever."""
    done = [c for c in pod.status.container_statuses if c.completed]
    running = [c.name for c in pod.status.container_statuses if not c.completed]
    if not (done and running):
        return None
    workers = (c.name for c in pod.spec.containers if not c.looks_like_a_sidecar)
    main = pod.metadata.annotations.get(DEFAULT_CONTAINER) or next(workers, "")
    # Containers may also take turns, as a dump and its upload do.
    others = (c for c in pod.spec.containers if c.name in running and not c.looks_like_a_sidecar)
    if main in running or any(_WORK_NAME.search(c.name) and not c.name.endswith("proxy") for c in others):
        return None
    words = f"container {listing([c.name for c in done])} has finished, but {listing(running)} keeps the pod running"
    return Health(Level.HEALTHY, words, since, work_ended=max(c.finished or 0 for c in done) or since)


def account_need(namespace: str, spec: PodSpec) -> Iterator[Need]:
    if spec.service_account_name:
        yield Need(SERVICE_ACCOUNT, namespace, spec.service_account_name, "Create it, or correct serviceAccountName.")


def needs(pod: Pod, health: Health) -> Iterator[Need]:
    if pod.ended:
        return
    if pod.spec.node_name:
        yield Need(NODE, "", pod.spec.node_name, "" if health.ok else "Delete the pod, so that it is created again.")
    if pod.status.phase in ("", "Pending") and not pod.metadata.deletion_timestamp:
        for claim in pod.claims:
            yield Need(CLAIM, pod.metadata.namespace, claim, "Create the claim, or correct claimName.")
        yield from account_need(pod.metadata.namespace, pod.spec)
