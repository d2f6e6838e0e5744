"""Clusters held in memory: the Source for recordings, dumps and tests.

    source = MemorySource(clock)
    source.local.put(manifest)                          an object or an Event, as the API gives it
    source.cluster("east").add_log("shop", "copy", text)
    source.local.set_state(POD, Unknown.UNREADABLE)     no answer, in place of an empty one
    source.feed(monitor)
    source.unanswered                                   afterwards: what was asked for and had no answer

It answers through the same View and feeds as a live cluster, so the same changes wake the same owners.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec

from eventwatch.diagnosis.monitor import Monitor
from eventwatch.kinds.registry import decoder
from eventwatch.kinds.rules import POD
from eventwatch.model.events import EVENT, Event, subjects
from eventwatch.model.objects import LOCAL, Cluster, Json, Kind, Obj, Ref
from eventwatch.model.view import Clock, Query, Unknown, Waker
from eventwatch.store.events import EventStore
from eventwatch.store.feeds import EventFeed, EventSubject, ObjectFeed, Subscriptions
from eventwatch.store.logs import ContainerRun, split_log
from eventwatch.store.memory_logs import MemoryLogs as MemoryLogs
from eventwatch.store.objects import Cache, Listener
from eventwatch.store.view import TrackingView

LOGS = Kind("v1", "Pod/log")
"""Stands for container logs wherever a kind is named."""

Labels = tuple[tuple[str, str | None], ...]
_decode_event = msgspec.json.Decoder(Event).decode


class Asked(NamedTuple):
    cluster: str
    kind: Kind
    """Also EVENT and LOGS."""
    namespace: str
    pod: str = ""
    """For LOGS."""
    optional: bool = False
    labels: Labels = ()
    """Of a query across all namespaces that had no answer."""


class MemorySource:
    def __init__(self, clock: Clock, ignored_annotations: Collection[str] = ()) -> None:
        self.clock = clock
        self.ignored_annotations = ignored_annotations
        self.asked: dict[Asked, Unknown | None] = {}
        """What was asked, with why it had no answer if it ever had none. Of logs, only those that had none."""
        self.local = MemoryCluster(self, LOCAL)
        self.remotes: dict[str, MemoryCluster] = {}
        self.unconfigured: Subscriptions[str] = Subscriptions()

    @property
    def unanswered(self) -> list[Asked]:
        """What was needed and could not be read."""
        return [asked for asked, unknown in self.asked.items() if unknown and not asked.optional]

    def cluster(self, name: str = "") -> "MemoryCluster":
        """The cluster of that name, which is readable and empty when it is first named. No name is the local one."""
        if not name:
            return self.local
        if name not in self.remotes:
            self.remotes[name] = MemoryCluster(self, Cluster(name))
        remote = self.remotes[name]
        if not remote.given:
            remote.given = True
            remote.set_state(None, None)
        return remote

    def connection(self, cluster: Cluster) -> "MemoryCluster":
        """For the View. All of a cluster that was never named is unreadable."""
        if cluster.local:
            return self.local
        if cluster.name not in self.remotes:
            remote = self.remotes[cluster.name] = MemoryCluster(self, cluster)
            remote.set_state(None, Unknown.UNREADABLE)
        return self.remotes[cluster.name]

    def view(self, wake: Waker) -> TrackingView:
        return TrackingView(self, wake)

    def feed(self, monitor: Monitor) -> None:
        """Gives the Monitor the local cluster's owners as a first list, and from then on each change of them."""

        def changed(_: Obj | None, obj: Obj, deleted: bool) -> None:
            if obj.type in monitor.settings.catalog.by_kind and (not deleted or obj.metadata.uid in monitor.owners):
                monitor.put(obj, deleted=deleted)

        for kind in monitor.settings.catalog.by_kind:
            for obj in self.local.objects(kind).cache.find(Query(LOCAL, kind, "")):
                monitor.put(obj, at_start=True)
        self.local.listeners.append(changed)


class MemoryCluster:
    def __init__(self, source: MemorySource, described: Cluster) -> None:
        self.source = source
        self.clock = source.clock
        self.described = described
        self.name = described.name
        self.given = False
        """Somebody has named it to fill it, and not only asked about it."""
        self.listeners: list[Listener] = []
        self.events = MemoryEvents(self)
        self.logs = MemoryLogs(self)
        self._objects: dict[Kind, MemoryObjects] = {}
        self._states: dict[Kind | str | None, dict[str, Unknown | None]] = {}
        self._selections: dict[Kind, list[Labels]] = {}

    def objects(self, kind: Kind) -> "MemoryObjects":
        if kind not in self._objects:
            self._objects[kind] = MemoryObjects(self, kind)
        return self._objects[kind]

    def put(self, manifest: Json, *, deleted: bool = False) -> None:
        """Raises msgspec.ValidationError if a field that eventwatch reads has the wrong type."""
        kind = Kind(manifest.get("apiVersion", ""), manifest.get("kind", ""))
        self.put_raw(kind, msgspec.Raw(msgspec.json.encode(manifest)), "DELETED" if deleted else "ADDED")

    def put_raw(self, kind: Kind, raw: msgspec.Raw, change: str = "ADDED") -> None:
        """An object's JSON, and the type of its watch event."""
        if kind == EVENT:
            self.events.put(_decode_event(raw), change)
        else:
            self.objects(kind).cache.changed(raw, change == "DELETED")

    def add_log(
        self,
        namespace: str,
        pod: str,
        text: str,
        container: str = "",
        restart: int | None = None,
        *,
        stamped: bool = False,
    ) -> None:
        """Appends whole lines. With no container or restart, they serve for any. They go when the pod is deleted."""
        self.logs.add(namespace, pod, ContainerRun(container, restart), split_log(text, stamped=stamped))

    def pod(self, ref: Ref) -> Obj | None:
        return self.objects(POD).cache.get(ref.namespace, ref.name)

    def logs_unknown(self, pod: Ref, optional: bool) -> Unknown | None:
        if unknown := self.state_of(LOGS, pod.namespace):
            self.note(LOGS, pod.namespace, unknown, pod.name, optional)
        return unknown

    def set_state(self, kind: Kind | str | None, state: Unknown | None, namespace: str = "") -> None:
        """Makes a kind unreadable, loading, or with None readable; the most specific statement counts.

        A kind's bare name stands for it in every API group, and None for all kinds. No namespace stands for all.
        """
        states = self._states.setdefault(kind, {})
        if namespace in states and states[namespace] is state:
            return
        states[namespace] = state
        for own, feed in self._objects.items():
            if kind in (None, own, own.name):
                feed.wake_where(lambda query: not namespace or query.namespace in ("", namespace))
        if kind in (None, EVENT, EVENT.name):
            self.events.wake_in(namespace)
        if kind in (None, LOGS, LOGS.name):
            self.logs.wake_where(lambda query: namespace in ("", query.pod.namespace))
            self.logs.followed.wake_where(lambda _: True)

    def set_readable_by_labels(self, kind: Kind, labels: Labels) -> None:
        """All the objects with these labels are here, though the kind as a whole is not."""
        self._selections.setdefault(kind, []).append(labels)
        self.objects(kind).wake_where(lambda query: set(labels) <= set(query.labels))

    def state_of(self, kind: Kind, namespace: str, labels: Labels = ()) -> Unknown | None:
        if any(set(selection) <= set(labels) for selection in self._selections.get(kind, ())):
            return None
        for key in (kind, kind.name, None):
            states = self._states.get(key, {})
            if not namespace and (unknown := next(filter(None, states.values()), None)):
                return unknown  # An answer for all namespaces needs each of them.
            for where in (namespace, ""):
                if where in states:
                    return states[where]
        return None

    def in_demand(self) -> list[Kind]:
        """The kinds that somebody is asking about now."""
        asked = [(kind, bool(feed.askers)) for kind, feed in self._objects.items()]
        asked += (
            (EVENT, bool(self.events.store.awaited)),
            (LOGS, bool(self.logs.askers or self.logs.followed.askers)),
        )
        return [kind for kind, wanted in asked if wanted]

    def note(
        self,
        kind: Kind,
        namespace: str,
        unknown: Unknown | None,
        pod: str = "",
        optional: bool = False,
        labels: Labels = (),
    ) -> None:
        asked = Asked(self.name, kind, namespace, pod, optional, labels)
        self.source.asked[asked] = unknown or self.source.asked.get(asked)


class MemoryObjects(ObjectFeed):
    def __init__(self, cluster: MemoryCluster, kind: Kind) -> None:
        super().__init__(cluster.source.clock)
        self._cluster = cluster
        self.cache = Cache(decoder(kind, cluster.source.ignored_annotations), self.changed)

    def find(self, query: Query) -> Sequence[Obj] | Unknown:
        unknown = self._cluster.state_of(query.kind, query.namespace, query.labels)
        labels = query.labels if unknown and not query.namespace else ()
        self._cluster.note(query.kind, query.namespace, unknown, optional=query.optional, labels=labels)
        return unknown or self.cache.find(query)

    def changed(self, before: Obj | None, obj: Obj, deleted: bool) -> None:
        super().changed(before, obj, deleted)
        if deleted and obj.type == POD:
            self._cluster.logs.by_pod.pop((obj.metadata.namespace, obj.metadata.name), None)
        for listener in self._cluster.listeners:
            listener(before, obj, deleted)


class MemoryEvents(EventFeed):
    """Nothing here can be listed again, so a subject's events are kept until all have expired and nobody awaits it."""

    def __init__(self, cluster: MemoryCluster) -> None:
        super().__init__(cluster.source.clock, EventStore(math.inf))
        self._cluster = cluster
        self._present: Counter[str] = Counter()

    def put(self, event: Event, change: str) -> None:
        if event.own:
            return
        subject = event.subject
        if change != "DELETED":
            self._present[subject] = max(1, self._present[subject] + (change == "ADDED"))
            self.add(event)
        elif self._present[subject] > 1:
            self._present[subject] -= 1
        else:
            del self._present[subject]
            self.store.forget(subject)

    def unknown(self, awaited: EventSubject) -> Unknown | None:
        unknown = self._cluster.state_of(EVENT, awaited.namespace)
        self._cluster.note(EVENT, awaited.namespace, unknown)
        return unknown

    def _wanted(self, awaited: EventSubject) -> None:
        pass

    def _released(self, awaited: EventSubject) -> None:
        for subject in subjects(*awaited):
            if subject not in self._present:
                self.store.forget(subject)
