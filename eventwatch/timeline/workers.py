"""Finds the owners and pods that did an operation's work, in any of its phases.

A diagnosis holds only what is awaited now, and so nothing of an operation that has succeeded.
"""

from collections.abc import Iterator
from typing import NamedTuple

from eventwatch.diagnosis.observation import Request
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.diagnosis.settings import Settings
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.rules import JOB, POD
from eventwatch.model.objects import Cluster, Obj
from eventwatch.model.times import parse_time
from eventwatch.model.view import View
from eventwatch.timeline.model import OUTCOMES, Row
from eventwatch.timeline.timestamps import pod_row


class Workers(NamedTuple):
    rows: list[Row]
    complete: bool = True


def workers_of(owner: Obj, view: View, settings: Settings, now: float) -> Workers:
    """The owners that it waits on; or, where there are none, the pods that were made while it ran."""
    if not (profile := settings.profile_for(owner, any_labels=True)):
        return Workers([])
    owners: dict[str, Row] = {}
    pods: dict[str, Row] = {}
    with Reading(owner, profile, view, settings, Request(now)) as reading:
        reading.read_state()
        result, spec = reading.result, profile.spec
        # The operator's pods and the application's are awaited too, and are not its work.
        first, last = (result.start or result.created or 0) - 1, result.end or now
        for name in dict.fromkeys([*spec.waits_on, *(name for phase in spec.phases for name in phase.waits_on)]):
            with reading.source(name):
                found = reading.lookups.find(name)
                for obj in found.objects:
                    if obj is not owner and found.cluster.local and (row := _owner_row(obj, view, settings, now)):
                        owners[obj.metadata.uid] = row
                        continue
                    for pod in _pods(obj, reading, found.cluster):
                        if obj is owner or first <= (parse_time(pod.metadata.creation_timestamp) or 0) <= last:
                            pods[pod.metadata.uid] = pod_row(pod, now)
        return Workers(list((owners or pods).values()), not result.unreadable_sources)


def _owner_row(obj: Obj, view: View, settings: Settings, now: float) -> Row | None:
    if not (profile := settings.profile_for(obj)):
        return None
    with Reading(obj, profile, view, settings, Request(now)) as reading:
        reading.read_state()
        result = reading.result
    if result.state == "active":
        return Row(obj.metadata.name, "running", result.began, now)
    return Row(obj.metadata.name, OUTCOMES.get(result.outcome, "unknown"), result.began, result.end)


def _pods(obj: Obj, reading: Reading, cluster: Cluster) -> Iterator[Pod]:
    if isinstance(obj, Pod):
        yield obj
    elif obj.type == JOB:
        yield from reading.lookups.reader(cluster).all(Pod, POD, obj.metadata.namespace, obj.metadata.uid)
