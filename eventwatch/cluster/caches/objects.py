"""The objects of one kind on a live cluster: each query is served by a watch that is open while somebody asks."""

import re
import time
from collections.abc import Collection, Sequence
from typing import cast

from eventwatch.cluster.api.link import Link
from eventwatch.cluster.watching.scopes import Scopes
from eventwatch.cluster.watching.shard import Shard
from eventwatch.cluster.watching.watch import Watch, WatchScope
from eventwatch.kinds.registry import decoder
from eventwatch.model.objects import Kind, Obj
from eventwatch.model.view import Query, Unknown, Waker
from eventwatch.store.feeds import ObjectFeed
from eventwatch.store.objects import Cache, Listener

_LABEL = re.compile(r"(?:[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII)


def selector(labels: Sequence[tuple[str, str | None]]) -> str:
    return ",".join(key if value is None else f"{key}={value}" for key, value in labels)


def scope_of(query: Query) -> WatchScope:
    # Within a namespace one watch serves every query. Across all namespaces, the server selects by the labels.
    if query.namespace or not query.labels:
        return WatchScope(query.namespace)
    # The server refuses a value that no label can have, so such a value is compared only in the cache.
    return WatchScope(
        "", selector([(key, value if _LABEL.fullmatch(value or "") else None) for key, value in query.labels])
    )


class LiveObjects(ObjectFeed):
    def __init__(self, link: Link, kind: Kind, ignored_annotations: Collection[str]) -> None:
        super().__init__(time.monotonic, link.timing.tombstone)
        self._follows = link.follow
        decode = decoder(kind, ignored_annotations)
        self.scopes = Scopes(link, kind, lambda _: Cache(decode, self.changed), self._state_changed)
        self.listed_alone: set[str] = set()
        """Names for which a command that looks once does not list the namespace. To be set before they are asked."""
        self._on_state: dict[WatchScope, list[Waker]] = {}

    def follow(self, scope: WatchScope, shard: Shard, listener: Listener, on_state: Waker) -> Watch:
        """A watch that stays open, and tells of every change."""
        watch = self.scopes.keep(scope, shard)
        cast("Cache", watch.sink).listeners.append(listener)
        self._on_state.setdefault(scope, []).append(on_state)
        return watch

    def find(self, query: Query) -> Sequence[Obj] | Unknown:
        watch = self.scopes.serving(self._scope(query))
        return watch if isinstance(watch, Unknown) else cast("Cache", watch.sink).find(query)

    def _scope(self, query: Query) -> WatchScope:
        # A command that looks once should not list 5,000 Nodes to see one. Many names are merged like namespaces.
        if not self._follows and query.name and (not query.namespace or query.name in self.listed_alone):
            return WatchScope(query.namespace, name=query.name)
        return scope_of(query)

    def _wanted(self, query: Query) -> None:
        self.scopes.want(self._scope(query), optional=query.optional)

    def _released(self, query: Query) -> None:
        self.scopes.release(self._scope(query), optional=query.optional)

    def _state_changed(self, scope: WatchScope) -> None:
        for wake in self._on_state.get(scope, ()):
            wake()
        self.wake_where(lambda query: scope in (WatchScope(), self._scope(query)))
