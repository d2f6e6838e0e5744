"""The objects of one kind, indexed so that a look-up costs what it finds and not what the namespace holds."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

import msgspec

from eventwatch.model.objects import Custom, Obj
from eventwatch.model.view import Query
from eventwatch.store.shapes import Key, Shape, keys_of

Listener = Callable[[Obj | None, Obj, bool], None]
"""Is told the state before, if any, the state now, and whether the object was deleted."""
_NAMESPACE_AND_NAME = attrgetter("metadata.namespace", "metadata.name")


class Index:
    """A set of objects. `identity` says which two of a namespace are the same."""

    def __init__(self, identity: Callable[[Obj], str]) -> None:
        self._identity = identity
        self.by_namespace: dict[str, dict[str, Obj]] = {}
        # An index is built when the first query of its shape is asked.
        self._by_shape: dict[Shape, dict[Key, dict[str, Obj]]] = {}

    def add(self, obj: Obj) -> None:
        self.by_namespace.setdefault(obj.metadata.namespace, {})[self._identity(obj)] = obj
        for shape in self._by_shape:
            self._file(shape, obj)

    def remove(self, obj: Obj) -> None:
        _discard(self.by_namespace, obj.metadata.namespace, self._identity(obj))
        for shape, index in self._by_shape.items():
            for key in shape.keys_of(obj):
                _discard(index, key, self._slot(obj))

    def shelves(self, namespace: str) -> Iterable[dict[str, Obj]]:
        return [self.by_namespace.get(namespace, {})] if namespace else self.by_namespace.values()

    def everything(self) -> list[Obj]:
        return [obj for shelf in self.by_namespace.values() for obj in shelf.values()]

    def find(self, query: Query) -> list[Obj]:
        if not self.by_namespace:
            return []
        shelves = self.shelves(query.namespace)
        if query.name or query.link or query.labels or query.fields:
            if (shape := Shape.of(query)) not in self._by_shape:
                self._by_shape[shape] = {}
                for obj in self.everything():
                    self._file(shape, obj)
            shelves = [self._by_shape[shape].get(key, {}) for key in keys_of(query)]
        found = [obj for shelf in shelves for obj in shelf.values()]
        found.sort(key=_NAMESPACE_AND_NAME)
        return found

    def _slot(self, obj: Obj) -> str:
        # Objects in a hand-written file may have no uid.
        return obj.metadata.uid or f"{obj.metadata.namespace}/{obj.metadata.name}"

    def _file(self, shape: Shape, obj: Obj) -> None:
        for key in shape.keys_of(obj):
            self._by_shape[shape].setdefault(key, {})[self._slot(obj)] = obj


def _discard(index: dict[Any, dict[str, Obj]], outer: Key | str, inner: str) -> None:
    if shelf := index.get(outer):
        shelf.pop(inner, None)
        if not shelf:
            del index[outer]


def _only_touched(before: Obj | None, obj: Obj) -> bool:
    """The first write of an ignored annotation changes nothing but that the spec's time is no longer known."""
    undated = isinstance(obj, Custom) and not obj.spec_written
    return undated and isinstance(before, Custom) and msgspec.structs.replace(before, spec_written=None) == obj


class Cache(Index):
    """The present objects, as lists and single changes give them."""

    def __init__(self, decode: Callable[[msgspec.Raw], Obj], listener: Listener) -> None:
        super().__init__(lambda obj: obj.metadata.name)
        self._decode = decode
        self.listeners = [listener]
        self._listing: list[Obj] = []

    def __len__(self) -> int:
        return sum(map(len, self.by_namespace.values()))

    def find(self, query: Query) -> list[Obj]:
        if not query.name or (not query.namespace and len(self.by_namespace) > 1):
            return super().find(query)
        obj = self.get(query.namespace or next(iter(self.by_namespace), ""), query.name)
        return [obj] if obj and query.matches(obj) else []

    def begin(self) -> None:
        self._listing = []

    def listed(self, raw: msgspec.Raw) -> None:
        obj = self._decode(raw)
        obj.metadata.resource_version = ""
        # Of an unchanged object the old copy is kept, so that a relist does not double the memory.
        before = self._same_name(obj)
        self._listing.append(before if before is not None and before == obj else obj)

    def commit(self) -> None:
        """Swapped in whole, so that no object seems to vanish while a list is under way."""
        listing, self._listing = self._listing, []
        uids = {obj.metadata.uid for obj in listing}
        for obj in [obj for obj in self.everything() if obj.metadata.uid not in uids]:
            self.put(obj, deleted=True)
        for obj in listing:
            self.put(obj, deleted=False)

    def changed(self, raw: msgspec.Raw, deleted: bool) -> str:
        obj = self._decode(raw)
        version, obj.metadata.resource_version = obj.metadata.resource_version, ""
        self.put(obj, deleted)
        return version

    def get(self, namespace: str, name: str) -> Obj | None:
        return self.by_namespace.get(namespace, {}).get(name)

    def _same_name(self, obj: Obj) -> Obj | None:
        return self.get(obj.metadata.namespace, obj.metadata.name)

    def put(self, obj: Obj, deleted: bool) -> None:
        before = self._same_name(obj)
        if not deleted and (before is obj or before == obj or _only_touched(before, obj)):
            return
        if before and before.metadata.uid != obj.metadata.uid:
            self.put(before, deleted=True)
            before = None
        if before:
            self.remove(before)
        if not deleted:
            self.add(obj)
        for listener in self.listeners:
            listener(before, obj, deleted)
