"""The interface by which the daemon's results reach lines, alerts, Events, conditions and metrics."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from eventwatch.diagnosis.ledger import Change
from eventwatch.diagnosis.monitor import Update
from eventwatch.model.evidence import Finding


class Blindness(NamedTuple):
    """What eventwatch cannot read."""

    findings: Sequence[Finding] = ()
    without_lease: Collection[Finding] = ()
    """Those of the findings that say why there may be no leader, so that a replica reports them though it is none."""
    suspected: Collection[str] | None = None
    """The ids of all that fails now, however briefly. None while first lists are under way."""


class Reporter:
    """None of its methods may block: a slow destination must not delay the others."""

    def diagnosed(self, update: Update) -> None:
        """Called for each diagnosis, on every replica."""

    def changed(self, change: Change) -> None:
        """Called for each finding that opens, repeats or ends, on the leader only."""

    def checked_access(self, blindness: Blindness) -> None:
        """Called twice a second, on every replica."""

    async def run(self) -> None:
        """The reporter's own background work, if it has any."""
