"""The objects of one kind on one cluster, and who is to be woken when one of them changes."""

import re
import time
from collections import deque
from collections.abc import Collection, Sequence
from typing import cast

from eventwatch.cluster.api.link import Link
from eventwatch.cluster.watching.scopes import Scopes
from eventwatch.cluster.watching.watch import Watch, WatchScope
from eventwatch.kinds.registry import decoder
from eventwatch.model.objects import Kind, Obj
from eventwatch.model.view import Query, Unknown, Waker
from eventwatch.store.objects import Cache, Index, Listener

_MOST_TOMBSTONES = 2000
_LABEL = re.compile(r"(?:[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII)


def selector(labels: Sequence[tuple[str, str | None]]) -> str:
    return ",".join(key if value is None else f"{key}={value}" for key, value in labels)


def _scope(query: Query) -> WatchScope:
    # Within a namespace one watch serves every query. Across all of them, the server had better do the selecting.
    if query.namespace or not query.labels:
        return WatchScope(query.namespace)
    # It would refuse a value that no label can have. Left to the cache, that matches nothing.
    return WatchScope(
        "", selector([(key, value if _LABEL.fullmatch(value or "") else None) for key, value in query.labels])
    )


def _key(query: Query) -> str:
    return query.link or f"{query.namespace}:{query.name}"


class ObjectFeed:
    def __init__(self, link: Link, kind: Kind, ignored_annotations: Collection[str]) -> None:
        self._link = link
        decode = decoder(kind, ignored_annotations)
        self.scopes = Scopes(link, kind, lambda _: Cache(decode, self._changed), self._state_changed)
        self._queries: dict[str, list[Query]] = {}
        self._crowds: dict[Query, set[Waker]] = {}
        self._on_state: dict[WatchScope, list[Waker]] = {}
        self._gone = Index(lambda obj: obj.metadata.uid)
        self._burials: deque[tuple[float, Obj]] = deque()

    def follow(self, scope: WatchScope, listener: Listener, on_state: Waker) -> Watch:
        """A watch that stays open, and tells of every change."""
        watch = self.scopes.keep(scope)
        cast("Cache", watch.sink).listeners.append(listener)
        self._on_state.setdefault(scope, []).append(on_state)
        return watch

    def find(self, query: Query) -> Sequence[Obj] | Unknown:
        watch = self.scopes.serving(_scope(query))
        return watch if isinstance(watch, Unknown) else cast("Cache", watch.sink).find(query)

    def gone(self, query: Query) -> Sequence[Obj]:
        return self._gone.find(query) if self._burials else ()

    def subscribe(self, query: Query, wake: Waker) -> None:
        if query not in self._crowds:
            self._crowds[query] = set()
            self._queries.setdefault(_key(query), []).append(query)
            self.scopes.want(_scope(query))
        self._crowds[query].add(wake)

    def unsubscribe(self, query: Query, wake: Waker) -> None:
        self._crowds[query].discard(wake)
        if not self._crowds[query]:
            del self._crowds[query]
            self._queries[key := _key(query)].remove(query)
            if not self._queries[key]:
                del self._queries[key]
            self.scopes.release(_scope(query))

    def _changed(self, before: Obj | None, obj: Obj, deleted: bool) -> None:
        if deleted:
            self._gone.add(obj)
            self._burials.append((time.monotonic(), obj))
            self.sweep()
        if not self._queries:
            return
        namespace, name = obj.metadata.namespace, obj.metadata.name
        links = {*obj.links(), *(before.links() if before else ())}
        for key in {f"{namespace}:{name}", f"{namespace}:", f":{name}", ":", *links}:
            for query in self._queries.get(key, ()):
                if query.matches(obj) or (before and query.matches(before)):
                    for wake in self._crowds[query]:
                        wake()

    def _state_changed(self, scope: WatchScope) -> None:
        for wake in self._on_state.get(scope, ()):
            wake()
        for query, crowd in self._crowds.items():
            if scope in (WatchScope(), _scope(query)):
                for wake in crowd:
                    wake()

    def sweep(self) -> None:
        oldest = time.monotonic() - self._link.timing.tombstone
        while self._burials and (self._burials[0][0] < oldest or len(self._burials) > _MOST_TOMBSTONES):
            self._gone.remove(self._burials.popleft()[1])
