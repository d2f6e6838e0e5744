"""The time by which live programs judge. It is the machine's, except that it never goes back."""

import logging
import time
from collections.abc import Callable

from eventwatch.model.times import format_duration

_CATCH_UP = 0.1
"""How much slower the clock runs while it is ahead of the machine's."""
_WORTH_A_WARNING = 60


class SteadyClock:
    """A step back would delay every pending finding by its size, so it is spread out.

    A step forward is followed at once, because waking from suspend looks the same.
    """

    def __init__(self, wall: Callable[[], float], monotonic: Callable[[], float]) -> None:
        self._wall = wall
        self._monotonic = monotonic
        self._read_at = monotonic()
        self._time = wall()
        self._ahead = 0.0

    def __call__(self) -> float:
        before, self._read_at, wall = self._read_at, self._monotonic(), self._wall()
        self._time = max(wall, self._time + (self._read_at - before) * (1 - _CATCH_UP))
        step, self._ahead = self._time - wall - self._ahead, self._time - wall
        if step > _WORTH_A_WARNING:
            logging.getLogger("eventwatch").warning(
                "This machine's clock went back by %s. eventwatch follows it gradually, so that no finding is delayed. "
                "If the new time is the right one, restart eventwatch: until then, ages are too high.",
                format_duration(round(step)),
            )
        return self._time


now = SteadyClock(time.time, time.monotonic)
