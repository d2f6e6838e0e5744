"""The life of a finding. `advance` alone moves it, given what is known of it and the time."""

import math
from enum import Enum, auto
from typing import NamedTuple

from eventwatch.model.evidence import Finding, Resolution
from eventwatch.model.timeouts import SETTLE


class Stage(Enum):
    PENDING = auto()
    OPEN = auto()
    RESOLVED = auto()
    DROPPED = auto()
    """It was over before it had opened."""
    FAILED = auto()
    """The operation has failed of it."""


class Origin(Enum):
    """Where a finding comes from. All but the first are worked out once the evidence has been weighed."""

    EVIDENCE = auto()
    STALL = auto()
    SCHEDULE = auto()
    OPERATOR = auto()


class Holds(NamedTuple):
    """Its evidence is there."""

    finding: Finding
    since: float
    due_at: float
    origin: Origin = Origin.EVIDENCE


class Unsure(NamedTuple):
    """Its evidence is not there, which does not show that it is over."""


class Over(NamedTuple):
    resolution: Resolution
    rests_on_absence: bool = False
    """Another watch may be about to bring its evidence back."""


class Fatal(NamedTuple):
    """The operation has failed of it."""

    finding: Finding


Signal = Holds | Unsure | Over | Fatal


class TrackedFinding(NamedTuple):
    finding: Finding
    origin: Origin
    stage: Stage
    since: float
    """When the trouble began."""
    seen: float
    """When eventwatch first saw it."""
    opens_at: float = math.inf
    ends_at: float = math.inf
    resolution: Resolution | None = None

    @property
    def is_open(self) -> bool:
        return self.stage is Stage.OPEN

    @property
    def has_ended(self) -> bool:
        return self.stage not in (Stage.PENDING, Stage.OPEN)


def advance(before: TrackedFinding | None, signal: Signal, now: float) -> TrackedFinding:
    if isinstance(signal, Fatal):
        return TrackedFinding(signal.finding, Origin.EVIDENCE, Stage.FAILED, now, now)
    if isinstance(signal, Holds):
        is_open = signal.due_at <= now or bool(before and before.is_open)
        stage, opens_at = (Stage.OPEN, math.inf) if is_open else (Stage.PENDING, signal.due_at)
        return TrackedFinding(
            signal.finding, signal.origin, stage, signal.since, before.seen if before else now, opens_at
        )
    assert before
    if isinstance(signal, Unsure):
        return before._replace(opens_at=math.inf, ends_at=math.inf)
    ends_at = min(before.ends_at, now + SETTLE) if signal.rests_on_absence else now
    if now < ends_at:
        return before._replace(opens_at=math.inf, ends_at=ends_at)
    return before._replace(stage=Stage.RESOLVED if before.is_open else Stage.DROPPED, resolution=signal.resolution)
