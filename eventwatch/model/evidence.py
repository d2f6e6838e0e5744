"""Evidence is what one source says about one object; a finding is evidence with an identity and a place."""

import re
from collections.abc import Hashable
from enum import Enum, IntEnum, StrEnum, auto
from typing import Literal, NamedTuple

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


class Rank(IntEnum):
    """How much a piece of evidence says about the cause. The lowest says most."""

    STOPPED = auto()
    """Why something was stopped from outside: an eviction, a deadline, a probe, a lost Node."""
    CHECK = auto()
    TOOL = auto()
    """The error of the program that does the work."""
    STEP = auto()
    """A step of Kubernetes' that fails, such as scheduling, mounting or provisioning."""
    OPERATOR = auto()
    """The operator's account, in the owner's status."""
    EXIT_CODE = auto()
    UNRECOGNIZED = auto()
    """A Warning that may or may not be why its object waits."""
    SUMMARY = auto()
    """It says that something has failed, and not why."""
    WAITING = auto()
    ADVICE = auto()
    """A Warning about an object that is doing its job."""


class Evidence(msgspec.Struct, frozen=True):
    type: EvidenceType
    reason: str
    message: str
    twin: str = ""
    """The reason of the event, or other status, that says the same thing."""
    wait: Wait | float = 0
    """How long it must have lasted. Without a wait it has already failed, or can never work."""
    since: float | None = None
    """When it began. Without a time it is dated by when eventwatch first saw it."""
    observed: float | None = None
    """When it was last so, to tell which of two is newer."""
    expires: float | None = None
    attempt: bool = False
    """A failed attempt, which stands until another succeeds, even if its object is deleted."""
    slot: str = ""
    """Its identity, where that is not its object's: one missing class is one finding, whoever needs it."""
    hopeless: bool = False
    """No object that is created later can make this configuration work."""
    tells: Rank = Rank.STEP
    pointer: bool = False
    """It only points at another finding, and is printed only if there is none."""
    shared: str = ""
    """What is at fault, if other operations can suffer from the very same: a Node, a class, a driver."""
    hint: str = ""
    """Where to look next. It is added to the message, and is never news."""
    event: Occurrence | None = None
    earlier: str = ""
    bypassed: bool = False
    """Part of the work has failed, and the operation goes on without it. It explains no wait."""

    @property
    def cause(self) -> str:
        return self.twin or self.reason

    @property
    def rank(self) -> Rank:
        if self.type == "stall" or self.wait is Wait.STALL:
            return Rank.WAITING
        if self.type == "check":
            return Rank.CHECK
        return self.tells


_VAGUE = re.compile(
    r"(?:Error: )?[A-Z]\w+|(?:Container \S+ cannot start: )?(?:Back-off pulling image \S+|[A-Z]\w+)"
    r"|Unable to (?:attach or )?mount volumes.*: (?:timed out waiting for the condition|context deadline exceeded)"
)


def vague(message: str) -> bool:
    """The kubelet follows the message that says why with others that only say that it has not got further."""
    return len(message) < 2000 and bool(_VAGUE.fullmatch(message))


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
    work_ended: float | None = None
    """When its work ended, if something keeps it running all the same."""

    @property
    def ok(self) -> bool:
        return self.level in (Level.HEALTHY, Level.DONE)


class Activity(NamedTuple):
    """A sign that someone has taken up the work that an object waits for."""

    words: str
    until: float
    """When the sign is too old to be believed, or the work has taken longer than it ever should."""


class Place(msgspec.Struct, frozen=True):
    """An object's part in an operation."""

    ref: Ref
    uid: str
    what: str
    role: str = ""
    slot: str = ""
    root: str = ""
    """The look-up that led to it."""
    sources: tuple[Hashable, ...] = ()
    """The sources on the way to it. While one of them cannot answer, what was found here stands."""
    depth: int = 0
    details: tuple[tuple[str, str], ...] = ()
    """Keys for the line, such as nodeName, by which another team can find the thing."""
    task: str = ""
    """Which part of its slot's work it attempts: a pod's completion index."""

    @property
    def vm(self) -> str:
        return dict(self.details).get("vm", "")


class Finding(msgspec.Struct, frozen=True):
    id: str
    evidence: Evidence
    place: Place
    parts: tuple[str, ...]
    """The substance of each message that it is made of."""
    root_cause: bool = True
    """It states a cause, and does not merely follow from another finding."""
    cause_id: str = ""
    """Equal wherever the cause is one and the same. A symptom has its cause's."""


class Note(NamedTuple):
    """Evidence that opens no finding."""

    evidence: Evidence
    place: Place
    why: str
