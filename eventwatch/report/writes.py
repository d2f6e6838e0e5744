"""The queue behind both kinds of report: the latest wish for each key, written at a bounded rate by the leader."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from eventwatch.cluster.api.client import Failure, Refused
from eventwatch.model.evidence import Finding
from eventwatch.model.objects import Ref
from eventwatch.model.text import printable
from eventwatch.report.diagnostics import log

Wish = TypeVar("Wish")

PER_SECOND = 10
_GATHER = 0.25
_RETRY = 5.0
_MOST_WAITING = 20_000
_COMPLAIN_EVERY = 600


def cause_in_words(finding: Finding, owner: Ref) -> str:
    ref, evidence = finding.place.ref, finding.evidence
    where = "" if ref.cluster.local else f" on cluster {ref.cluster.name}"
    about = "" if ref == owner or str(ref) in evidence.message else f"{ref}{where}: "
    earlier = f" (earlier: {evidence.earlier})" if len(evidence.earlier) > len(evidence.message) else ""
    return printable(f"{about}{evidence.message}{earlier}")


class Writes(Generic[Wish]):
    def __init__(self, what: str, write: Callable[[Wish], Awaitable[None]], leading: Callable[[], bool]) -> None:
        self.waiting: dict[str, Wish] = {}
        self._what = what
        self._write = write
        self._leading = leading
        self._not_before: dict[str, float] = {}
        self._complaints: dict[int, float] = {}
        self._work = asyncio.Event()

    def put(self, key: str, wish: Wish) -> None:
        if key not in self.waiting and len(self.waiting) >= _MOST_WAITING:
            del self.waiting[next(iter(self.waiting))]
        self.waiting[key] = wish
        self._work.set()

    async def run(self, spacing: float) -> None:
        """`spacing` is the least time between two writes for one key."""
        while True:
            if not self.waiting:
                self._work.clear()
                await self._work.wait()
            await asyncio.sleep(_GATHER)
            now = time.monotonic()
            self._not_before = {key: end for key, end in self._not_before.items() if end > now}
            for key in [key for key in self.waiting if key not in self._not_before]:
                if self._leading() and key in self.waiting:
                    done = await self._attempt(key, self.waiting[key])
                    self._not_before[key] = time.monotonic() + (spacing if done else max(spacing, _RETRY))
                    await asyncio.sleep(1 / PER_SECOND)

    async def _attempt(self, key: str, wish: Wish) -> bool:
        try:
            await self._write(wish)
        except Failure as failure:
            status, now = failure.status if isinstance(failure, Refused) else 0, time.monotonic()
            if now >= self._complaints.get(status, 0):
                self._complaints[status] = now + _COMPLAIN_EVERY
                log.warning(f"Cannot write {self._what}", errorMessage=failure)
            # A right can be granted and a server can come back; a write that is invalid stays so.
            if status not in (400, 404, 405, 413, 422):
                return False
        if self.waiting.get(key) is wish:
            del self.waiting[key]
        return True
