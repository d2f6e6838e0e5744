"""Evidence is what one source says about one object; a finding is evidence with an identity and a place."""

import math
from collections.abc import Hashable
from enum import Enum, IntEnum, StrEnum, auto
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import msgspec

from eventwatch.model.events import Occurrence
from eventwatch.model.objects import Ref
from eventwatch.model.timeouts import BEFORE_FAILURE, WARNING_LIFE

EvidenceType = Literal["event", "status", "check", "log", "stall", "blind"]
Outcome = Literal["succeeded", "partial", "failed", "canceled"]
Resolution = Literal["recovered", "movedOn", "deleted"]

LAST_RUN_FAILED = "LastRunFailed"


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


class EndsWhen(Enum):
    CLEARED = auto()
    """Its source no longer shows it."""
    RETRY_SUCCEEDS = auto()
    """A later attempt at the same work succeeds. That its pod is deleted, or a retry runs, ends nothing."""
    POD_IS_READY = auto()
    """A pod for the same work is ready. That its pod is replaced, or no longer shows the crash, ends nothing."""
    WORK_MOVES = auto()


class Timing(NamedTuple):
    """The times against which evidence is judged."""

    now: float
    patience: float
    stall_after: float
    phase_since: float = 0
    phase_lag: float = 0
    """How much earlier than that the phase may have begun."""
    failed_at: float | None = None

    def seconds(self, wait: Wait | float) -> float:
        if isinstance(wait, Wait):
            return self.patience if wait is Wait.PATIENCE else self.stall_after
        return wait

    def before_phase(self, time: float | None) -> bool:
        return (time or 0) < self.phase_since - self.phase_lag

    def out_of_phase(self, observed: float | None) -> str:
        """Why a Warning from that time is not about the present phase, or the failure. Empty if it may be."""
        if self.failed_at is not None:
            return "it is from long before the failure" if (observed or 0) < self.failed_at - BEFORE_FAILURE else ""
        return "it is from before this phase" if self.before_phase(observed) else ""


class Evidence(msgspec.Struct, frozen=True):
    """What is said, and what identifies it. Its subclass says when it is due and what ends it."""

    reason: str
    message: str
    wait: Wait | float = 0
    """How long it must have lasted. Without a wait it has already failed, or can never work."""
    since: float | None = None
    """When it began. Without a time it is dated by when eventwatch first saw it."""
    observed: float | None = None
    """When it was last so, to tell which of two is newer."""
    type: EvidenceType = "status"
    rank: Rank = Rank.STEP
    equivalent_reason: str = ""
    """The reason of the event, or other status, that says the same thing."""
    dedup_key: str = ""
    """Its identity, where that is not its object's: one missing class is one finding, whoever needs it."""
    shared: str = ""
    """What is at fault, if other operations can suffer from the very same: a Node, a class, a driver."""
    pointer: bool = False
    """It only points at another finding, and is printed only if there is none."""
    vague: bool = False
    """The kubelet's word that a pod has not got further, or was killed. Another message says why."""
    hint: str = ""
    """Where to look next. It is added to the message, and a change in it prints no line."""
    event: Occurrence | None = None
    earlier: str = ""

    ends_when: ClassVar[EndsWhen] = EndsWhen.CLEARED

    @property
    def canonical_reason(self) -> str:
        return self.equivalent_reason or self.reason

    def expires_at(self) -> float:
        return math.inf

    def dismissal(self, timing: Timing) -> str:
        """Why it is only a note at this time. Empty if it counts."""
        return ""

    def due_at(self, since: float, timing: Timing) -> float:
        """When it has lasted long enough, if it began at `since`. Once an operation has failed, nothing need last."""
        seconds = timing.seconds(self.wait)
        return since + seconds if seconds and (timing.failed_at is None or self.rank is Rank.WAITING) else 0


_EvidenceT = TypeVar("_EvidenceT", bound=Evidence)


def recast(evidence: Evidence, into: type[_EvidenceT], **changes: Any) -> _EvidenceT:
    """The same words as another type of evidence."""
    common = dict(zip(Evidence.__struct_fields__, msgspec.structs.astuple(evidence), strict=False))
    return into(**common | changes)


def is_hopeless(evidence: Evidence) -> bool:
    return isinstance(evidence, Misconfiguration) and evidence.hopeless


class Fault(Evidence, frozen=True):
    """Something that is wrong now: a status, or a Warning about a step that its object has yet to pass."""

    per_phase: bool = False
    """A Warning on the owner, which outlives its phases. It is about the phase in which it came."""
    came_once: bool = False
    """A Warning that is not known to block, and has not been repeated. It is no cause for long."""

    def expires_at(self) -> float:
        return (self.observed or 0) + WARNING_LIFE if self.came_once else math.inf

    def dismissal(self, timing: Timing) -> str:
        if self.expires_at() <= timing.now:
            return "it came once, long ago"
        return timing.out_of_phase(self.observed) if self.per_phase else ""


class FailedAttempt(Evidence, frozen=True):
    """One try at some work has failed. It has a wait only if its pod was disrupted, as another may take over."""

    ends_when = EndsWhen.RETRY_SUCCEEDS


class Crashed(Fault, frozen=True):
    """A container that is meant to keep running has exited, or was killed."""

    ends_when = EndsWhen.POD_IS_READY


class Misconfiguration(Evidence, frozen=True):
    """Something is missing, set wrongly or in the way, and a person has to change it."""

    type: EvidenceType = "check"
    rank: Rank = Rank.CHECK
    hopeless: bool = False
    """No object that is created later can make this configuration work."""

    def due_at(self, since: float, timing: Timing) -> float:
        due = since + seconds if (seconds := timing.seconds(self.wait)) else 0
        # A failed operation is cleaned up: things are deleted, and go missing.
        return math.inf if timing.failed_at is not None and due > timing.failed_at else due


class RepeatingWarning(Evidence, frozen=True):
    """A Warning that is not known to block anything. It counts if it keeps coming while the phase does not move."""

    repeats: bool = False
    """It has kept coming, from `since` on, and nothing shows that the work goes on all the same."""
    on_owner: bool = False
    may_cause_failure: bool = False
    """Its object has no status of its own that would tell why the operation has failed."""

    def expires_at(self) -> float:
        return (self.observed or 0) + WARNING_LIFE

    def dismissal(self, timing: Timing) -> str:
        if timing.failed_at is not None and self.may_cause_failure:
            return timing.out_of_phase(self.observed)
        if self.expires_at() <= timing.now:
            return "it has not been repeated"
        if not timing.patience:
            return timing.out_of_phase(self.observed) if self.on_owner else ""
        if not self.repeats or timing.failed_at is not None:
            return "nothing shows that it holds the work up"
        if timing.before_phase(self.observed if self.on_owner else self.since):
            return "it began before this phase"
        lasted = (self.observed or 0) - max(self.since or 0, timing.phase_since)
        return "it has not kept coming for long" if lasted < timing.seconds(self.wait) else ""

    def due_at(self, since: float, timing: Timing) -> float:
        return 0 if timing.patience and timing.failed_at is None else super().due_at(since, timing)


class Stall(Evidence, frozen=True):
    """Work that does not move, with no error to say why."""

    type: EvidenceType = "stall"
    rank: Rank = Rank.WAITING
    estimated: bool = False
    """Its wait is worked out from other work, and so is no shorter than `--stall-after`."""

    ends_when = EndsWhen.WORK_MOVES

    def due_at(self, since: float, timing: Timing) -> float:
        return max(super().due_at(since, timing), since + timing.stall_after if self.estimated else 0)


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
    """When the sign times out, or the work has taken longer than it ever should."""


DATA_NAMESPACE, CLAIM_KEY, LABEL_PREFIX = "dataNamespace", "claim", "label_"
"""Keys among an operation's tags and a place's details."""


def is_data_key(key: str) -> bool:
    return key in (DATA_NAMESPACE, CLAIM_KEY) or key.startswith(LABEL_PREFIX)


def key_of(ref: Ref) -> str:
    return f"{ref.kind.name}/{ref.namespace}/{ref.name}"


class Place(msgspec.Struct, frozen=True):
    """Where in an operation an object stands."""

    ref: Ref
    uid: str
    what: str
    role: str = ""
    dedup_key: str = ""
    """Equal for the attempts at one piece of work, which share their findings."""
    lookup: str | None = None
    """The look-up that led to it. None for the owner, and for an object that a profile's rule names."""
    sources: tuple[Hashable, ...] = ()
    """The sources on the way to it. While one of them cannot answer, what was found here stands."""
    depth: int = 0
    details: tuple[tuple[str, str], ...] = ()
    """Keys for the line, such as nodeName, by which another team can find the thing."""
    completion_index: str = ""
    part: str = ""
    """The part of the operation that it works for, such as a VM or a volume. Empty for the whole."""
    follows: str = ""
    """The `dedup_key` of the work without which this cannot succeed."""
    skipped: bool = False
    """The work here has failed, and the operation goes on without it."""

    @property
    def is_awaited(self) -> bool:
        return self.lookup is not None


class Finding(msgspec.Struct, frozen=True):
    id: str
    evidence: Evidence
    place: Place
    gist: tuple[str, ...]
    """Each message that it is made of, without what changes at every retry. A new one prints a line."""
    root_cause: bool = True
    """It states a cause, and does not merely follow from another finding."""
    cause_id: str = ""
    """Equal wherever the cause is one and the same. A symptom has its cause's."""


class Note(NamedTuple):
    """Evidence that opens no finding."""

    evidence: Evidence
    place: Place
    why: str
