"""Reports what eventwatch cannot read, so that nobody takes a missing right or cluster for healthy operations."""

import asyncio

from eventwatch.cluster import clock
from eventwatch.cluster.blindness import blindness, lease_blindness
from eventwatch.cluster.lease import Election
from eventwatch.daemon.engine import Engine
from eventwatch.daemon.leadership import LeaderGate
from eventwatch.diagnosis.ledger import Ledger
from eventwatch.model.evidence import Finding, Resolution
from eventwatch.report.diagnostics import log
from eventwatch.report.reporter import Blindness

_CHECK_EVERY = 0.5


class BlindnessCheck:
    def __init__(self, engine: Engine, gate: LeaderGate, election: Election | None) -> None:
        self._engine = engine
        self._clusters = engine.clusters
        self._gate = gate
        self._election = election
        self._cluster_ledger = Ledger(engine.settings.remind_every)
        self._leaderless_ledger = Ledger(engine.settings.remind_every)
        """What a replica prints without holding the Lease."""
        self._recoveries: dict[str, int] = {}
        self._was_leading = self._warned = self._has_looked = False

    def announce(self) -> None:
        """Reports the clusters' open findings once more."""
        self._cluster_ledger = Ledger(self._engine.settings.remind_every)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_EVERY)
            now, findings = clock.now(), blindness(self._clusters)
            if self._election:
                self._warn_about_lease(self._election)
                self._check_leaderless(self._election, findings, now)
            leaderless = self._leaderless_ledger.open
            printed = {finding.id for finding in leaderless}
            findings = [finding for finding in findings if finding.id not in printed]
            self._check_clusters(findings, now)
            # While the API server is down nobody can hold the Lease, so the last leader raises that alert.
            outages = _outages(findings) if self._gate.led_last else []
            self._gate.checked_access(Blindness(findings + leaderless, leaderless + outages, self._suspected()))

    def _suspected(self) -> set[str] | None:
        engine = self._engine
        if not self._has_looked:
            loading = any(connection.loading for connection in self._clusters.connections.values())
            self._has_looked = engine.ready and not engine.monitor.backlog and not loading
        return {finding.id for finding in blindness(self._clusters, at_once=True)} if self._has_looked else None

    def _check_clusters(self, findings: list[Finding], now: float) -> None:
        recoveries = {name: tally.recoveries for name, tally in self._clusters.tallies.items()}
        # A finding has recovered only if a request now succeeds. It also ends when no operation needs the read.
        ended: dict[str, Resolution] = {
            finding.id: "recovered"
            for finding in self._cluster_ledger.open
            if recoveries.get(name := finding.place.ref.cluster.name, 0) > self._recoveries.get(name, 0)
        }
        self._recoveries = recoveries
        self._gate.report(self._cluster_ledger.diff(None, findings, ended, now))

    def _warn_about_lease(self, election: Election) -> None:
        outage = election.outage(self._clusters.reach.timing.forbidden)
        if self._was_leading and not election.leading:
            log.warning("Cannot renew the Lease; silent until it is held again", lease=election.where)
        elif outage and not (self._warned or election.led_last):
            log.warning("Cannot read the Lease; standing by until it can", lease=election.where, errorMessage=outage)
        self._was_leading, self._warned = election.leading, bool(outage)

    def _check_leaderless(self, election: Election, findings: list[Finding], now: float) -> None:
        """A replica that is refused the Lease, or has never read it, cannot count on a leader to report why."""
        ended: dict[str, Resolution] = {finding.id: "recovered" for finding in self._leaderless_ledger.open}
        outages = [finding for finding in _outages(findings) if not election.has_read or finding.id in ended]
        refusals = lease_blindness(self._clusters, election)
        for change in self._leaderless_ledger.diff(None, refusals + outages, ended, now):
            self._gate.report_without_lease(change)


def _outages(findings: list[Finding]) -> list[Finding]:
    return [each for each in findings if each.place.ref.cluster.local and each.evidence.reason != "Forbidden"]
