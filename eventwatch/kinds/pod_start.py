"""A Pod's start: who is working on it, and which of its earlier Warnings a later step has superseded."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from eventwatch.kinds import csi, node
from eventwatch.kinds.pod import Pod, mounting
from eventwatch.kinds.rules import CLAIM, NODE, POD, VOLUME, Events, WorkLimits, named
from eventwatch.kinds.storage import Claim, Volume
from eventwatch.model.events import Occurrence
from eventwatch.model.evidence import Activity, Evidence
from eventwatch.model.objects import condition
from eventwatch.model.timeouts import NODE_ARRIVAL, SCHEDULER_RETRY
from eventwatch.model.times import parse_time
from eventwatch.model.view import Reader

_VOLUME_CALLS = ("FailedAttachVolume", "FailedMount", "FailedMapVolume")
BEFORE_CONTAINERS = {
    *_VOLUME_CALLS,
    "FailedCreatePodSandBox",
    "FailedCreatePodContainer",
    "NetworkNotReady",
    "VolumePermissionChangeInProgress",
}
AUTOSCALER_GAVE_UP = ("NotTriggerScaleUp", "FailedScaleUp")
_AUTOSCALERS = ("TriggeredScaleUp", "Nominated")
_VOLUME_NAME = re.compile(r'volume "[^"]+"')
_VAGUE = re.compile(
    r"(?:Error: )?[A-Z]\w+|Back-off pulling image \S+"
    r"|Unable to (?:attach or )?mount volumes.*: (?:timed out waiting for the condition|context deadline exceeded)"
)


def is_vague(message: str) -> bool:
    """The kubelet follows the message that says why with others that only say that it has not got further."""
    return len(message) < 2000 and bool(_VAGUE.fullmatch(message))


def overtaken(event: Occurrence, events: Events) -> bool:
    if event.reason not in BEFORE_CONTAINERS:
        return False
    # The kubelet turns to images only once the volumes and the sandbox are there.
    if max(events.observed("Pulling"), events.observed("Pulled")) > event.observed:
        return True
    attached = events.normal("SuccessfulAttachVolume")
    if event.reason != "FailedAttachVolume" or not attached or attached.newest.observed < event.observed:
        return False
    volume = _VOLUME_NAME.search(event.message)
    return bool(volume and any(volume[0] in message for message in (attached.newest.message, *attached.longest)))


def activity(pod: Pod, events: Events, limits: WorkLimits, reader: Reader) -> Activity | None:
    if not pod.spec.node_name:
        signs = [_autoscaling(events, limits), _preempting(pod, limits), _just_bound(pod, reader)]
    elif pod.status.phase in ("", "Pending"):
        signs = [_pulling(events, limits), _owning(events, limits), _mounting(events, limits), _probed(pod, limits)]
    else:
        signs = [_probed(pod, limits)]
    return max(filter(None, signs), key=lambda sign: sign.until, default=None)


def volume_on_lost_node(pod: Pod, reader: Reader) -> Iterator[Evidence]:
    """A volume that one Node at a time may mount stays attached to a lost Node for as long as a pod there has it."""
    is_mounting = pod.spec.node_name and pod.status.phase == "Pending" and not any(c.started for c in pod.containers)
    for name in pod.claims if is_mounting else ():
        claim = reader.get(Claim, CLAIM, pod.metadata.namespace, name)
        if not claim or claim.spec.access_modes != ["ReadWriteOnce"]:
            continue
        for other in reader.all(Pod, POD, pod.metadata.namespace, mounting(pod.metadata.namespace, name)):
            # A pod of the same controller is awaited itself, and reports its Node.
            is_sibling = any(owner in pod.metadata.owner_references for owner in other.metadata.owner_references)
            elsewhere = not (other.ended or is_sibling) and other.spec.node_name != pod.spec.node_name
            host = reader.get(node.Node, NODE, "", other.spec.node_name) if elsewhere else None
            for fault in node.not_ready(host, reader) if host else ():
                yield replace(fault, message=f"{named(claim)} is still in use by {named(other)}. {fault.message}")


def _autoscaling(events: Events, limits: WorkLimits) -> Activity | None:
    refused = max(map(events.observed, AUTOSCALER_GAVE_UP))
    for reason in _AUTOSCALERS:
        if (asked := events.normal(reason)) and asked.newest.observed >= refused:
            until = min(asked.newest.observed + NODE_ARRIVAL, asked.first + limits.long)
            return Activity("an autoscaler is fetching a node", until)
    return None


def _preempting(pod: Pod, limits: WorkLimits) -> Activity | None:
    since = condition(pod.status.conditions, "PodScheduled").since
    if (node := pod.status.nominated_node_name) and since:
        return Activity(f"room is being made on Node {node}", since + limits.short)
    return None


def _just_bound(pod: Pod, reader: Reader) -> Activity | None:
    """Nothing dates the binding of a claim but the volume that was made for it."""
    if "unbound immediate" not in condition(pod.status.conditions, "PodScheduled").message:
        return None
    made = []
    for name in pod.claims:
        claim = reader.get(Claim, CLAIM, pod.metadata.namespace, name)
        volume = reader.get(Volume, VOLUME, "", claim.spec.volume_name) if claim and claim.spec.volume_name else None
        if not volume:
            return None
        made.append(parse_time(volume.metadata.creation_timestamp) or 0)
    return Activity("its claims have just been bound", max(made) + SCHEDULER_RETRY) if made else None


def _pulling(events: Events, limits: WorkLimits) -> Activity | None:
    pulling = events.normal("Pulling")
    if pulling and pulling.newest.observed > max(events.observed("Failed"), events.observed("BackOff")):
        # Of several images, one may be pulled in the second in which the next is asked for.
        pulled, image = events.normal("Pulled"), pulling.newest.message.partition('"')[2]
        if not pulled or pulled.newest.observed < pulling.newest.observed or image not in pulled.newest.message:
            return Activity("pulling an image", pulling.newest.observed + limits.long)
    return None


def _owning(events: Events, limits: WorkLimits) -> Activity | None:
    # The kubelet calls this a Warning, and repeats it every minute for as long as it progresses.
    if changing := events.warning("VolumePermissionChangeInProgress"):
        until = min(changing.newest.observed + limits.repeat, changing.first + limits.copy)
        return Activity("setting the ownership of a volume's files", until)
    return None


def _mounting(events: Events, limits: WorkLimits) -> Activity | None:
    """The driver has answered "in progress", and nothing else. A pod's volumes share these reasons."""
    calls = [each for each in map(events.warning, _VOLUME_CALLS) if each and not overtaken(each.newest, events)]
    answers = [text for each in calls for text in (each.newest.message, *each.longest) if not is_vague(text)]
    if answers and all(map(csi.in_progress, answers)):
        return Activity("its driver is attaching or mounting a volume", min(c.first for c in calls) + limits.short)
    return None


def _probed(pod: Pod, limits: WorkLimits) -> Activity | None:
    """A startup probe is meant to fail until the container is up, and says how long that may take."""
    probes = {each.name: each.startup_probe for each in pod.spec.containers}
    probes |= {each.name: each.startup_probe for each in pod.spec.init_containers}
    ends = [
        container.started + min(probe.allows, limits.long)
        for container in pod.containers
        if container.state.running and container.started and not (container.ready or container.restart_count)
        if (probe := probes.get(container.name))
    ]
    return Activity("starting, within the time that its startup probe allows", min(ends)) if ends else None
