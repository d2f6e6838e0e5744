"""The loop of every program that follows live clusters: it gathers changes, and steps the Monitor.

while True:
    for update in loop.step():
        ...
    await loop.changes()
"""

import asyncio
import contextlib
import math
import time

from eventwatch.cluster import clock
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.view import LiveSource
from eventwatch.diagnosis.monitor import LONGEST_REST, Monitor, Update
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.view import Source

_GATHER = 0.02
"""Changes come in bursts, such as the kubelet's three messages for one failed pull. They make one diagnosis."""
_LONGEST_SLEEP = 1.0
"""asyncio's timers notice neither a step of the machine's clock nor a suspend."""
_LARGE_BACKLOG = 100
_MANY_OBJECTS = 20
_REST_PER_OBJECT = 0.004


class Wakeup(asyncio.Event):
    """Set when something that a program has read changes."""

    async def gathered(self, at_most: float, gather: float = _GATHER) -> bool:
        """Waits until it is set, and then for the rest of the burst. False if the time ran out first."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(at_most if at_most < math.inf else None):
                await self.wait()
            await asyncio.sleep(gather)
        return self.is_set()


class MonitorLoop:
    def __init__(
        self,
        clusters: Clusters,
        settings: Settings,
        source: Source | None = None,
        *,
        release_watches_on_failure: bool = True,
    ) -> None:
        """`source` is for a program that diagnoses its own copy of the clusters."""
        self.clusters = clusters
        self.wakeup = Wakeup()
        self.monitor = Monitor(
            source or LiveSource(clusters), settings, self._woken, release_watches_on_failure=release_watches_on_failure
        )
        self._progressed_at = time.monotonic()

    @property
    def stalled_for(self) -> float:
        """How long owners have waited with no step being made."""
        return time.monotonic() - self._progressed_at if self.monitor.backlog else 0

    def _woken(self) -> None:
        self._progressed_at = time.monotonic()
        self.wakeup.set()

    def step(self, at_most: float = math.inf) -> list[Update]:
        """Diagnoses the owners that are due. After `at_most` seconds, the rest are left for the next step."""
        self.wakeup.clear()
        self._progressed_at = began = time.monotonic()
        updates = []
        for update in self.monitor.step(clock.now()):
            self._rate_limit(update)
            updates.append(update)
            if time.monotonic() - began > at_most:
                break
        return updates

    async def changes(self, at_most: float = math.inf) -> None:
        """Returns when there may be work for `step`, or after `at_most` seconds."""
        backlog, due = self.monitor.backlog, self.monitor.next_wake
        self.clusters.expect(backlog)
        if backlog:
            # A large backlog is worked slowly while lists load, as each owner is diagnosed again once they have.
            await asyncio.sleep(0.1 if backlog > _LARGE_BACKLOG and self.clusters.local.loading else 0)
        else:
            await self.wakeup.gathered(
                min(at_most, _LONGEST_SLEEP, max(_GATHER, due - clock.now()) if due else at_most)
            )

    def _rate_limit(self, update: Update) -> None:
        """An operation with hundreds of objects changes all the time, and must not take a whole core."""
        diagnosis = update.diagnosis
        large = diagnosis and len(diagnosis.tree) > _MANY_OBJECTS and not diagnosis.loading
        if diagnosis and large and (owner := self.monitor.owners.get(update.owner.metadata.uid)):
            owner.rests_until = clock.now() + min(_REST_PER_OBJECT * len(diagnosis.tree), LONGEST_REST)
