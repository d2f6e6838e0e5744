"""Since when things have been so, where the cluster does not say. A timer stops when a diagnosis no longer reads it."""

import math
from collections.abc import Collection, Hashable, Mapping
from enum import Enum, auto
from typing import NamedTuple


class TimerKind(Enum):
    PHASE_CHANGE = auto()
    """A new phase that rests on an absence has been seen."""
    FAILURE = auto()
    """The operation has been seen to fail."""
    WAITING = auto()
    """An object that the cluster does not date has been waiting."""
    FOUND = auto()
    """A required object has been there in this phase."""
    NOT_WORKING = auto()
    """Nobody has been at work on an object."""
    UNEXPLAINED = auto()
    """No finding, queue or working link has explained the wait."""
    MEASURED = auto()
    """It has shown how much work is done."""
    RUNNING = auto()
    """The run has been neither paused nor queued."""
    SCHEDULED = auto()
    """The schedule has been in force, unchanged."""


class Timer(NamedTuple):
    kind: TimerKind
    subject: Hashable = None


class Started(NamedTuple):
    time: float
    sources: tuple[Hashable, ...]
    """What it rests on. While one of these cannot be read, it runs on unasked."""


class Timers:
    """The timers of one diagnosis, carried over from the last."""

    def __init__(self, before: Mapping[Timer, Started], now: float) -> None:
        self.now = now
        self._before = before
        self._running: dict[Timer, Started] = {}

    def since(self, timer: Timer, sources: tuple[Hashable, ...] = (), *, start: float | None = None) -> float:
        """Since when it has run without a break. If it is new, it starts now or at `start`."""
        before = self._before.get(timer)
        time = before.time if before else self.now if start is None else min(start, self.now)
        self._running[timer] = Started(time, sources)
        return time

    def since_held(self, timer: Timer, held: bool, sources: tuple[Hashable, ...] = ()) -> float:
        """When it was last seen to be held back: infinity while it is, and 0 if it never was."""
        before = self._before.get(timer)
        time = math.inf if held else min(before.time, self.now) if before else 0
        if time:
            self._running[timer] = Started(time, sources)
        return time

    def kept(self, unreadable_sources: Collection[Hashable]) -> dict[Timer, Started]:
        """What could not be looked at has not been seen to stop."""
        before = self._before.items() if unreadable_sources else ()
        unseen = {timer: started for timer, started in before if any(s in unreadable_sources for s in started.sources)}
        return unseen | self._running
