"""The Prometheus metrics. Each scrape reads the present state, so no series outlives its finding, owner or watch."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from eventwatch import __version__
from eventwatch.cluster import clock
from eventwatch.daemon.engine import Engine
from eventwatch.daemon.leadership import LeaderGate
from eventwatch.diagnosis.monitor import Update
from eventwatch.diagnosis.state import OperationState
from eventwatch.model.evidence import Outcome
from eventwatch.report.reporter import Reporter
from eventwatch.report.writer import LineWriter

_OWNER = "owner_kind owner_namespace owner_name"
_RECENT = 900
Series = Mapping[tuple[str, ...], float]


def _family(counter: bool, name: str, text: str, labels: str, series: Series) -> Metric:
    family = (CounterMetricFamily if counter else GaugeMetricFamily)(f"eventwatch_{name}", text, labels=labels.split())
    for values, number in series.items():
        family.add_metric(values, number)
    return family


def _gauge(name: str, text: str, labels: str, series: Series) -> Metric:
    return _family(False, name, text, labels, series)


def _counter(name: str, text: str, labels: str, series: Series) -> Metric:
    return _family(True, name, text, labels, series)


class Metrics(Collector, Reporter):
    def __init__(self, engine: Engine, gate: LeaderGate, stdout: LineWriter, alertmanagers: Mapping[str, bool]) -> None:
        """`alertmanagers` says by URL whether the last attempt to send succeeded."""
        self._alertmanagers = alertmanagers
        self._engine = engine
        self._gate = gate
        self._stdout = stdout
        self._ended: Counter[tuple[str, Outcome]] = Counter()
        """Operations that have ended, by the owner's kind."""
        self._failures: deque[tuple[float, str, str]] = deque(maxlen=10_000)
        """When each of the latest was found, with its owner's kind and namespace."""

    def diagnosed(self, update: Update) -> None:
        if update.outcome:
            self._ended[update.owner.kind, update.outcome] += 1
        if update.outcome in ("failed", "partial"):
            self._failures.append((clock.now(), update.owner.kind, update.owner.metadata.namespace))

    def registry(self) -> CollectorRegistry:
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        return registry

    def collect(self) -> Iterator[Metric]:
        engine = self._engine
        yield from self._operations()
        yield from self._clusters()
        yield from self._outcomes()
        up: Series = {(url,): answered for url, answered in self._alertmanagers.items()}
        yield _gauge("alertmanager_up", "0 if the last attempt to send alerts failed.", "alertmanager", up)
        broken: Series = Counter((owner.obj.kind,) for owner in engine.monitor.owners.values() if owner.errors)
        yield _gauge("undiagnosed_owners", "Owners on which a profile's expression fails.", "owner_kind", broken)
        yield _counter("diagnoses", "Times that an owner was diagnosed.", "", {(): engine.monitor.diagnoses})
        yield _counter("lines_printed", "Lines written to stdout.", "", {(): self._stdout.lines})
        yield _gauge("leader", "1 if this replica is the one that reports.", "", {(): self._gate.leading})
        yield _gauge("build_info", "The version of eventwatch.", "version", {(__version__,): 1})

    def _outcomes(self) -> Iterator[Metric]:
        counts = self._ended
        # Every series is there from the start, as increase() misses the first step of one that is not.
        kinds = sorted({kind.name for kind in self._engine.settings.catalog.by_kind})
        ended: Series = {(kind, outcome): counts[kind, outcome] for kind in kinds for outcome in get_args(Outcome)}
        yield _counter("ended_operations", "Operations that have ended.", "owner_kind outcome", ended)
        failed: Series = {(kind,): counts[kind, "failed"] + counts[kind, "partial"] for kind in kinds}
        yield _counter("failed_operations", "Operations that have failed for good.", "owner_kind", failed)
        since = clock.now() - _RECENT
        recent: Series = Counter((kind, namespace) for at, kind, namespace in self._failures if at > since)
        yield _gauge("recent_failures", "Failures found in the last 15 minutes.", "owner_kind owner_namespace", recent)

    def _operations(self) -> Iterator[Metric]:
        findings: Counter[tuple[str, ...]] = Counter()
        operations: Counter[tuple[str, ...]] = Counter()
        parts: Counter[tuple[str, ...]] = Counter()
        seconds: dict[tuple[str, ...], float] = {}
        progress: dict[tuple[str, ...], float] = {}
        successes: dict[tuple[str, ...], float] = {}
        now = clock.now()
        # A standby has the same findings, and a sum over the replicas must count each once.
        for tracked in self._engine.monitor.owners.values() if self._gate.leading else ():
            diagnosis, meta = tracked.diagnosis, tracked.obj.metadata
            phase = diagnosis.operation.phase if diagnosis else None
            owner = (tracked.obj.kind, meta.namespace, meta.name, phase.name if phase else "")
            findings.update((f.place.ref.cluster.name, *owner, f.evidence.reason) for f in tracked.ledger.open)
            if diagnosis and phase and diagnosis.state is OperationState.ACTIVE:
                operations[tracked.obj.kind, phase.name] += 1
                seconds[owner] = max(0, round(now - phase.since))
                parts.update((*owner[:3], part.state) for part in diagnosis.parts)
                if (percent := diagnosis.operation.progress_percent) is not None:
                    progress[owner[:3]] = percent / 100
            if diagnosis and (diagnosis.operation.last_success or tracked.profile.spec.recurring):
                successes[owner[:3]] = diagnosis.operation.last_success or 0
        yield _gauge("open_findings", "Findings that are open.", f"cluster {_OWNER} phase reason", findings)
        yield _gauge("operations", "Active operations.", "owner_kind phase", operations)
        yield _gauge("operation_phase_seconds", "Time in the present phase.", f"{_OWNER} phase", seconds)
        yield _gauge("operation_parts", "The VMs, volumes or pods of an active operation.", f"{_OWNER} state", parts)
        yield _gauge("operation_progress_ratio", "The share of an active operation that is done.", _OWNER, progress)
        yield _gauge(
            "last_success_timestamp_seconds", "A recurring owner's last success; 0 if none.", _OWNER, successes
        )

    def _clusters(self) -> Iterator[Metric]:
        clusters = self._engine.clusters
        up: dict[tuple[str, ...], float] = {(name, "all"): 0 for name in clusters.unconfigured.askers}
        for connection in clusters.connections.values():
            for watch in connection.needed():
                if watch.resource or watch.trouble:
                    key = connection.name, watch.name
                    up[key] = min(up.get(key, 1), not watch.trouble)
            if connection.logs.troubles():
                up[connection.name, "pods/log"] = 0
            if connection.events.troubles:
                up[connection.name, "events"] = 0
        yield _gauge("watch_up", "0 if something that is needed cannot be read.", "cluster resource", up)
        seen: Series = {(name,): tally.events for name, tally in clusters.tallies.items()}
        yield _counter("events_seen", "Events received.", "cluster", seen)
        relists: Series = {(name, r): n for name, tally in clusters.tallies.items() for r, n in tally.relists.items()}
        yield _counter("relists", "Lists after a watch's first.", "cluster resource", relists)
