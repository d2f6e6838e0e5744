"""The recorder's watches. Each keeps one part of a cluster, filtered, and tells of every change to it."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from eventwatch.cluster.caches.objects import scope_of
from eventwatch.cluster.watching.shard import Shard
from eventwatch.model.objects import LOCAL, Json, Kind
from eventwatch.model.view import Query, Waker
from eventwatch.recording.format import Coverage
from eventwatch.recording.kept import ObjectFilter


class _Kept(NamedTuple):
    uid: str
    version: str
    raw: msgspec.Raw


class PartWatch:
    """Also the Sink of its Watch. After a list, it tells only how that differs from what it had."""

    def __init__(
        self,
        shard: Shard,
        part: Coverage,
        keep: ObjectFilter,
        wanted: Callable[[Json], bool],
        on_change: Callable[["PartWatch", str, msgspec.Raw], None],
        on_state: Waker,
    ) -> None:
        self.part = part
        self.kind = Kind(part.api_version, part.kind)
        self.recorded = False
        """Its first list is complete, and the recording says so."""
        self._filter = keep
        self._wanted = wanted
        self._on_change = on_change
        self._objects: dict[tuple[str, str], _Kept] = {}
        self._listing: dict[tuple[str, str], _Kept] = {}
        scope = scope_of(Query(LOCAL, self.kind, part.namespace, labels=part.labels))
        self.watch = shard.watch(self.kind, scope, self, lambda _: on_state())

    def objects(self) -> list[msgspec.Raw]:
        return [kept.raw for kept in self._objects.values()]

    def names_in(self, namespace: str) -> list[str]:
        return [name for own, name in self._objects if own == namespace]

    def __len__(self) -> int:
        return len(self._objects)

    def begin(self) -> None:
        self._listing = {}

    def listed(self, raw: msgspec.Raw) -> None:
        obj = msgspec.json.decode(raw)
        if self._wanted(obj):
            self._listing[_name(obj)] = self._keep(obj)

    def commit(self) -> None:
        listing, self._listing = self._listing, {}
        for name, kept in list(self._objects.items()):
            if name not in listing or listing[name].uid != kept.uid:
                del self._objects[name]
                # Otherwise another watch has taken it over.
                if self._wanted(msgspec.json.decode(kept.raw)):
                    self._on_change(self, "DELETED", kept.raw)
        for name, kept in listing.items():
            self._put(name, kept)

    def changed(self, raw: msgspec.Raw, deleted: bool) -> str:
        obj = msgspec.json.decode(raw)
        if self._wanted(obj):
            if deleted:
                self._objects.pop(_name(obj), None)
                self._on_change(self, "DELETED", self._keep(obj).raw)
            else:
                self._put(_name(obj), self._keep(obj))
        return str(obj["metadata"].get("resourceVersion", ""))

    def _keep(self, obj: Json) -> _Kept:
        meta = obj["metadata"]
        raw = msgspec.Raw(msgspec.json.encode(self._filter(self.kind, obj)))
        return _Kept(meta.get("uid", ""), meta.get("resourceVersion", ""), raw)

    def _put(self, name: tuple[str, str], kept: _Kept) -> None:
        before, self._objects[name] = self._objects.get(name), kept
        if not before or before.version != kept.version:
            self._on_change(self, "MODIFIED" if before else "ADDED", kept.raw)


def _name(obj: Json) -> tuple[str, str]:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]
