"""For programs that answer one question: ask it again as the answers arrive, until nothing is left to load."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.view import LiveView
from eventwatch.model.events import EventSummary
from eventwatch.model.objects import Json, Obj, Ref
from eventwatch.model.view import LogQuery, Query, Unknown, View

T = TypeVar("T")

_GATHER = 0.005
"""Lists that were asked for together arrive together, and make one round."""


class Look(LiveView):
    """What was asked stays in demand, and so counts towards blindness, until `release`."""

    def __init__(self, clusters: Clusters) -> None:
        self._changed = asyncio.Event()
        super().__init__(clusters, self._changed.set)
        self._loading = False
        self.late: set[str] = set()
        """What had not arrived when the time was up."""
        self._given_up = False

    async def until_loaded(
        self, ask: Callable[[View], T], *, silence: float = math.inf, deadline: float = math.inf
    ) -> T:
        """After `silence` seconds with no news, or at the monotonic `deadline`, the rest counts as unreadable."""
        while True:
            self._changed.clear()
            self._loading = False
            with self:
                answer = ask(self)
            if not self._loading:
                return answer
            self._given_up = not await self.changes_within(min(silence, deadline - time.monotonic()))

    async def changes_within(self, seconds: float) -> bool:
        """Whether something that the last question read has changed since, or does in that time."""
        if seconds <= 0:
            return False
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), seconds)
            await asyncio.sleep(_GATHER)
        return self._changed.is_set()

    def find(self, query: Query) -> Sequence[Obj] | Unknown:
        return self._noted(super().find(query), f"{query.kind.name} objects on cluster {query.cluster.name}")

    def events(self, ref: Ref, uid: str) -> Sequence[EventSummary] | Unknown:
        return self._noted(super().events(ref, uid), f"events on cluster {ref.cluster.name}")

    def log(self, query: LogQuery) -> Sequence[Json] | Unknown:
        return self._noted(super().log(query), f"the log of {query.pod}")

    def _noted(self, answer: T | Unknown, what: str) -> T | Unknown:
        if answer is not Unknown.LOADING:
            return answer
        if self._given_up:
            # A diagnosis holds back its findings while anything is loading, but not for what is unreadable.
            self.late.add(what)
            return Unknown.UNREADABLE
        self._loading = True
        return answer
