"""Reports what eventwatch cannot read, so that nobody takes a missing right or cluster for healthy operations."""

import asyncio
import time
from collections.abc import Callable

from eventwatch.cluster.blindness import blindness, lease_blindness
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.lease import Election
from eventwatch.daemon.leadership import LeaderGate
from eventwatch.diagnosis.ledger import Ledger
from eventwatch.model.evidence import Resolution
from eventwatch.report.active_alerts import ActiveAlerts
from eventwatch.report.diagnostics import log

_CHECK_EVERY = 0.5


class BlindnessReporter:
    def __init__(self, clusters: Clusters, gate: LeaderGate, election: Election | None, remind_every: float) -> None:
        self.alerts: ActiveAlerts | None = None
        self._clusters = clusters
        self._gate = gate
        self._election = election
        self._remind_every = remind_every
        self._cluster_ledger = Ledger(remind_every)
        self._lease_ledger = Ledger(remind_every)
        self._recoveries: dict[str, int] = {}
        self._was_leading = False

    def announce(self) -> None:
        """Reports the clusters' open findings once more."""
        self._cluster_ledger = Ledger(self._remind_every)

    async def run(self, congested: Callable[[], bool]) -> None:
        while True:
            await asyncio.sleep(_CHECK_EVERY)
            if congested():
                continue
            now = time.time()
            self._check_clusters(now)
            if self._election:
                self._check_lease(self._election, now)
            if self.alerts:
                self._update_alerts(self.alerts, now)

    def _check_clusters(self, now: float) -> None:
        recoveries = {name: tally.recoveries for name, tally in self._clusters.tallies.items()}
        # A finding has recovered only if a request now succeeds. It also ends when no operation needs the read.
        ended: dict[str, Resolution] = {
            finding.id: "recovered"
            for finding in self._cluster_ledger.open
            if recoveries.get(name := finding.place.ref.cluster.name, 0) > self._recoveries.get(name, 0)
        }
        self._recoveries = recoveries
        self._gate.report(self._cluster_ledger.diff(None, blindness(self._clusters), ended, now))

    def _check_lease(self, election: Election, now: float) -> None:
        if self._was_leading and not election.leading:
            log.warning("Cannot renew the Lease; silent until it is held again", lease=election.where)
        self._was_leading = election.leading
        # If every replica is refused the Lease there is no leader, so a standby has to report the refusal.
        ended: dict[str, Resolution] = {finding.id: "recovered" for finding in self._lease_ledger.open}
        for change in self._lease_ledger.diff(None, lease_blindness(self._clusters, election), ended, now):
            self._gate.report_without_lease(change)

    def _update_alerts(self, alerts: ActiveAlerts, now: float) -> None:
        clusters, lease = self._cluster_ledger.open, self._lease_ledger.open
        # While the API server is down nobody can hold the Lease, so the last leader raises that alert.
        outages = [f for f in clusters if f.place.ref.cluster.local and f.evidence.reason != "Forbidden"]
        alerts.set_blindness(clusters + lease, lease + (outages if self._gate.led_last else []), now)
