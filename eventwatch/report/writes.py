"""The queue behind both kinds of report: the latest wish for each key, written at a bounded rate by the leader."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from eventwatch.cluster.api.client import Failure, Refused
from eventwatch.model.evidence import Finding
from eventwatch.model.objects import Ref
from eventwatch.model.text import cut, printable
from eventwatch.report.diagnostics import log

Wish = TypeVar("Wish")

PER_SECOND = 10
_GATHER = 0.25
_RETRY = 5.0
_MOST_WAITING = 20_000
_MOST_REFUSED = 1_000
_COMPLAIN_EVERY = 600
# Admission answers with the same status as a missing right: for a namespace that is Terminating, a webhook, a policy.
_FORBIDDEN_FOR_GOOD = ("because it is being terminated", "denied the request", "denied request")


def cause_in_words(finding: Finding, owner: Ref, limit: int = 8000) -> str:
    """The message and the earlier one are cut apart, since each ends with its own cause."""
    ref, evidence = finding.place.ref, finding.evidence
    where = "" if ref.cluster.local else f" on cluster {ref.cluster.name}"
    about = "" if ref == owner or str(ref) in evidence.message else f"{ref}{where}: "
    message, earlier = printable(about + evidence.message), printable(evidence.earlier)
    if len(evidence.earlier) <= len(evidence.message):
        return cut(message, limit)
    room = limit - len(" (earlier: )")
    message = cut(message, max(room // 2, room - len(earlier)))
    return f"{message} (earlier: {cut(earlier, room - len(message))})"


def is_final(failure: Failure) -> bool:
    """Whether the same write would always be refused. A right can be granted, a quota freed and a server come back."""
    if not isinstance(failure, Refused):
        return False
    if failure.status == 403:
        return any(words in failure.message for words in _FORBIDDEN_FOR_GOOD)
    return 400 <= failure.status < 500 and failure.status not in (401, 407, 408, 409, 421, 423, 425, 429)


class Writes(Generic[Wish]):
    def __init__(self, what: str, write: Callable[[Wish], Awaitable[None]], leading: Callable[[], bool]) -> None:
        self.waiting: dict[str, Wish] = {}
        self._what = what
        self._write = write
        self._leading = leading
        self._not_before: dict[str, float] = {}
        self._complaints: dict[tuple[int, bool], float] = {}
        self._refused: dict[str, Wish] = {}
        self._work = asyncio.Event()

    def put(self, key: str, wish: Wish) -> None:
        if self._refused.get(key) == wish:
            self.waiting.pop(key, None)
            return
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
            final, now = is_final(failure), time.monotonic()
            kind = (failure.status if isinstance(failure, Refused) else 0, final)
            if now >= self._complaints.get(kind, 0):
                self._complaints[kind] = now + _COMPLAIN_EVERY
                log.warning(f"Cannot write {self._what}", errorMessage=failure)
            if not final:
                return False
            # Each diagnosis asks again for a condition that the owner lacks.
            self._refused[key] = wish
            if len(self._refused) > _MOST_REFUSED:
                del self._refused[next(iter(self._refused))]
        else:
            self._refused.pop(key, None)
        if self.waiting.get(key) == wish:
            del self.waiting[key]
        return True
