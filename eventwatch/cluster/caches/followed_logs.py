"""The followed logs of a live cluster: one stream for each container, however many operations read it."""

import asyncio
import time
from collections import deque
from functools import partial

from eventwatch.cluster.api.link import Link, Trouble
from eventwatch.cluster.caches.log_streams import Limits, LogStream
from eventwatch.model.logs import FollowQuery, LogSource
from eventwatch.model.view import Unknown
from eventwatch.store.following import Audience, FollowedLogs
from eventwatch.store.logs import LogLine

RECENT_BYTES = 512 << 10
"""Of an operator's log. A new operation is seen a moment after its first lines, and finds them here."""
_EARLIER = 60.0
"""A stream starts this long before its first operation, which is seldom the oldest."""


class _Container:
    def __init__(self) -> None:
        self.stream: LogStream
        self.recent: deque[LogLine] = deque()
        self.recent_bytes = 0
        self.recent_since = 0.0
        """`recent` has every line after this time."""
        self.behind: set[FollowQuery] = set()
        """Those that have yet to be given the lines from before they asked."""
        self.reading: set[FollowQuery] = set()
        """Those for which the stream has been started again."""
        self.unreadable = False
        self.starts = 0
        self.start: asyncio.TimerHandle | None = None


class LiveFollowedLogs(FollowedLogs):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self.limits = Limits()
        self.containers: dict[LogSource, _Container] = {}

    def troubles(self) -> list[Trouble]:
        return [trouble for source in self.audiences if (trouble := self.containers[source].stream.trouble)]

    def unknown(self, query: FollowQuery) -> Unknown | None:
        for container in map(self.containers.__getitem__, query.sources):
            # What was read before an outage still holds.
            if container.unreadable:
                return Unknown.UNREADABLE
            if query in container.behind or query in container.reading:
                return Unknown.LOADING
        return None

    def sweep(self) -> None:
        for source in self.containers.keys() - self.audiences.keys():
            container = self.containers.pop(source)
            container.stream.close()
            if container.start:
                container.start.cancel()

    def _first_asked(self, query: FollowQuery) -> None:
        earlier = [each for source in query.sources for each in self._asked_by_holder(query, source)]
        super()._first_asked(query)
        for source in query.sources:
            if not (container := self.containers.get(source)):
                container = self.containers[source] = _Container()
                take, on_state = partial(self._take, source, container), partial(self._state_changed, source)
                container.stream = LogStream(self._link, self.limits, source, take, on_state)
                container.stream.optional, container.recent_since = query.optional, time.time()
            container.stream.shared |= bool(query.rule.keys)
            container.stream.optional &= query.optional
            if query.has_failed:
                container.stream.catch_up()
            waiting = container.behind, container.reading
            if any(source in each.sources and not any(each in queries for queries in waiting) for each in earlier):
                # Its digest has had this container's lines all along.
                if query.has_failed and container.stream.unknown:
                    container.reading.add(query)
                continue
            if container.starts and container.stream.shared and container.recent_since < query.since:
                self.hand_out(source, (line for line in container.recent if _is_since(line, query)), Audience([query]))
                if container.stream.unknown:
                    container.reading.add(query)
            else:
                container.behind.add(query)
                self._start_soon(source, container)

    def _asked_by_holder(self, query: FollowQuery, source: LogSource) -> list[FollowQuery]:
        audience = self.audiences.get(source)
        alike = audience.by_keys.get(query.rule.keys, {}).get(query.values[0], ()) if audience else ()
        same = (query.holder, query.values)
        return [each for each in alike if (each.holder, each.values) == same and each.since <= query.since]

    def _last_left(self, query: FollowQuery) -> None:
        super()._last_left(query)
        for source in query.sources:
            self.containers[source].behind.discard(query)
            self.containers[source].reading.discard(query)

    def _start_soon(self, source: LogSource, container: _Container) -> None:
        """Operations come in crowds, as at start-up, and one read from the oldest one's start serves them all."""
        if not container.start and not container.reading:
            delay = min(2.0, 0.25 * container.starts)
            container.start = asyncio.get_running_loop().call_later(delay, self._start, source, container)

    def _start(self, source: LogSource, container: _Container) -> None:
        container.start = None
        if container.behind:
            since = min(query.since for query in container.behind) - _EARLIER * container.stream.shared
            container.reading |= container.behind
            container.behind = set()
            container.recent.clear()
            container.recent_bytes, container.recent_since = 0, since
            container.starts += 1
            container.stream.start(since)

    def _take(self, source: LogSource, container: _Container, lines: list[LogLine]) -> None:
        if container.stream.shared:
            container.recent.extend(lines)
            container.recent_bytes += sum(len(line.text) + 100 for line in lines)
            while container.recent_bytes > RECENT_BYTES:
                dropped = container.recent.popleft()
                container.recent_bytes -= len(dropped.text) + 100
                container.recent_since = max(container.recent_since, dropped.time or 0)
        else:
            container.recent_since = time.time()
        if audience := self.audiences.get(source):
            for query in self.hand_out(source, lines, audience):
                if query not in container.reading:
                    self.wake(query)

    def _state_changed(self, source: LogSource) -> None:
        container = self.containers[source]
        if container.stream.unknown is Unknown.LOADING:
            return
        was_unreadable, container.unreadable = container.unreadable, container.stream.unknown is Unknown.UNREADABLE
        everybody = was_unreadable != container.unreadable and source in self.audiences
        for query in self.audiences[source].queries if everybody else container.reading:
            self.wake(query)
        if not container.stream.unknown:
            container.reading = set()
            if container.behind:
                self._start_soon(source, container)


def _is_since(line: LogLine, query: FollowQuery) -> bool:
    """A quick test, which spares parsing the lines about other operations."""
    return (line.time or query.since) >= query.since and any(
        all(value in line.text for value in values) for values in query.values
    )
