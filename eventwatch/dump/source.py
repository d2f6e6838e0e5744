"""A dump as a Source. Where the dump does not hold all of a kind, what is not in it is unreadable, never missing."""

from collections.abc import Sequence

from eventwatch.dump import installed
from eventwatch.dump.contents import ClusterContents
from eventwatch.dump.coverage import DumpCoverage, Reading
from eventwatch.dump.layouts import OADP, LogName, collector_of
from eventwatch.dump.served_logs import DumpLogs
from eventwatch.kinds.registry import rules_of
from eventwatch.kinds.rules import NAMESPACE, POD
from eventwatch.model.events import EVENT, Event, subjects
from eventwatch.model.objects import Cluster, Kind, Obj
from eventwatch.model.view import Query, Unknown
from eventwatch.store.feeds import EventSubject
from eventwatch.store.memory import Labels, MemoryCluster, MemoryEvents, MemoryObjects, MemorySource


class DumpCluster(MemoryCluster):
    def __init__(self, source: MemorySource, described: Cluster, contents: ClusterContents, reading: Reading) -> None:
        super().__init__(source, described)
        self.given = True
        self.lacking_logs: set[LogName] = set()
        """Those that were asked for."""
        self.saved_logs = contents.logs
        self.unanswered_pods: set[Query] = set()
        self.events = _Events(self, [value for _, value in contents.objects.values() if isinstance(value, Event)])
        self.logs = DumpLogs(self, contents, self.lacking_logs)
        seen = {namespace for _, namespace, _ in contents.objects}
        listed = {name for kind, _, name in contents.objects if kind == NAMESPACE}
        self.coverage = DumpCoverage(contents.listings, reading, seen, listed)
        # OADP's must-gather takes only its own CRDs, and a damaged file may have held any.
        collectors = {found[0] for each in contents.listings if (found := collector_of(each.path))}
        crds = contents.listed_crds or (() if OADP in collectors or reading.damaged else contents.single_crds)
        present = {kind for kind, _, _ in contents.objects}
        self.coverage.set_not_installed(installed.not_installed(crds, reading.kinds, present))
        for (kind, _, _), (_, value) in contents.objects.items():
            if not isinstance(value, Event):
                self.objects(kind).cache.add(value)

    def objects(self, kind: Kind) -> MemoryObjects:
        if kind not in self._objects:
            self._objects[kind] = _Objects(self, kind)
        return self._objects[kind]

    def state_of(self, kind: Kind, namespace: str, labels: Labels = ()) -> Unknown | None:
        # Hardly any dump has every namespace, and a profile that tries two labels in turn must get past the first.
        if labels and not namespace and self.coverage.holds_several_namespaces(kind):
            return None
        return None if self.coverage.holds_all(kind, namespace) else Unknown.UNREADABLE


class _Objects(MemoryObjects):
    _cluster: DumpCluster

    def find(self, query: Query) -> Sequence[Obj] | Unknown:
        # Some of the storage classes are no answer to which of them all is the default.
        some_will_do = query.name or query.link or query.labels or rules_of(query.kind).namespaced
        answer = (some_will_do and self.cache.find(query)) or super().find(query)
        if isinstance(answer, Unknown):
            if query.kind == POD and not query.optional:
                self._cluster.unanswered_pods.add(query)
            # Otherwise this collector's dumps could never give a verdict. It has been noted as lacking all the same.
            if query.labels and not query.namespace and query.kind.name in self._cluster.coverage.left_out:
                return ()
            # A must-gather has only some Namespaces, and what is wrong with one of those is so whatever the others are.
            if query.kind == NAMESPACE and (some := self.cache.find(query)):
                return some
        return answer


class _Events(MemoryEvents):
    """Summarizing events is slow and most are about bystanders, so an object's are taken in when first asked for."""

    _cluster: DumpCluster

    def __init__(self, cluster: DumpCluster, events: list[Event]) -> None:
        super().__init__(cluster)
        self._untouched: dict[str, list[Event]] = {}
        for event in events:
            for subject in event.subjects:
                self._untouched.setdefault(subject, []).append(event)

    def _wanted(self, awaited: EventSubject) -> None:
        for subject in subjects(*awaited):
            for event in self._untouched.pop(subject, ()):
                self.put(event, "ADDED")

    def unknown(self, awaited: EventSubject) -> Unknown | None:
        unknown = None if any(map(self.store.summaries, subjects(*awaited))) else super().unknown(awaited)
        # As for objects: they have been noted as lacking, and the verdict rests on the rest.
        return None if EVENT.name in self._cluster.coverage.left_out else unknown
