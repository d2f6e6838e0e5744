"""Copies into a recording the container logs that the profiles ask for, each line once and masked."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from eventwatch.cluster.api.client import Failure, Refused
from eventwatch.cluster.api.link import Link
from eventwatch.cluster.api.logs import AT_ONCE, read_log
from eventwatch.model.text import cut
from eventwatch.model.times import format_time
from eventwatch.model.view import LogQuery
from eventwatch.recording.format import Line
from eventwatch.recording.scrub import LogScrubber
from eventwatch.store.logs import ContainerRun, LogLine, split_log

_TRIES = 3
_LONGEST_LINE = 256 << 10
_LINES_AT_ONCE = 8
"""Of the longest, so that even with every character escaped a recording's line stays within its limit."""


@dataclass
class _Copy:
    """How far one run's log has been copied."""

    last: LogLine | None = None
    busy: bool = False
    scrub: LogScrubber = field(default_factory=LogScrubber)


class LogCopier:
    def __init__(self, cluster: str, link: Link, write: Callable[[Line], None], warn: Callable[[str], None]) -> None:
        self._cluster = cluster
        self._link = link
        self._write = write
        self._warn = warn
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._copies: dict[tuple[str, str], dict[ContainerRun, _Copy]] = {}
        self.under_way = 0

    def copy(self, query: LogQuery, run: ContainerRun) -> None:
        copy = self._copies.setdefault((query.pod.namespace, query.pod.name), {}).setdefault(run, _Copy())
        if not copy.busy:
            copy.busy = True
            self.under_way += 1
            self._link.spawn(self._copy(query, run, copy))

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
        if copy.last in lines:
            del lines[: len(lines) - lines[::-1].index(copy.last)]
        if lines:
            copy.last = lines[-1]
            for text in await asyncio.to_thread(_batches, lines, copy.scrub):
                line = Line("", "LOG", self._cluster or None, container=run.container, restart=run.restart, text=text)
                line.namespace, line.pod = query.pod.namespace, query.pod.name
                self._write(line)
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
