"""Says when eventwatch is blind, so that silence can be trusted."""

import asyncio
import time
from collections.abc import Callable

from eventwatch.cluster.blindness import blindness, lease_blindness
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.lease import Election
from eventwatch.daemon.leadership import LeaderGate
from eventwatch.diagnosis.ledger import Ledger
from eventwatch.model.evidence import Resolution
from eventwatch.report.diagnostics import log

_EVERY = 0.5


class BlindnessReporter:
    def __init__(self, clusters: Clusters, gate: LeaderGate, election: Election | None, remind_every: float) -> None:
        self._clusters = clusters
        self._gate = gate
        self._election = election
        self._remind_every = remind_every
        self.ledger = Ledger(remind_every)
        self._lease = Ledger(remind_every)
        self._recoveries: dict[str, int] = {}
        self._was_leading = False

    def announce(self) -> None:
        self.ledger = Ledger(self._remind_every)

    async def run(self, congested: Callable[[], bool]) -> None:
        while True:
            await asyncio.sleep(_EVERY)
            if not congested():
                self._look(time.time())

    def _look(self, now: float) -> None:
        recoveries = {name: tally.recoveries for name, tally in self._clusters.tallies.items()}
        # Otherwise it ends only because nobody is asking any more.
        ended: dict[str, Resolution] = {
            finding.id: "recovered"
            for finding in self.ledger.open
            if recoveries.get(name := finding.place.ref.cluster.name, 0) > self._recoveries.get(name, 0)
        }
        self._recoveries = recoveries
        self._gate.say(self.ledger.diff(None, blindness(self._clusters), ended, now))
        if self._election:
            if self._was_leading and not self._election.leading:
                log.warning("Cannot renew the Lease; silent until it is held again", lease=self._election.where)
            self._was_leading = self._election.leading
            # If no replica can reach the Lease, none leads. So this is the one thing that a standby says too.
            ended = {finding.id: "recovered" for finding in self._lease.open}
            for change in self._lease.diff(None, lease_blindness(self._clusters, self._election), ended, now):
                self._gate.say_anyway(change)
