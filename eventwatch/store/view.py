"""The View on any stores. It records what a diagnosis asks, which decides what is watched and what wakes the owner."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol, Self

from eventwatch.model.events import EventSummary, subjects
from eventwatch.model.logs import FollowQuery, LogSummary
from eventwatch.model.objects import Cluster, Json, Kind, Obj, Ref
from eventwatch.model.view import LogQuery, Query, Unknown, Waker
from eventwatch.store.feeds import EventFeed, EventSubject, ObjectFeed, Repeat
from eventwatch.store.following import FollowedLogs


class Feed(Protocol):
    def subscribe(self, key: Any, wake: Waker, /) -> None: ...

    def unsubscribe(self, key: Any, wake: Waker, /) -> None: ...


class LogFeed(Feed, Protocol):
    def find(self, query: LogQuery) -> Sequence[Json] | Unknown: ...

    @property
    def followed(self) -> FollowedLogs: ...


class ClusterFeeds(Protocol):
    """One cluster: a connection to it, or a copy in memory."""

    def objects(self, kind: Kind) -> ObjectFeed: ...

    @property
    def events(self) -> EventFeed: ...

    @property
    def logs(self) -> LogFeed: ...


class AllClusters(Protocol):
    def connection(self, cluster: Cluster) -> ClusterFeeds | None: ...

    @property
    def unconfigured(self) -> Feed:
        """By name, who asks about the clusters for which there is no connection."""


_NOTHING: frozenset[Query] = frozenset()
_NO_INTERESTS: Mapping[tuple[Feed, Hashable], None] = {}
"""Shared, since each of thousands of finished owners has a View."""


class TrackingView:
    """Each diagnosis runs inside `with view:`. What the last one asked and this one does not is let go."""

    __slots__ = ("_asked", "_before", "_clusters", "_lost", "_unanswered", "_unanswered_before", "_wake")

    def __init__(self, clusters: AllClusters, wake: Waker) -> None:
        self._clusters = clusters
        self._wake = wake
        # Dicts and not sets, so that a replay does the same things in the same order each time.
        self._asked: dict[tuple[Feed, Hashable], None] = {}
        self._before = _NO_INTERESTS
        self._unanswered = self._unanswered_before = _NOTHING
        self._lost = False

    def __enter__(self) -> Self:
        self._before, self._asked = self._asked, {}
        self._unanswered_before, self._unanswered, self._lost = self._unanswered, _NOTHING, False
        return self

    def __exit__(self, *_: object) -> None:
        if self._lost:
            # Something that had an answer has none now, so the diagnosis stopped early. All that it asked before is
            # kept: otherwise those events could expire meanwhile, and a finding would end for no reason.
            self._asked |= self._before
            self._unanswered |= self._unanswered_before
        for feed, key in self._before:
            if (feed, key) not in self._asked:
                feed.unsubscribe(key, self._wake)
        self._before, self._unanswered_before = _NO_INTERESTS, _NOTHING

    @property
    def unanswered(self) -> bool:
        """Some objects that were last asked for could not be read, or had yet to load."""
        return self._lost or bool(self._unanswered)

    def release(self) -> None:
        with self:
            pass

    def _ask(self, feed: Feed, key: Hashable) -> None:
        interest = feed, key
        if interest not in self._asked:
            self._asked[interest] = None
            if interest not in self._before:
                feed.subscribe(key, self._wake)

    def _connection(self, cluster: Cluster, optional: bool = False) -> ClusterFeeds | None:
        connection = self._clusters.connection(cluster)
        if not connection and not optional:
            self._ask(self._clusters.unconfigured, cluster.name)
        return connection

    def find(self, query: Query) -> Sequence[Obj] | Unknown:
        if not (connection := self._connection(query.cluster, query.optional)):
            return Unknown.UNREADABLE
        self._ask(feed := connection.objects(query.kind), query)
        answer = feed.find(query)
        if isinstance(answer, Unknown):
            if (feed, query) in self._before and query not in self._unanswered_before:
                self._lost = True
            else:
                self._unanswered |= {query}
        return answer

    def gone(self, query: Query) -> Sequence[Obj]:
        connection = self._connection(query.cluster, query.optional)
        return connection.objects(query.kind).gone(query) if connection else ()

    def events(self, ref: Ref, uid: str) -> Sequence[EventSummary] | Unknown:
        if not (connection := self._connection(ref.cluster)):
            return Unknown.UNREADABLE
        self._ask(connection.events, awaited := EventSubject(ref, uid))
        return connection.events.find(awaited)

    def await_repeat(self, ref: Ref, uid: str, reason: str) -> None:
        if connection := self._connection(ref.cluster):
            for subject in subjects(ref, uid):
                self._ask(connection.events, Repeat(subject, reason))

    def log(self, query: LogQuery) -> Sequence[Json] | Unknown:
        if not (connection := self._connection(query.pod.cluster, query.optional)):
            return Unknown.UNREADABLE
        self._ask(connection.logs, query)
        return connection.logs.find(query)

    def follow(self, query: FollowQuery) -> LogSummary | Unknown:
        if not (connection := self._connection(query.cluster, query.optional)):
            return Unknown.UNREADABLE
        self._ask(connection.logs.followed, query)
        return connection.logs.followed.find(query)
