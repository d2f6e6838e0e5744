"""Who is woken by which change. A feed answers questions about one cluster, and remembers who asked them.

Live clusters and copies in memory subclass these with where the data comes from. Askers are kept in the order in which
they came, so that a replay wakes them in the same order each time.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from eventwatch.model.events import Event, EventSummary, Occurrence, subjects
from eventwatch.model.objects import Obj, Ref
from eventwatch.model.view import Clock, Query, Unknown, Waker
from eventwatch.store.events import EventStore
from eventwatch.store.objects import Index
from eventwatch.store.shapes import Key, Shape, keys_of

KeyT = TypeVar("KeyT", bound=Hashable)

TOMBSTONE_SECONDS = 60.0
_MOST_TOMBSTONES = 2000


class Subscriptions(Generic[KeyT]):
    def __init__(self) -> None:
        self.askers: dict[KeyT, dict[Waker, None]] = {}

    def subscribe(self, key: KeyT, wake: Waker) -> None:
        if key not in self.askers:
            self.askers[key] = {}
            self._first_asked(key)
        self.askers[key][wake] = None

    def unsubscribe(self, key: KeyT, wake: Waker) -> None:
        self.askers[key].pop(wake, None)
        if not self.askers[key]:
            del self.askers[key]
            self._last_left(key)

    def wake(self, key: KeyT) -> None:
        for wake in self.askers.get(key, ()):
            wake()

    def wake_where(self, affected: Callable[[KeyT], bool]) -> None:
        for key in filter(affected, self.askers):
            self.wake(key)

    def _first_asked(self, key: KeyT) -> None:
        pass

    def _last_left(self, key: KeyT) -> None:
        pass


class ObjectFeed(Subscriptions[Query], ABC):
    """The objects of one kind, and the last state of those that were deleted a moment ago."""

    def __init__(self, clock: Clock, tombstone_seconds: float = TOMBSTONE_SECONDS) -> None:
        super().__init__()
        self._clock = clock
        self._tombstone_seconds = tombstone_seconds
        self._queries: dict[Shape, dict[Key, list[Query]]] = {}
        self._gone = Index(lambda obj: obj.metadata.uid)
        self._deletions: deque[tuple[float, Obj]] = deque()

    @abstractmethod
    def find(self, query: Query) -> Sequence[Obj] | Unknown: ...

    def gone(self, query: Query) -> Sequence[Obj]:
        self.sweep()
        return self._gone.find(query) if self._deletions else ()

    def changed(self, before: Obj | None, obj: Obj, deleted: bool) -> None:
        if deleted:
            self._gone.add(obj)
            self._deletions.append((self._clock(), obj))
            self.sweep()
        for shape, queries in self._queries.items():
            for key in shape.keys_of(obj) + (shape.keys_of(before) if before else []):
                for query in queries.get(key, ()):
                    self.wake(query)

    def sweep(self) -> None:
        deletions = self._deletions
        while deletions and (
            deletions[0][0] <= self._clock() - self._tombstone_seconds or len(deletions) > _MOST_TOMBSTONES
        ):
            self._gone.remove(deletions.popleft()[1])

    def _first_asked(self, query: Query) -> None:
        for key in keys_of(query):
            self._queries.setdefault(Shape.of(query), {}).setdefault(key, []).append(query)
        self._wanted(query)

    def _last_left(self, query: Query) -> None:
        shape = Shape.of(query)
        for key in keys_of(query):
            queries = self._queries[shape]
            queries[key].remove(query)
            if not queries[key]:
                del queries[key]
            if not queries:
                del self._queries[shape]
        self._released(query)

    def _wanted(self, query: Query) -> None:
        """Somebody has begun to ask this."""

    def _released(self, query: Query) -> None:
        """Nobody asks this any more."""


class EventSubject(NamedTuple):
    ref: Ref
    uid: str

    @property
    def namespace(self) -> str:
        """Where its events are posted."""
        return self.ref.namespace or "default"


class Repeat(NamedTuple):
    subject: str
    reason: str


class EventFeed(ABC):
    """The events of one cluster. An asker is woken by news, and by a mere repeat only if it has asked for that."""

    def __init__(self, clock: Clock, store: EventStore) -> None:
        self._clock = clock
        self.store = store
        self._askers: dict[str, list[tuple[EventSubject, Waker]]] = {}
        self._repeats: Subscriptions[Repeat] = Subscriptions()
        self._incomplete: dict[EventSubject, Unknown] = {}
        """Those whose events are being listed again. They are woken when that list ends, not for each event."""

    @abstractmethod
    def unknown(self, awaited: EventSubject) -> Unknown | None:
        """Why there is no answer, if there is none."""

    def find(self, awaited: EventSubject) -> Sequence[EventSummary] | Unknown:
        """To be called once subscribed."""
        if unknown := self.unknown(awaited):
            return unknown
        by_uid, by_name = map(self.store.summaries, subjects(*awaited))
        both = {key: by_uid[key].merged(summary) if key in by_uid else summary for key, summary in by_name.items()}
        return list((by_uid | both).values())

    def add(self, event: Event) -> None:
        occurrence = Occurrence.of(event, self._clock())
        for subject in event.subjects:
            self._add(subject, occurrence)

    def _add(self, subject: str, occurrence: Occurrence) -> None:
        if self._repeats.askers and (repeat := Repeat(subject, occurrence.reason)) in self._repeats.askers:
            summary = self.store.summaries(subject).get((occurrence.warning, occurrence.reason))
            if summary and occurrence.observed > summary.newest.observed:
                self._repeats.wake(repeat)
        if self.store.add(subject, occurrence):
            for awaited, wake in self._askers[subject]:
                if awaited not in self._incomplete:
                    wake()

    def subscribe(self, key: EventSubject | Repeat, wake: Waker) -> None:
        if isinstance(key, Repeat):
            self._repeats.subscribe(key, wake)
            return
        self._wanted(key)
        for subject in subjects(*key):
            if subject not in self._askers:
                self.store.pin(subject)
            self._askers.setdefault(subject, []).append((key, wake))

    def unsubscribe(self, key: EventSubject | Repeat, wake: Waker) -> None:
        if isinstance(key, Repeat):
            self._repeats.unsubscribe(key, wake)
            return
        for subject in subjects(*key):
            self._askers[subject].remove((key, wake))
            if not self._askers[subject]:
                del self._askers[subject]
                self.store.unpin(subject)
        self._released(key)

    def wake_in(self, namespace: str) -> None:
        """Wakes all who ask about that namespace, or about any if it is empty."""
        for askers in self._askers.values():
            for awaited, wake in askers:
                if namespace in ("", awaited.namespace):
                    wake()

    @abstractmethod
    def _wanted(self, awaited: EventSubject) -> None:
        """Called for each asker, before the subject is pinned."""

    @abstractmethod
    def _released(self, awaited: EventSubject) -> None:
        """Called for each asker that leaves."""
