"""Which parts of one cluster are recorded: each kind that a profile could ask for, in all or some namespaces."""

from collections.abc import Callable, Sequence
from functools import partial

import msgspec

from eventwatch.cluster.api.link import Link
from eventwatch.cluster.watching.shard import Shard
from eventwatch.kinds.registry import rules_of
from eventwatch.model.events import EVENT, evicted_siblings
from eventwatch.model.objects import Json, Kind
from eventwatch.model.view import Waker
from eventwatch.profiles.catalog import Catalog
from eventwatch.recording.format import Coverage, RecordedKind
from eventwatch.recording.kept import NEVER_RECORDED, ObjectFilter
from eventwatch.replay.watches import PartWatch
from eventwatch.store.memory import Asked


def recorded_kinds(catalog: Catalog) -> list[Kind]:
    return [kind for kind in catalog.kinds if kind.api_version != "v1" or kind.name not in NEVER_RECORDED]


class ClusterParts:
    """No object belongs to two parts, because two watches of it would not be in step."""

    def __init__(
        self,
        name: str,
        link: Link,
        kinds: Sequence[Kind],
        keep: ObjectFilter,
        on_change: Callable[[PartWatch, str, msgspec.Raw], None],
        on_state: Waker,
    ) -> None:
        self.name = name
        self.link = link
        self.watches: list[PartWatch] = []
        self.namespaces: list[str] = []
        """Those that are recorded whole. An empty name is all."""
        self._shard = Shard(link)
        self._by_scope: dict[tuple[Kind, str], PartWatch] = {}
        self._kinds = kinds
        self._keep = keep
        self._on_change = on_change
        self._on_state = on_state
        self._selections: list[Coverage] = []
        self._selected: list[PartWatch] = []
        self._events_only: set[str] = set()

    def begin(self, namespaces: Sequence[str]) -> None:
        self._shard.size = len(namespaces) * len(self._kinds)
        for kind in self._kinds:
            if not rules_of(kind).namespaced:
                self._open(Coverage(*kind, self.name), lambda _: True)
        for namespace in namespaces or ("",):
            self._add_namespace(namespace)
        if namespaces and "default" not in namespaces:
            # The events of Nodes and other cluster-scoped objects are posted there.
            self._add_events("default")

    def keep_current(self, asked: Asked) -> None:
        """What an operation reads is watched, even where kinds that a namespace lacks are only polled."""
        if part := self._by_scope.get((asked.kind, asked.namespace)):
            part.watch.keep_current()

    def extend(self, asked: Asked) -> None:
        """Adds what an operation in a recorded namespace asks for outside it."""
        if "" in self.namespaces or asked.namespace in self.namespaces:
            return
        if asked.kind == EVENT:
            self._add_events(asked.namespace)
        elif asked.namespace:
            self._add_namespace(asked.namespace)
        elif asked.kind in self._kinds and rules_of(asked.kind).namespaced:
            part = Coverage(*asked.kind, self.name, "", asked.labels)
            if part not in self._selections:
                earlier = [each for each in self._selections if (each.api_version, each.kind) == asked.kind]
                self._selections.append(part)
                self._open(part, partial(self._in_no_other_part, earlier))
                self._selected.append(self.watches[-1])

    @property
    def sees_nothing(self) -> bool:
        """No namespaced kind has been listed, so no operation can be in the recording."""
        return not any(each.watch.lists and rules_of(each.kind).namespaced for each in self.watches)

    def recorded_kinds(self) -> list[RecordedKind]:
        """A kind that is not installed is listed too: none of it existed."""
        resources = {each.kind: each.watch.resource for each in self.watches if each.recorded}
        return [
            RecordedKind(*kind, resource.name, resource.namespaced, self._keep.field_names(kind))
            if resource
            else RecordedKind(*kind, "", rules_of(kind).namespaced)
            for kind, resource in resources.items()
        ]

    def _add_namespace(self, namespace: str) -> None:
        self.namespaces.append(namespace)
        self._shard.size = max(self._shard.size, len(self.namespaces) * len(self._kinds))
        for kind in self._kinds:
            if rules_of(kind).namespaced:
                self._open(Coverage(*kind, self.name, namespace), partial(self._in_namespace, namespace), self._shard)
                self._by_scope[kind, namespace] = self.watches[-1]

    def _add_events(self, namespace: str) -> None:
        """Asking for the events of an operator's pod must not record everything that shares its namespace."""
        if namespace and namespace not in self._events_only:
            self._events_only.add(namespace)
            self._open(Coverage(*EVENT, self.name, namespace), partial(self._about_recorded_object, namespace))

    def _open(self, part: Coverage, wanted: Callable[[Json], bool], shard: Shard | None = None) -> None:
        shard = shard or Shard(self.link)
        self.watches.append(PartWatch(shard, part, self._keep, wanted, self._on_change, self._on_state))

    def _in_namespace(self, namespace: str, obj: Json) -> bool:
        # A custom kind may turn out to be cluster-scoped, and then each namespace's watch sees all of it.
        return "namespace" in obj["metadata"] or namespace == self.namespaces[0]

    def _about_recorded_object(self, namespace: str, event: Json) -> bool:
        if namespace in self.namespaces:
            return False
        about = event.get("involvedObject", {})
        kind, name = about.get("kind"), about.get("name", "")
        if kind == "Node" or not about.get("namespace"):
            return True
        names = [own for part in self._selected if part.kind.name == kind for own in part.names_in(namespace)]
        if kind == "Pod" and event.get("reason") == "Evicted":
            return evicted_siblings(name) in map(evicted_siblings, names)
        return name in names

    def _in_no_other_part(self, earlier: list[Coverage], obj: Json) -> bool:
        labels = obj["metadata"].get("labels", {})
        return obj["metadata"].get("namespace") not in self.namespaces and not any(
            all(key in labels and value in (None, labels[key]) for key, value in part.labels) for part in earlier
        )
