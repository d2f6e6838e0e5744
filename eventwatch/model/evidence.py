"""Evidence is what one source says about one object; a finding is evidence with an identity and a place."""

from collections.abc import Hashable
from enum import Enum, StrEnum
from typing import Literal

import msgspec

from eventwatch.model.events import Occurrence
from eventwatch.model.objects import Ref

EvidenceType = Literal["event", "status", "check", "log", "stall", "blind"]
Outcome = Literal["succeeded", "partial", "failed", "canceled"]
Resolution = Literal["recovered", "movedOn", "deleted"]


class Wait(Enum):
    """A wait whose length a flag sets."""

    PATIENCE = "patience"
    STALL = "stall"


class Evidence(msgspec.Struct, frozen=True):
    type: EvidenceType
    reason: str
    message: str
    twin: str = ""
    """The reason of the event, or other status, that says the same thing."""
    wait: Wait | float = 0
    """How long it must have lasted, because healthy runs have it too."""
    since: float | None = None
    """When it began. Without a time it is dated by when eventwatch first saw it."""
    observed: float | None = None
    """When it was last so, to tell which of two is newer."""
    attempt: bool = False
    """A failed attempt, which stands until another succeeds, even if its object is deleted."""
    slot: str = ""
    """Its identity, where that is not its object's: one missing class is one finding, whoever needs it."""
    hopeless: bool = False
    """No object that is created later can make this configuration work."""
    event: Occurrence | None = None
    earlier: str = ""

    @property
    def cause(self) -> str:
        return self.twin or self.reason


class Level(StrEnum):
    WAITING = "waiting"
    WORKING = "working"
    """Not healthy, but busy in a way that may take hours."""
    HEALTHY = "healthy"
    DONE = "done"
    FAILED = "failed"
    UNKNOWN = "unknown"
    """Its kind does not say."""


class Health(msgspec.Struct, frozen=True):
    level: Level
    words: str
    since: float | None = None

    @property
    def ok(self) -> bool:
        return self.level in (Level.HEALTHY, Level.DONE)


class Place(msgspec.Struct, frozen=True):
    """An object's part in an operation."""

    ref: Ref
    uid: str
    what: str
    role: str = ""
    slot: str = ""
    root: str = ""
    """The look-up that led to it."""
    basis: tuple[Hashable, ...] = ()
    """The sources on the way to it. While one of them cannot answer, what was found here stands."""
    depth: int = 0
    details: tuple[tuple[str, str], ...] = ()
    """Keys for the line, such as nodeName, by which another team can find the thing."""


class Finding(msgspec.Struct, frozen=True):
    id: str
    evidence: Evidence
    place: Place
    parts: tuple[str, ...]
    """The substance of each message that it is made of."""
    due: bool = True
    """It has lasted long enough, and is no echo of another."""
    root_cause: bool = True
    """It states a cause, and does not merely follow from another finding."""
    cause_id: str = ""
    """Equal wherever the cause is one and the same. A symptom has its cause's."""
