"""The life of a finding: pending, open, clearing, ended. `advance` alone moves it."""

from enum import Enum, auto
from typing import NamedTuple

from eventwatch.diagnosis.settings import SETTLE
from eventwatch.diagnosis.tracking.timers import Timers
from eventwatch.model.evidence import Finding, Resolution


class Stage(Enum):
    PENDING = auto()
    """Its evidence holds, and has not earned a line."""
    OPEN = auto()
    CLEARING = auto()
    """It is open, and its evidence has just gone. Another watch may be about to bring it back."""
    ENDED = auto()


class FindingOrigin(Enum):
    """Where a finding comes from. All but the first are worked out once the evidence has been weighed."""

    EVIDENCE = auto()
    STALL = auto()
    SCHEDULE = auto()
    OPERATOR = auto()


class TrackedFinding(NamedTuple):
    finding: Finding
    origin: FindingOrigin
    stage: Stage
    since: float
    """When the trouble began."""
    seen: float
    """When eventwatch first saw it."""
    absent_since: float | None = None
    resolution: Resolution | None = None

    @property
    def reported(self) -> bool:
        return self.stage in (Stage.OPEN, Stage.CLEARING)


class Holds(NamedTuple):
    """Its evidence is there."""

    finding: Finding
    since: float
    due: bool
    origin: FindingOrigin = FindingOrigin.EVIDENCE


class Unsure(NamedTuple):
    """Its evidence is not there, which does not show that it is over."""


class Over(NamedTuple):
    resolution: Resolution
    rests_on_absence: bool = False


def advance(before: TrackedFinding | None, signal: Holds | Unsure | Over, timers: Timers) -> TrackedFinding:
    now = timers.now
    if isinstance(signal, Holds):
        is_open = signal.due or bool(before and before.reported)
        stage = Stage.OPEN if is_open else Stage.PENDING
        return TrackedFinding(signal.finding, signal.origin, stage, signal.since, before.seen if before else now)
    assert before
    if isinstance(signal, Unsure):
        return before._replace(stage=Stage.OPEN if before.reported else Stage.PENDING, absent_since=None)
    absent_since = before.absent_since or now
    if signal.rests_on_absence and not timers.reached(absent_since + SETTLE):
        return before._replace(stage=Stage.CLEARING if before.reported else Stage.PENDING, absent_since=absent_since)
    return before._replace(stage=Stage.ENDED, resolution=signal.resolution)
