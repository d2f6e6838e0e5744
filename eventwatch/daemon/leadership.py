"""Of several replicas one speaks. The others keep up in silence, so that they can take over mid-sentence."""

import time
from collections import deque
from collections.abc import Callable, Iterable

from eventwatch.cluster.lease import Election
from eventwatch.diagnosis.ledger import Change

_MOST_UNSAID = 5000
_ENDINGS = ("resolved", "failed")


class LeaderGate:
    def __init__(self, election: Election | None) -> None:
        self.listeners: list[Callable[[Change], None]] = []
        self._election = election
        # What is open can be announced afresh. How something ended cannot be worked out later.
        self._unsaid: deque[tuple[float, Change]] = deque(maxlen=_MOST_UNSAID)

    @property
    def leading(self) -> bool:
        return not self._election or self._election.leading

    def say(self, changes: Iterable[Change]) -> None:
        # After an outage in which nobody else led, it goes on where it stopped.
        while self._unsaid and self.leading:
            self.say_anyway(self._unsaid.popleft()[1])
        for change in changes:
            if self.leading:
                self.say_anyway(change)
            elif change.state in _ENDINGS or (self._election and self._election.led_last):
                self._forget_the_said()
                self._unsaid.append((time.monotonic(), change))

    def say_anyway(self, change: Change) -> None:
        for listener in self.listeners:
            listener(change)

    def take_over(self) -> None:
        """Says the endings that came while nobody led."""
        self._forget_the_said()
        unsaid = [change for _, change in self._unsaid if change.state in _ENDINGS]
        self._unsaid.clear()
        self.say(unsaid)

    def _forget_the_said(self) -> None:
        said_until = self._election and self._election.other_spoke_until
        while said_until and self._unsaid and self._unsaid[0][0] < said_until:
            self._unsaid.popleft()
