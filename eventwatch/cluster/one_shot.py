"""Live clusters for programs that answer one question: it is asked again as answers arrive, until all have loaded."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from eventwatch.cluster import clock
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.loop import Wakeup
from eventwatch.diagnosis.monitor import Monitor
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.events import EventSummary
from eventwatch.model.logs import FollowQuery, LogSummary
from eventwatch.model.objects import Json, Obj, Ref
from eventwatch.model.view import LogQuery, Query, Unknown, View, Waker
from eventwatch.store.view import TrackingView

T = TypeVar("T")

_GATHER = 0.005
"""Lists that were asked for together arrive together, and make one round."""
_CROWD = 30


class OneShotSource:
    """What was asked stays in demand, and so counts towards blindness, until `release`."""

    def __init__(self, clusters: Clusters, *, read_events: bool = True) -> None:
        self.clusters = clusters
        self.read_events = read_events
        self.late: set[str] = set()
        """What had not arrived when the time was up."""
        self.given_up = False
        self.waiting: set[_TimedView] = set()
        self._views: list[_TimedView] = []
        self._changed = Wakeup()

    def view(self, wake: Waker) -> "_TimedView":
        self._views.append(_TimedView(self, wake))
        return self._views[-1]

    def monitor(self, settings: Settings) -> Monitor:
        return Monitor(self, settings, self._changed.set, release_watches_on_failure=False)

    def release(self) -> None:
        for view in self._views:
            view.release()

    async def ask(self, question: Callable[[View], T], *, silence: float = math.inf) -> T:
        """After `silence` seconds with no news, what is still loading counts as unreadable."""
        view = self.view(self._changed.set)
        while True:
            self._changed.clear()
            with view:
                answer = question(view)
            if view not in self.waiting:
                self.given_up = False
                return answer
            self.given_up = not await self._changes_before_silence(silence)

    async def settle(self, monitor: Monitor, *, silence: float = math.inf, deadline: float = math.inf) -> None:
        """Steps until every owner is diagnosed in full, or as in `ask`, or until the monotonic `deadline`."""
        heard = time.monotonic()
        while True:
            self._changed.clear()
            for count, _ in enumerate(monitor.step(clock.now()), 1):
                heard = time.monotonic()
                if count >= _CROWD:
                    break
            if monitor.backlog:
                self.clusters.expect(monitor.backlog)
                # A few have gone ahead and asked for what most need. The others would only be diagnosed twice.
                await asyncio.sleep(_GATHER if self.waiting else 0)
                while self.waiting and self.clusters.local.loading and time.monotonic() - heard < 2:  # noqa: ASYNC110
                    await asyncio.sleep(2 * _GATHER)
            elif not self.waiting or self.given_up:
                return
            elif not await self._changes_before_silence(silence, deadline):
                self.given_up = True
                for view in list(self.waiting):
                    view.wake()

    async def _changes_before_silence(self, silence: float, deadline: float = math.inf) -> bool:
        """A long list changes nothing until it ends, but while its pages arrive the server is not silent."""
        before = -1
        while before != (pages := sum(tally.continued_lists for tally in self.clusters.tallies.values())):
            if await self.changes_within(min(silence, deadline - time.monotonic())):
                return True
            before = pages
        return False

    async def changes_within(self, seconds: float) -> bool:
        """Whether something that the last question read has changed since, or does in that time."""
        if seconds <= 0 or not await self._changed.gathered(seconds, 0):
            return False
        if self.clusters.local.loading:
            await asyncio.sleep(_GATHER)
        return True


class _TimedView(TrackingView):
    def __init__(self, source: OneShotSource, wake: Waker) -> None:
        super().__init__(source.clusters, wake)
        self._source = source
        self.wake = wake

    def __enter__(self) -> "_TimedView":
        self._source.waiting.discard(self)
        return super().__enter__()

    def find(self, query: Query) -> Sequence[Obj] | Unknown:
        what = "" if query.optional else f"{query.kind.name} objects on cluster {query.cluster.name}"
        return self._noted(super().find(query), what)

    def events(self, ref: Ref, uid: str) -> Sequence[EventSummary] | Unknown:
        if not self._source.read_events:
            return ()
        return self._noted(super().events(ref, uid), f"events on cluster {ref.cluster.name}")

    def log(self, query: LogQuery) -> Sequence[Json] | Unknown:
        return self._noted(super().log(query), "" if query.optional else f"the log of {query.pod}")

    def follow(self, query: FollowQuery) -> LogSummary | Unknown:
        needed = query.sources and not query.optional
        return self._noted(super().follow(query), f"the log of {query.sources[0].pod}" if needed else "")

    def _noted(self, answer: T | Unknown, what: str) -> T | Unknown:
        if answer is not Unknown.LOADING:
            return answer
        if self._source.given_up:
            # A diagnosis holds back its findings while anything is loading, but not for what is unreadable.
            self._source.late.update(filter(None, [what]))
            return Unknown.UNREADABLE
        self._source.waiting.add(self)
        return answer
