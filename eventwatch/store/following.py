"""Followed logs: each container's lines are read once, and handed to the digests of all the operations that ask.

Live clusters and copies in memory subclass FollowedLogs with where the lines come from.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable

from eventwatch.model.logs import FollowQuery, LogSource, LogSummary
from eventwatch.model.view import Unknown
from eventwatch.store.feeds import Subscriptions
from eventwatch.store.log_digest import LogDigest
from eventwatch.store.log_records import parse
from eventwatch.store.logs import LogLine

_LONGEST_PARSED = 256 << 10
_STAMP_DELAY = 2.0
"""The API's timestamp is finer than most programs' own, and is used if it comes at most this much later."""


class Audience:
    """The queries that read one container, by the values that a line must have."""

    def __init__(self, queries: Iterable[FollowQuery] = ()) -> None:
        self.queries: dict[FollowQuery, None] = {}
        self.by_keys: dict[tuple[str, ...], dict[tuple[str, ...], dict[FollowQuery, None]]] = {}
        for query in queries:
            self.add(query)

    def add(self, query: FollowQuery) -> None:
        self.queries[query] = None
        for values in query.values:
            self.by_keys.setdefault(query.rule.keys, {}).setdefault(values, {})[query] = None

    def remove(self, query: FollowQuery) -> None:
        del self.queries[query]
        for values in query.values:
            by_values = self.by_keys[query.rule.keys]
            del by_values[values][query]
            if not by_values[values]:
                del by_values[values]
            if not by_values:
                del self.by_keys[query.rule.keys]


class FollowedLogs(Subscriptions[FollowQuery], ABC):
    def __init__(self) -> None:
        super().__init__()
        self.audiences: dict[LogSource, Audience] = {}
        self._digests: dict[str, LogDigest] = {}
        self._holders: Counter[str] = Counter()

    @abstractmethod
    def unknown(self, query: FollowQuery) -> Unknown | None:
        """Brings the query's digest up to date as far as that can be done at once, and says why it is not."""

    def find(self, query: FollowQuery) -> LogSummary | Unknown:
        """To be called once subscribed."""
        unknown = self.unknown(query)
        return unknown or self._digests[query.holder].summary(query.since)

    def hand_out(self, source: LogSource, lines: Iterable[LogLine], audience: Audience) -> dict[FollowQuery, None]:
        """Returns the queries whose answers have changed."""
        changed: dict[FollowQuery, None] = {}
        groups, before = list(audience.by_keys.items()), 0.0
        for stamp, text in lines:
            record, time = parse(text[:_LONGEST_PARSED]), None
            for keys, by_values in groups:
                for query in by_values.get(tuple(map(record.text, keys)), ()):
                    time = before = time or _time_of(stamp, record.time, before) or query.since
                    if time >= query.since and self._digests[query.holder].add(record, text, time, source):
                        changed[query] = None
        return changed

    def _first_asked(self, query: FollowQuery) -> None:
        self._holders[query.holder] += 1
        if query.holder not in self._digests:
            self._digests[query.holder] = LogDigest(query.rule)
        for source in query.sources:
            self.audiences.setdefault(source, Audience()).add(query)

    def _last_left(self, query: FollowQuery) -> None:
        for source in query.sources:
            self.audiences[source].remove(query)
            if not self.audiences[source].queries:
                del self.audiences[source]
        self._holders[query.holder] -= 1
        if not self._holders[query.holder]:
            del self._holders[query.holder], self._digests[query.holder]


def _time_of(stamp: float | None, own: float | None, before: float) -> float:
    """When a line was logged, or 0. Lines keep their order, though they may have whole seconds or no time at all."""
    time = stamp if stamp and not (own and stamp - own > _STAMP_DELAY) else own or before
    return before + 1e-6 if before - 1 < time <= before and before else time
