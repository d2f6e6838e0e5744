"""The container logs of a cluster that is held in memory: read once, or followed."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from eventwatch.model.logs import FollowQuery, LogSource
from eventwatch.model.objects import Json, Obj, Ref
from eventwatch.model.view import Clock, LogQuery, Unknown
from eventwatch.store.feeds import TOMBSTONE_SECONDS, Subscriptions
from eventwatch.store.following import Audience, FollowedLogs
from eventwatch.store.logs import ContainerRun, LogLine, PodLogs, query_for, served


class LogCluster(Protocol):
    @property
    def clock(self) -> Clock: ...

    def pod(self, ref: Ref) -> Obj | None: ...

    def logs_unknown(self, pod: Ref, optional: bool) -> Unknown | None: ...


class MemoryLogs(Subscriptions[LogQuery]):
    """As on a live cluster, a log is read once for each query, and later lines do not change that answer."""

    def __init__(self, cluster: LogCluster) -> None:
        super().__init__()
        self._cluster = cluster
        self.by_pod: dict[tuple[str, str], PodLogs] = {}
        self.followed = MemoryFollowedLogs(self)
        self.unwritten: Callable[[LogQuery, ContainerRun, bool], Iterable[LogLine]] = lambda *_: ()
        """Gives the lines that a run, ended or not, has logged by now and that have not been added yet."""
        self._answers: dict[LogQuery, Sequence[Json]] = {}
        self._unasked_since: dict[LogQuery, float] = {}

    def add(self, namespace: str, pod: str, run: ContainerRun, lines: list[LogLine]) -> None:
        self.by_pod.setdefault((namespace, pod), PodLogs()).add(run, lines)
        self.followed.added(namespace, pod, run, lines)

    def lines(self, query: LogQuery) -> Iterable[LogLine] | Unknown:
        """All that is held of the run that the query means. Reading once and following both go through here."""
        return self.unknown(query) or self._logs(query).lines(self.run_for(query)[0])

    def unknown(self, query: LogQuery) -> Unknown | None:
        return self._cluster.logs_unknown(query.pod, query.optional)

    def find(self, query: LogQuery) -> Sequence[Json] | Unknown:
        if query not in self._answers:
            if isinstance(lines := self.lines(query), Unknown):
                return lines
            unwritten = self.unwritten(query, *self.run_for(query)) if self._pod(query) else ()
            text = served(itertools.chain(lines, unwritten), query)
            self._answers[query] = query.reader(text) if text else ()
        return self._answers[query]

    def run_for(self, query: LogQuery) -> tuple[ContainerRun, bool]:
        """The run that the query means, and whether it is known to have ended."""
        return self._logs(query).run_for(query, self._pod(query))

    def _logs(self, query: LogQuery) -> PodLogs:
        return self.by_pod.get((query.pod.namespace, query.pod.name)) or PodLogs()

    def _pod(self, query: LogQuery) -> Obj | None:
        return self._cluster.pod(query.pod)

    def _first_asked(self, query: LogQuery) -> None:
        oldest = self._cluster.clock() - TOMBSTONE_SECONDS
        for expired in list(itertools.takewhile(lambda old: self._unasked_since[old] < oldest, self._unasked_since)):
            del self._unasked_since[expired]
            self._answers.pop(expired, None)
        self._unasked_since.pop(query, None)

    def _last_left(self, query: LogQuery) -> None:
        self._unasked_since[query] = self._cluster.clock()


class MemoryFollowedLogs(FollowedLogs):
    def __init__(self, logs: MemoryLogs) -> None:
        super().__init__()
        self._logs = logs
        self._unread: dict[FollowQuery, list[LogSource]] = {}

    def added(self, namespace: str, pod: str, run: ContainerRun, lines: list[LogLine]) -> None:
        for source, audience in list(self.audiences.items()):
            same_run = run.container in ("", source.container) and run.restart in (None, source.restart)
            if same_run and (source.pod.namespace, source.pod.name) == (namespace, pod):
                for query in self.hand_out(source, lines, audience):
                    self.wake(query)

    def unknown(self, query: FollowQuery) -> Unknown | None:
        unknown, alone = None, Audience([query])
        for source in query.sources:
            asked = query_for(source, query.since, query.optional)
            if source in self._unread[query]:
                if isinstance(lines := self._logs.lines(asked), Unknown):
                    # A dump seldom has the log of a container's previous run.
                    unknown = unknown if source.previous else lines
                    continue
                self._unread[query].remove(source)
                self.hand_out(source, (line for line in lines if not line.time or line.time >= query.since), alone)
            self._read_ahead(query, source, alone)
        return unknown

    def _read_ahead(self, query: FollowQuery, source: LogSource, audience: Audience) -> None:
        run = ContainerRun(source.container, source.restart)
        lines = self._logs.unwritten(query_for(source, query.since, query.optional), run, not source.running)
        self.hand_out(source, lines, audience)

    def _first_asked(self, query: FollowQuery) -> None:
        super()._first_asked(query)
        self._unread[query] = list(query.sources)

    def _last_left(self, query: FollowQuery) -> None:
        del self._unread[query]
        super()._last_left(query)
