"""Reads a container's log as it grows: what it holds so far in one request, and then a stream that stays open."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from eventwatch.cluster.api.client import Failure, Refused
from eventwatch.cluster.api.link import Link, Trouble
from eventwatch.cluster.api.logs import AT_ONCE, COLLECTED, SINCE_BYTES, log_path
from eventwatch.cluster.caches.log_failures import after_failure
from eventwatch.model.logs import LogSource
from eventwatch.model.times import format_time
from eventwatch.model.view import Unknown
from eventwatch.store.logs import LogLine, split_log

OPERATOR_STREAMS = 16
POD_STREAMS = 24
"""Open streams on one cluster: of logs that operations share, and of their own pods. Other logs are read in turn."""
_TURN = 0.2
"""The pause between two reads of logs that have no stream."""
_CHUNK = 64 << 10
_LONGEST_LINE = 256 << 10
_GATHER = 0.1
_TRIES = 3


class Limits:
    """What all the logs of one cluster share."""

    def __init__(self) -> None:
        self.first_reads = asyncio.Semaphore(AT_ONCE)
        self.polls = asyncio.Lock()
        self.streams = {True: asyncio.Semaphore(OPERATOR_STREAMS), False: asyncio.Semaphore(POD_STREAMS)}


class LogStream:
    """Gives `take` each line from `since` on. After a break, the lines of the last second come again."""

    def __init__(
        self,
        link: Link,
        limits: Limits,
        source: LogSource,
        take: Callable[[list[LogLine]], None],
        on_state: Callable[[], None],
    ) -> None:
        self._link = link
        self._limits = limits
        self._source = source
        self._take = take
        self._on_state = on_state
        self._position = 0.0
        self._task: asyncio.Task[None] | None = None
        self.shared = False
        """It is an operator's, which many operations read."""
        self.optional = False
        self._is_following = False
        self.unknown: Unknown | None = Unknown.LOADING
        self.trouble: Trouble | None = None

    def start(self, since: float) -> None:
        self.close()
        self._position, self.unknown = since, self.unknown or Unknown.LOADING
        self._task = self._link.spawn(self._run())

    def catch_up(self) -> None:
        """Reads at once what has been logged since the last read, unless a stream is bringing it."""
        if not (self._is_following or self.unknown) and self._link.follow and self._source.running:
            self.start(self._position)

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        link, tries = self._link, 0
        while True:
            began, pause, unknown = time.monotonic(), link.timing.retry, None
            try:
                if not await self._read_on() and self.unknown and (tries := tries + 1) < _TRIES:
                    unknown, pause = Unknown.LOADING, 0.5
                else:
                    pause = 0 if self.unknown else pause - (time.monotonic() - began)
                self.trouble = link.note(self.trouble, None)
            except Failure as failure:
                self.trouble, unknown, pause = after_failure(
                    link, failure, self._source.pod.namespace, began, self.trouble, optional=self.optional
                )
            if unknown is not self.unknown:
                self.unknown = unknown
                self._on_state()
            if not unknown and not (link.follow and self._source.running):
                return
            await asyncio.sleep(pause)

    async def _read_on(self) -> bool:
        """False if the node has failed to give the log. Raises only what is the API server's doing."""
        limits = self._limits
        try:
            if self.unknown:
                async with limits.first_reads:
                    await self._read(follow=False)
            elif not limits.streams[self.shared].locked():
                async with limits.streams[self.shared]:
                    self._is_following = True
                    try:
                        await self._read(follow=True)
                    finally:
                        self._is_following = False
            else:
                async with limits.polls:
                    await asyncio.sleep(_TURN)
                    await self._read(follow=False)
        except Failure as failure:
            status = failure.status if isinstance(failure, Refused) else 0
            if status == 403:
                raise
            if status not in (400, 404):  # With these, the pod, its container or its node is not there to ask.
                # An error or a silence looks the same from the node and from the API server, so ask the latter alone.
                await self._link.client.call("GET", "/version")
                return False
        return True

    async def _read(self, *, follow: bool) -> None:
        source, timing = self._source, self._link.timing
        options: dict[str, object] = {"container": source.container, "timestamps": "true"}
        options |= {"sinceTime": format_time(max(1, self._position))}
        options |= {"previous": "true"} if source.previous else {}
        options |= {"follow": "true"} if follow else {"limitBytes": SINCE_BYTES}
        # A log may be silent for hours, which looks like a dead connection. So a silent stream is opened again.
        request = self._link.client.stream(log_path(source.pod), options, silence=timing.watch if follow else None)
        rest, overlong = b"", False
        with contextlib.suppress(TimeoutError):  # The part that has arrived is used.
            async with asyncio.timeout(None if follow else timing.log), request as response:
                while chunk := await response.content.read(_CHUNK):
                    is_full = len(chunk) == _CHUNK
                    if overlong:
                        _, newline, after = chunk.partition(b"\n")
                        chunk, overlong = newline + after, not newline
                    whole, _, rest = (rest + chunk).rpartition(b"\n")
                    overlong |= len(rest) > _LONGEST_LINE
                    self._deliver(whole)
                    # Lines that come one by one are gathered, which costs far less than a wake-up for each.
                    await asyncio.sleep(_GATHER if follow and not is_full else 0)
                self._deliver(rest)

    def _deliver(self, data: bytes) -> None:
        if data and not data.startswith(COLLECTED):
            lines = split_log(data.decode(errors="replace"), stamped=True)
            self._position = max(self._position, lines[-1].time or 0)
            self._take(lines)
