"""`run --coverage`: keeps the claims' states as a metric."""

import asyncio
import contextlib
import dataclasses
import time
from collections import Counter
from collections.abc import Callable, Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from eventwatch.cluster.api.client import Failure
from eventwatch.cluster.api.served import served_kinds
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.one_shot import OneShotSource
from eventwatch.coverage.ask import ask_source
from eventwatch.coverage.model import Report, State
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.objects import Kind

_SHORTEST_PAUSE, _LONGEST_PAUSE = 2.0, 300.0
_LONGEST_WAIT = 60.0
"""Time alone makes a claim stale."""
_PAUSE_PER_CPU_SECOND = 25
"""Each round goes through every claim, and so may take 4% of the time."""
_DISCOVER_EVERY = 600.0


class CoverageMetric(Collector):
    def __init__(self, clusters: Clusters, settings: Settings, leading: Callable[[], bool]) -> None:
        self._clusters = clusters
        self._namespaces = settings.namespaces or ("",)
        # -n selects the claims. Their backups may lie anywhere. A log may show that a success was partial.
        self._settings = dataclasses.replace(settings, namespaces=(), logs_optional=True, check_idle=False)
        self._leading = leading
        self._counts: Counter[tuple[str, State]] = Counter()
        self._served: list[Kind] = []
        self._discover_at = 0.0

    def collect(self) -> Iterator[Metric]:
        family = GaugeMetricFamily("eventwatch_claims", "Claims by their coverage.", labels=["data_namespace", "state"])
        # A sum over the replicas must count each claim once.
        for (namespace, state), count in self._counts.items() if self._leading() else ():
            family.add_metric([namespace, state.value], count)
        yield family

    async def run(self) -> None:
        earlier: OneShotSource | None = None
        while True:
            await self._discover()
            source, began = OneShotSource(self._clusters), time.process_time()
            self._count(await ask_source(source, self._namespaces, self._served, self._settings))
            # Only now, so that the watches which both rounds need stay open.
            if earlier:
                earlier.release()
            earlier = source
            pause = _PAUSE_PER_CPU_SECOND * (time.process_time() - began)
            await asyncio.sleep(min(max(_SHORTEST_PAUSE, pause), _LONGEST_PAUSE))
            await source.changes_within(_LONGEST_WAIT)

    async def _discover(self) -> None:
        if time.monotonic() >= self._discover_at:
            with contextlib.suppress(Failure):
                self._served = [each.kind for each in await served_kinds(self._clusters.local.link)]
                self._discover_at = time.monotonic() + _DISCOVER_EVERY

    def _count(self, report: Report) -> None:
        counts = Counter((row.claim.namespace, row.state) for row in report.rows)
        if report.incomplete:
            # Claims that cannot be listed just now have not gone.
            listed = {namespace for namespace, _ in counts}
            for (namespace, _), count in self._counts.items():
                if namespace not in listed:
                    counts[namespace, State.UNKNOWN] += count
        self._counts = counts
