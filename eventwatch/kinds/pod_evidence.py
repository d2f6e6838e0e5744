"""What a Pod's status and events say: why it does not start, why it crashed, and who stopped it."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from eventwatch.kinds.claim import waits_for_consumer
from eventwatch.kinds.pod import ContainerStatus, Pod, Run, health, needs
from eventwatch.kinds.pod_start import (
    AUTOSCALER_GAVE_UP,
    BEFORE_CONTAINERS,
    activity,
    is_vague,
    overtaken,
    volume_on_lost_node,
)
from eventwatch.kinds.rules import CLAIM, POD, Bearing, Events, Rules, named, shared_driver, shared_node
from eventwatch.kinds.storage import Claim, class_of
from eventwatch.model.events import Occurrence
from eventwatch.model.evidence import Crashed, Evidence, FailedAttempt, Fault, Misconfiguration, Rank, Wait
from eventwatch.model.objects import condition
from eventwatch.model.timeouts import GRACE_PERIOD, PROBE_DELAY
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
_SCHEDULING = {"FailedScheduling", *AUTOSCALER_GAVE_UP}
_STEPS = {
    *_CANNOT_START.values(),
    *BEFORE_CONTAINERS,
    "FailedScheduling",
    "FailedScaleUp",
    "Unhealthy",
    "FailedKillPod",
}
_SIGNALLED = (137, 143)


def failure_type(pod: Pod) -> type[FailedAttempt | Crashed]:
    """A pod that is meant to finish makes attempts. One that serves is at fault only until it is Ready again."""
    return FailedAttempt if pod.runs_to_completion else Crashed


def unschedulable(pod: Pod, _: Reader | None) -> Iterator[Evidence]:
    scheduled = condition(pod.status.conditions, "PodScheduled")
    if scheduled.status != "False" or pod.ended:
        return
    reason = scheduled.reason or "Unschedulable"
    message = scheduled.message or "The pod is not scheduled."
    if reason == "SchedulingGated":
        yield Fault(reason, message, Wait.STALL, scheduled.since)
    else:
        # The scheduler keeps this message current, and leaves the old one in its event.
        observed = math.inf if scheduled.message else None
        yield Fault(reason, message, Wait.PATIENCE, scheduled.since, observed, equivalent_reason="FailedScheduling")


def no_volume(pod: Pod, reader: Reader) -> Iterator[Evidence]:
    """The scheduler does not say for which of the pod's claims it found no volume."""
    scheduled = condition(pod.status.conditions, "PodScheduled")
    if scheduled.status != "False" or "didn't find available persistent volumes" not in scheduled.message:
        return
    for name in pod.claims:
        claim = reader.get(Claim, CLAIM, pod.metadata.namespace, name)
        if claim and not claim.spec.volume_name:
            message = (
                f"No PersistentVolume of class {claim.spec.storage_class_name or '(none)'} can be had for "
                f"{named(claim)} on a Node that {named(pod)} may run on. Provide one of at least {claim.size} there."
            )
            yield Misconfiguration("NoVolumeToBind", message, Wait.PATIENCE, scheduled.since, dedup_key=named(claim))


def bypassed_scheduler(pod: Pod, reader: Reader) -> Iterator[Evidence]:
    """Only the scheduler tells a class that binds late where to provision, and it never sees a pod with nodeName."""
    for name in pod.claims if pod.spec.node_name and pod.status.phase == "Pending" else ():
        claim = reader.get(Claim, CLAIM, pod.metadata.namespace, name)
        if claim and not claim.spec.volume_name and waits_for_consumer(claim, [class_of(claim, reader)]):
            message = (
                f"{named(claim)} is never provisioned: its StorageClass binds at WaitForFirstConsumer, and "
                f"{named(pod)} bypasses the scheduler with nodeName. Use a class that binds at once, or node affinity."
            )
            yield Misconfiguration("SchedulerBypassed", message, Wait.PATIENCE, dedup_key=named(claim))


def cannot_start(pod: Pod, _: Reader | None) -> Iterator[Evidence]:
    for container in pod.containers:
        if (waiting := container.state.waiting) and (event_reason := _CANNOT_START.get(waiting.reason)):
            why, crashing = waiting.message or waiting.reason, event_reason == "BackOff"
            yield (failure_type(pod) if crashing else Fault)(
                waiting.reason,
                f"Container {container.name} cannot start: {why}",
                rank=Rank.SUMMARY if crashing else Rank.STEP,
                equivalent_reason=event_reason,
                vague=is_vague(why),
            )


class Crash(NamedTuple):
    container: ContainerStatus
    run: Run

    @property
    def time(self) -> float | None:
        return parse_time(self.run.finished_at)

    @property
    def vanished(self) -> bool:
        """This is how containerd records a container whose process it did not find again when it started."""
        return (self.run.reason, self.run.exit_code) == ("Unknown", 255)


def crashes(pod: Pod) -> list[Crash]:
    """The containers whose last run failed, unless the pod is past that or its own end stopped them."""
    ready = condition(pod.status.conditions, "Ready")
    if pod.status.phase == "Succeeded" or (ready.true and not pod.runs_to_completion):
        return []
    found = []
    asked, sidecars = pod.metadata.deletion_asked, pod.native_sidecars
    if (
        asked
        and pod.spec.restart_policy == "OnFailure"
        and pod.ended
        and not pod.metadata.deletion_grace_period_seconds
    ):
        # Its Job has stopped it. The kubelet's final deletion overwrites the time at which that was asked.
        asked -= GRACE_PERIOD
    main = pod.status.container_statuses
    work_ended = pod.ended or (bool(main) and all(c.state.terminated for c in main))
    for container in pod.containers:
        run = container.state.terminated or container.last_state.terminated
        if not run or not run.exit_code or (container.name in sidecars and work_ended):
            continue
        crash = Crash(container, run)
        # Within one second either may have come first. Nobody drains a pod for having failed.
        later = (crash.time or 0) > (asked or 0) or (crash.time == asked and is_disrupted(pod))
        # A container that runs again was not stopped by the deletion.
        killed = asked and run.reason != "OOMKilled" and (run.exit_code in _SIGNALLED or later)
        killed = killed and (later or not container.state.running)
        ready_since = container.ready or (crash.time or math.inf) < (ready.since or 0) - PROBE_DELAY
        # A container that is meant to finish has not recovered until it has. One that serves has once it is ready.
        serves = not pod.runs_to_completion or container.name in sidecars
        if not killed and not (container.state.running and ready_since and serves):
            found.append(crash)
    return found


def exit_words(crash: Crash) -> str:
    run = crash.run
    if crash.vanished:
        return f"Container {crash.container.name} was lost in a restart of its Node or container runtime (code 255)"
    how = "ran out of memory (OOMKilled) and exited" if run.reason == "OOMKilled" else "exited"
    detail = run.message.strip() or (run.reason if run.reason not in ("Error", "OOMKilled") else "")
    return f"Container {crash.container.name} {how} with code {run.exit_code}{f': {detail}' if detail else ''}"


def crashed(pod: Pod, _: Reader) -> Iterator[Evidence]:
    if not (found := crashes(pod)):
        return
    out_of_memory = any(run.reason == "OOMKilled" for _, run in found)
    vanished = any(crash.vanished for crash in found)
    explained = any(run.message.strip() and run.reason != "ContainerStatusUnknown" for _, run in found)
    rank = Rank.STOPPED if out_of_memory or vanished else Rank.TOOL if explained else Rank.EXIT_CODE
    yield failure_type(pod)(
        "OOMKilled" if out_of_memory else CONTAINER_FAILED,
        "; ".join(map(exit_words, found)),
        observed=max(crash.time or 0 for crash in found) or None,
        rank=rank,
        equivalent_reason=CONTAINER_FAILED,
        vague=rank is Rank.EXIT_CODE and any(run.exit_code in _SIGNALLED for _, run in found),
        shared=shared_node(pod.spec.node_name) if vanished else "",
    )


def _node_at_fault(pod: Pod, message: str) -> str:
    by_node = re.search(r"[Tt]he node (?:was low|had condition)|node shutdown|Taint manager|node no longer", message)
    return shared_node(pod.spec.node_name) if by_node else ""


def failed(pod: Pod, _: Reader) -> Iterator[Evidence]:
    status = pod.status
    if status.phase != "Failed":
        return
    if status.reason or status.message:
        reason, message = status.reason or "PodFailed", status.message or status.reason
        yield Fault(reason, message, rank=Rank.STOPPED, shared=_node_at_fault(pod, message), vague=is_vague(message))
    elif not (pod.metadata.deletion_timestamp or crashes(pod) or is_disrupted(pod)):
        yield Fault("PodFailed", "The pod has failed, and its status gives no reason.", rank=Rank.SUMMARY)


def is_disrupted(pod: Pod) -> bool:
    return condition(pod.status.conditions, "DisruptionTarget").true


def disrupted(pod: Pod, _: Reader) -> Iterator[Evidence]:
    """A drain or a preemption shows nowhere else. It has a wait, because a replacement usually takes over."""
    disruption = condition(pod.status.conditions, "DisruptionTarget")
    if disruption.true and not pod.status.reason and pod.status.phase != "Succeeded":
        where = f" on Node {pod.spec.node_name}" if pod.spec.node_name else ""
        how = "evicted, as by a drain," if disruption.reason == "EvictionByEvictionAPI" else "stopped"
        yield (FailedAttempt if pod.runs_to_completion else Fault)(
            disruption.reason or "DisruptionTarget",
            f"The pod was {how}{where}: {disruption.message or disruption.reason}",
            wait=Wait.PATIENCE,
            since=disruption.since,
            observed=disruption.since,
            rank=Rank.STOPPED,
            shared=_node_at_fault(pod, disruption.message),
        )


def _passed(pod: Pod, event: Occurrence) -> bool:
    if event.reason in _SCHEDULING:
        scheduled = condition(pod.status.conditions, "PodScheduled")
        return scheduled.true or (bool(pod.spec.node_name) and not scheduled.status)
    if event.reason == "FailedPreStopHook":
        return True  # The container is stopped all the same.
    started = max((c.started or 0 for c in pod.containers), default=0)
    if event.reason in BEFORE_CONTAINERS:
        prepared = condition(pod.status.conditions, "PodReadyToStartContainers")
        return max(started, (prepared.since or 0) if prepared.true else 0) >= event.observed
    if event.reason == "Failed":
        return started > event.observed and not any(
            c.state.waiting and c.state.waiting.reason != "CrashLoopBackOff" for c in pod.containers
        )
    if event.reason == "Unhealthy":
        # Probes fail while a pod shuts down; and one that failed long before Ready last turned False was overcome.
        unready = condition(pod.status.conditions, "Ready").since or 0
        leaving = pod.metadata.deletion_timestamp or pod.ended
        return bool(leaving) or (started > 0 and event.observed < unready - PROBE_DELAY)
    return False


def stopped(pod: Pod, event: Occurrence, events: Events) -> bool:
    if event.reason == "Unhealthy" and event.message.startswith(("Liveness", "Startup")):
        return any(_killed_for_probe(crash, event, events) for crash in crashes(pod))
    return event.reason in ("Evicted", "Preempting", pod.status.reason) and bool(pod.ended or crashes(pod))


def _killed_for_probe(crash: Crash, probe: Occurrence, events: Events) -> bool:
    """A container that ends by itself fails its probe too, so it takes the kubelet's word or a signal."""
    end, killing = crash.time or probe.observed, events.normal("Killing")
    if crash.run.reason == "OOMKilled" or probe.first > end:
        return False
    # A first restart is immediate, so a Killing in the second in which this run began ended the run before.
    if killing and killing.newest.observed > (parse_time(crash.run.started_at) or 0):
        said = (killing.newest.message, *killing.longest)
        if any(message.startswith(f"Container {crash.container.name} failed ") for message in said):
            return True
    return crash.run.exit_code in _SIGNALLED and end - PROBE_DELAY <= probe.observed


def bearing(pod: Pod, event: Occurrence, _: Reader) -> Bearing:
    if _passed(pod, event):
        return Bearing.PASSED
    found = crashes(pod)
    if event.reason == "BackOff" and event.warning:
        running = [c for c in pod.containers if c.state.running]
        never_crashed = 0 < len(running) == len(pod.containers) and not any(c.restart_count for c in running)
        recovered = not found and (health(pod).ok or never_crashed or any(c.ready for c in running))
        return Bearing.PASSED if recovered else Bearing.RETRY
    if event.reason == "NodeNotReady":
        return Bearing.POINTER
    if event.reason in _STEPS:
        return Bearing.STEP
    # Its containers got to run, so what else was said of it did not hold it up.
    return Bearing.PASSED if found else Bearing.UNRECOGNIZED


def _network_plugin_fails(message: str) -> bool:
    """In containerd's words or CRI-O's. A further network that the pod asks for is its own matter."""
    no_network = re.search(r"failed to (?:setup network for sandbox|create pod network sandbox)", message)
    return bool(no_network) and not re.search(r"(?i)network-?attachment", message)


def shared(pod: Pod, message: str, _: Reader) -> str:
    if driver := re.search(r"driver name (\S+) not found in the list|does not contain driver (\S+)", message):
        return shared_driver(driver[1] or driver[2])
    by_node = message.startswith(("Node is not ready", "network is not ready")) or _network_plugin_fails(message)
    return shared_node(pod.spec.node_name) if by_node else _node_at_fault(pod, message)


RULES = Rules(
    POD,
    Pod,
    health=health,
    needs=needs,
    sources=(
        unschedulable,
        no_volume,
        bypassed_scheduler,
        volume_on_lost_node,
        cannot_start,
        crashed,
        failed,
        disrupted,
    ),
    bearing=bearing,
    overtaken=overtaken,
    stopped=stopped,
    activity=activity,
    shared=shared,
    vague=is_vague,
    details=lambda pod: {"nodeName": pod.spec.node_name},
)
