"""Reads container logs: each once, at once, and bounded in bytes, time and concurrency. Only excerpts are kept."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from eventwatch.cluster.client import Failure, Refused, segment
from eventwatch.cluster.link import Link, Trouble
from eventwatch.cluster.objects import Waker
from eventwatch.model.objects import Json
from eventwatch.model.times import format_time
from eventwatch.model.view import LogQuery, Unknown

TAIL_LINES = 2000
TAIL_BYTES = 4 << 20
SINCE_BYTES = 16 << 20
"""More than the 10 MiB at which a kubelet rotates: it cuts at the limit, and would lose the newest lines."""
AT_ONCE = 4
_TRIES = 3
_COLLECTED = b"unable to retrieve container logs for "


@dataclass
class _Reading:
    answer: Sequence[Json] | Unknown = Unknown.LOADING
    askers: set[Waker] = field(default_factory=set)
    expires: float = 0
    trouble: Trouble | None = None
    task: asyncio.Task[None] | None = None


class LogFeed:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._turns = asyncio.Semaphore(AT_ONCE)
        self.readings: dict[LogQuery, _Reading] = {}

    def find(self, query: LogQuery) -> Sequence[Json] | Unknown:
        return self.readings[query].answer

    def subscribe(self, query: LogQuery, wake: Waker) -> None:
        if query not in self.readings:
            reading = self.readings[query] = _Reading()
            reading.task = self._link.spawn(self._obtain(query, reading))
        self.readings[query].askers.add(wake)

    def unsubscribe(self, query: LogQuery, wake: Waker) -> None:
        reading = self.readings[query]
        reading.askers.discard(wake)
        reading.expires = time.monotonic() + self._link.timing.tombstone

    def sweep(self) -> None:
        now = time.monotonic()
        for query in [query for query, r in self.readings.items() if not r.askers and r.expires < now]:
            if task := self.readings.pop(query).task:
                task.cancel()

    async def _obtain(self, query: LogQuery, reading: _Reading) -> None:
        tries = 0
        while isinstance(reading.answer, Unknown):
            before, began = reading.answer, time.monotonic()
            try:
                async with self._turns:
                    text = await self._read(query)
                    # Picking lines from megabytes takes a while, and the probes have to answer meanwhile.
                    reading.answer = await asyncio.to_thread(query.reader, text)
            except Failure as failure:
                status = failure.status if isinstance(failure, Refused) else 0
                if status == 403:
                    right = f"get pods/log in namespace {query.pod.namespace}"
                    reading.trouble = Trouble.of(failure, right, began, time.monotonic(), reading.trouble)
                    reading.answer = Unknown.UNREADABLE
                elif status in (400, 404) or (tries := tries + 1) == _TRIES:
                    reading.answer = ()  # The pod, its container or its node is not there to ask.
            if reading.answer is not before:
                for wake in reading.askers:
                    wake()
            if isinstance(reading.answer, Unknown):
                await asyncio.sleep(self._link.timing.retry if reading.trouble else 0.5)
        self._link.tally.recoveries += bool(reading.trouble)
        reading.trouble = reading.task = None

    async def _read(self, query: LogQuery) -> str:
        limit = TAIL_BYTES if query.since is None else SINCE_BYTES
        options: dict[str, object] = {"container": query.container, "limitBytes": limit}
        options |= {"tailLines": TAIL_LINES} if query.since is None else {"sinceTime": format_time(query.since)}
        options |= {"previous": "true"} if query.previous else {}
        path = f"/api/v1/namespaces/{segment(query.pod.namespace)}/pods/{segment(query.pod.name)}/log"
        body = bytearray()
        try:
            # The API server enforces no limit of its own.
            async with asyncio.timeout(self._link.timing.log), self._link.client.stream(path, options) as response:
                while len(body) < limit and (chunk := await response.content.read(limit - len(body))):
                    body += chunk
        except TimeoutError:
            pass  # What has come is all that there will be.
        return "" if body.startswith(_COLLECTED) else body.decode(errors="replace")
