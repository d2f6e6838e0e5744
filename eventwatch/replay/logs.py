"""Copies into a recording the container logs that the profiles ask for, each line once and masked."""

import asyncio
import itertools
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from eventwatch.cluster.api.client import Failure, Refused
from eventwatch.cluster.api.link import Link
from eventwatch.cluster.api.logs import AT_ONCE, read_log
from eventwatch.cluster.caches.log_streams import Limits, LogStream
from eventwatch.model.logs import LogSource
from eventwatch.model.objects import Ref
from eventwatch.model.text import cut
from eventwatch.model.times import format_time
from eventwatch.model.view import LogQuery
from eventwatch.recording.format import Line
from eventwatch.recording.scrub import LogScrubber
from eventwatch.store.logs import ContainerRun, LogLine, split_log

_TRIES = 3
_LINGER = 5.0
"""A stream stays open this long after it was last needed, for the lines that come with the end of an operation."""
_LONGEST_LINE = 256 << 10
_LINES_AT_ONCE = 8
"""Of the longest, so that even with every character escaped a recording's line stays within its limit."""


@dataclass
class _Copy:
    """How far one run's log has been copied."""

    last: LogLine | None = None
    busy: bool = False
    """It is being read, once or as a stream."""
    scrub: LogScrubber = field(default_factory=LogScrubber)

    def new_among(self, lines: list[LogLine]) -> list[LogLine]:
        """Notes them as copied. A log is served from a whole second on, so some lines come twice."""
        if self.last in lines:
            lines = lines[len(lines) - lines[::-1].index(self.last) :]
        copied = (self.last and self.last.time) or 0
        lines = list(itertools.dropwhile(lambda line: line.time and line.time < copied, lines))
        self.last = lines[-1] if lines else self.last
        return lines


class LogCopier:
    def __init__(self, cluster: str, link: Link, write: Callable[[Line], None], warn: Callable[[str], None]) -> None:
        self._cluster = cluster
        self._link = link
        self._write = write
        self._warn = warn
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._copies: dict[tuple[str, str], dict[ContainerRun, _Copy]] = {}
        self._limits = Limits()
        self._streams: dict[LogSource, tuple[LogStream, _Copy]] = {}
        self._wanted_at: dict[LogSource, float] = {}
        self.under_way = 0

    def copy(self, query: LogQuery, run: ContainerRun) -> None:
        copy = self._copy_of(query.pod, run)
        if not copy.busy:
            copy.busy = True
            self.under_way += 1
            self._link.spawn(self._copy(query, run, copy))

    def follow(self, sources: Collection[LogSource]) -> None:
        """Streams these logs from where their copies end, so that a pod's last lines are had before it is deleted."""
        now = time.monotonic()
        self._wanted_at |= dict.fromkeys(sources, now)
        for source in [source for source, at in self._wanted_at.items() if at < now - _LINGER]:
            del self._wanted_at[source]
            if source in self._streams:
                stream, copy = self._streams.pop(source)
                stream.close()
                copy.busy = False
        for source in sources:
            run = ContainerRun(source.container, source.restart)
            if source.running and not (copy := self._copy_of(source.pod, run)).busy:
                stream = LogStream(
                    self._link, self._limits, source, partial(self._take, source.pod, run, copy), lambda: None
                )
                stream.optional, copy.busy, self._streams[source] = True, True, (stream, copy)
                stream.start((copy.last and copy.last.time) or 1)

    def _copy_of(self, pod: Ref, run: ContainerRun) -> _Copy:
        return self._copies.setdefault((pod.namespace, pod.name), {}).setdefault(run, _Copy())

    def _take(self, pod: Ref, run: ContainerRun, copy: _Copy, lines: list[LogLine]) -> None:
        self._write_batches(pod, run, _batches(copy.new_among(lines), copy.scrub))

    def _write_batches(self, pod: Ref, run: ContainerRun, batches: list[str]) -> None:
        for text in filter(None, batches):
            line = Line("", "LOG", self._cluster or None, container=run.container, restart=run.restart, text=text)
            line.namespace, line.pod = pod.namespace, pod.name
            self._write(line)

    def forget(self, namespace: str, pod: str) -> None:
        self._copies.pop((namespace, pod), None)

    async def _copy(self, query: LogQuery, run: ContainerRun, copy: _Copy) -> None:
        if copy.last and copy.last.time:
            query = query._replace(since=copy.last.time)
        elif query.since is not None:
            # An operator's log is copied from its beginning, since the next operation to ask may be an older one.
            query = query._replace(since=1)
        async with self._turns:
            lines = split_log(await self._read(query), stamped=True)
        self._write_batches(query.pod, run, await asyncio.to_thread(_batches, copy.new_among(lines), copy.scrub))
        copy.busy = False
        self.under_way -= 1

    async def _read(self, query: LogQuery) -> str:
        for tries_left in reversed(range(_TRIES)):
            try:
                return await read_log(self._link, query, timestamps=True)
            except Failure as failure:
                status = failure.status if isinstance(failure, Refused) else 0
                if status in (400, 404):
                    break  # The pod, its container or its node is not there to ask.
                if status == 403:
                    self._warn(f"may not get pods/log in namespace {query.pod.namespace}; those logs are left out")
                    break
                if tries_left:
                    await asyncio.sleep(0.5)
                else:
                    self._warn(f"cannot read the log of {query.pod}: {failure}")
        return ""


def _batches(lines: list[LogLine], scrub: LogScrubber) -> list[str]:
    batches: list[list[str]] = [[]]
    size, now = 0, time.time()
    for line in lines:
        text = f"{format_time(line.time or now, 'microseconds')} {cut(scrub(line.text), _LONGEST_LINE)}\n"
        if (size := size + len(text)) > _LINES_AT_ONCE * _LONGEST_LINE:
            batches.append([])
            size = len(text)
        batches[-1].append(text)
    return ["".join(batch) for batch in batches]
