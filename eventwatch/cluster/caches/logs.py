"""Reads container logs: each once, at once, and bounded in bytes, time and concurrency. Only excerpts are kept."""

import asyncio
import time
from collections.abc import Sequence

import msgspec

from eventwatch.cluster.api.client import Failure, Refused
from eventwatch.cluster.api.link import Link, Trouble
from eventwatch.cluster.api.logs import AT_ONCE, read_log
from eventwatch.cluster.caches.followed_logs import LiveFollowedLogs
from eventwatch.cluster.caches.log_failures import after_failure
from eventwatch.model.objects import Json
from eventwatch.model.view import LogQuery, Unknown, Waker

_TRIES = 3


class _Reading(msgspec.Struct):
    answer: Sequence[Json] | Unknown = Unknown.LOADING
    askers: set[Waker] = set()
    expires: float = 0
    trouble: Trouble | None = None
    task: asyncio.Task[None] | None = None


class LiveLogs:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._turns = asyncio.Semaphore(AT_ONCE)
        self.readings: dict[LogQuery, _Reading] = {}
        self.followed = LiveFollowedLogs(link)

    def troubles(self) -> list[Trouble]:
        return [reading.trouble for reading in self.readings.values() if reading.trouble] + self.followed.troubles()

    @property
    def idle(self) -> bool:
        return not self.readings and not self.followed.containers and not self.followed.askers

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
        self.followed.sweep()
        now = time.monotonic()
        for query in [query for query, r in self.readings.items() if not r.askers and r.expires < now]:
            if task := self.readings.pop(query).task:
                task.cancel()

    async def _obtain(self, query: LogQuery, reading: _Reading) -> None:
        link, tries = self._link, 0
        while isinstance(reading.answer, Unknown):
            before, began, pause = reading.answer, time.monotonic(), link.timing.retry
            try:
                async with self._turns:
                    text = await self._fetch(query)
                    if text is not None or (tries := tries + 1) == _TRIES:
                        # Picking lines from megabytes takes a while, and the probes have to answer meanwhile.
                        reading.answer = await asyncio.to_thread(query.reader, text) if text else ()
                reading.trouble = link.note(reading.trouble, None)
            except Failure as failure:
                reading.trouble, reading.answer, pause = after_failure(
                    link, failure, query.pod.namespace, began, reading.trouble, optional=query.optional
                )
            if reading.answer is not before:
                for wake in reading.askers:
                    wake()
            if isinstance(reading.answer, Unknown):
                await asyncio.sleep(pause if reading.answer is Unknown.UNREADABLE else 0.5)
        reading.task = None

    async def _fetch(self, query: LogQuery) -> str | None:
        """None if the node has failed to give it. Raises only what is the API server's doing, which will pass."""
        try:
            text = await read_log(self._link, query)
        except Failure as failure:
            status = failure.status if isinstance(failure, Refused) else 0
            if status in (400, 404):
                return ""  # The pod, its container or its node is not there to ask.
            if status == 403:
                raise
            text = None
        if not text:
            # An error or a silence looks the same from the node and from the API server, so ask the latter alone.
            await self._link.client.call("GET", "/version")
        return text
