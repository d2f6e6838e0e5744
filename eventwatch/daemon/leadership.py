"""Lets changes through to the reporters only on the replica that holds the Lease.

A standby diagnoses everything too. When it takes over it reports the open findings afresh, but it could not work out
how a finding ended while nobody led. So it buffers endings, and reports those that the last leader cannot have.
"""

import time
from collections import deque
from collections.abc import Iterable

from eventwatch.cluster.lease import Election
from eventwatch.diagnosis.ledger import Change
from eventwatch.diagnosis.monitor import Update
from eventwatch.report.reporter import Blindness, Reporter

_MOST_BUFFERED = 5000
_ENDINGS = ("resolved", "failed")


class LeaderGate:
    def __init__(self, election: Election | None) -> None:
        self.reporters: list[Reporter] = []
        self._election = election
        self._buffered: deque[tuple[float, Change]] = deque(maxlen=_MOST_BUFFERED)

    @property
    def leading(self) -> bool:
        return not self._election or self._election.leading

    @property
    def led_last(self) -> bool:
        """This replica leads, or has lost the Lease and seen no other take it."""
        return not self._election or self._election.led_last

    def is_cut_off(self, seconds: float) -> bool:
        """It has failed to read the Lease for that long, and knows of no other leader."""
        election = self._election
        if not election or election.leading:
            return False
        return election.failing_for >= seconds and (election.led_last or not election.has_read)

    def diagnosed(self, update: Update) -> None:
        self.report(update.changes)
        for reporter in self.reporters:
            reporter.diagnosed(update)

    def checked_access(self, blindness: Blindness) -> None:
        for reporter in self.reporters:
            reporter.checked_access(blindness)

    def report(self, changes: Iterable[Change]) -> None:
        # A leader that gets its Lease back, with no other leader in between, first reports all that it held back.
        while self._buffered and self.leading:
            self.report_without_lease(self._buffered.popleft()[1])
        for change in changes:
            if self.leading:
                self.report_without_lease(change)
            elif change.state in _ENDINGS or self.led_last:
                self._drop_reported_by_other()
                self._buffered.append((time.monotonic(), change))

    def report_without_lease(self, change: Change) -> None:
        for reporter in self.reporters:
            reporter.changed(change)

    def take_over(self) -> None:
        """Reports the endings that came while nobody led."""
        self._drop_reported_by_other()
        endings = [change for _, change in self._buffered if change.state in _ENDINGS]
        self._buffered.clear()
        self.report(endings)

    def _drop_reported_by_other(self) -> None:
        """Drops the changes from before another replica was last seen to hold the Lease."""
        other_led_until = self._election and self._election.other_spoke_until
        while other_led_until and self._buffered and self._buffered[0][0] < other_led_until:
            self._buffered.popleft()
