"""The objects of one watch, by name and by link."""

from collections.abc import Callable, Iterable

import msgspec

from eventwatch.model.objects import Obj
from eventwatch.model.view import Query

Listener = Callable[[Obj | None, Obj, bool], None]
"""Told the state before, if any, the state now, and whether that is the last one."""


class Index:
    """Objects that a Query can find without looking at the others. `key` says which of them are the same."""

    def __init__(self, key: Callable[[Obj], str]) -> None:
        self._key = key
        self.by_namespace: dict[str, dict[str, Obj]] = {}
        self._by_link: dict[str, dict[str, Obj]] = {}

    def add(self, obj: Obj) -> None:
        self.by_namespace.setdefault(obj.metadata.namespace, {})[self._key(obj)] = obj
        for link in obj.links():
            self._by_link.setdefault(link, {})[obj.metadata.uid] = obj

    def remove(self, obj: Obj) -> None:
        _discard(self.by_namespace, obj.metadata.namespace, self._key(obj))
        for link in obj.links():
            _discard(self._by_link, link, obj.metadata.uid)

    def shelves(self, namespace: str) -> Iterable[dict[str, Obj]]:
        return [self.by_namespace.get(namespace, {})] if namespace else self.by_namespace.values()

    def find(self, query: Query) -> list[Obj]:
        shelves = [self._by_link.get(query.link, {})] if query.link else self.shelves(query.namespace)
        found = [obj for shelf in shelves for obj in shelf.values() if query.matches(obj)]
        found.sort(key=lambda obj: (obj.metadata.namespace, obj.metadata.name))
        return found


def _discard(index: dict[str, dict[str, Obj]], outer: str, inner: str) -> None:
    if shelf := index.get(outer):
        shelf.pop(inner, None)
        if not shelf:
            del index[outer]


class Cache(Index):
    def __init__(self, decode: Callable[[msgspec.Raw], Obj], listener: Listener) -> None:
        super().__init__(lambda obj: obj.metadata.name)
        self._decode = decode
        self.listeners = [listener]
        self._listing: list[Obj] = []

    def __len__(self) -> int:
        return sum(map(len, self.by_namespace.values()))

    def find(self, query: Query) -> list[Obj]:
        if not query.name:
            return super().find(query)
        named = (shelf.get(query.name) for shelf in self.shelves(query.namespace))
        return [obj for obj in named if obj and query.matches(obj)]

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
        for obj in [obj for shelf in self.shelves("") for obj in shelf.values() if obj.metadata.uid not in uids]:
            self._put(obj, deleted=True)
        for obj in listing:
            self._put(obj, deleted=False)

    def changed(self, raw: msgspec.Raw, deleted: bool) -> str:
        obj = self._decode(raw)
        version, obj.metadata.resource_version = obj.metadata.resource_version, ""
        self._put(obj, deleted)
        return version

    def _same_name(self, obj: Obj) -> Obj | None:
        return self.by_namespace.get(obj.metadata.namespace, {}).get(obj.metadata.name)

    def _put(self, obj: Obj, deleted: bool) -> None:
        before = self._same_name(obj)
        if not deleted and (before is obj or before == obj):
            return
        if before:
            self.remove(before)
        if not deleted:
            self.add(obj)
        for listener in self.listeners:
            listener(before, obj, deleted)
