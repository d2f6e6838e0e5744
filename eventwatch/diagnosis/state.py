"""What a diagnosis gives, and what it hands on to the next one."""

from collections.abc import Hashable, Mapping
from enum import StrEnum

import msgspec

from eventwatch.model.evidence import Finding, Health, Outcome, Place, Resolution
from eventwatch.model.objects import Obj, Ref
from eventwatch.profiles.schema import ConditionRule, Lookup


class OperationState(StrEnum):
    UNKNOWN = "unknown"
    IDLE = "idle"
    ACTIVE = "active"
    FAILING = "failing"
    """It has failed, and its causes are still being gathered."""
    FAILED = "failed"
    DELETED = "deleted"


class Phase(msgspec.Struct, frozen=True):
    name: str
    description: str
    since: float
    index: int | None = None
    """Which of the profile's phases it is."""
    present: frozenset[str] = frozenset()
    """The look-ups that had found something when it was chosen."""


class Operation(msgspec.Struct, frozen=True):
    """What a line says about the owner."""

    owner: Ref
    uid: str
    profile: str
    logger: str
    phase: Phase | None
    tags: Mapping[str, str]
    parent: Ref | None = None
    """The owner that this one works for."""
    progress_percent: int | None = None
    outcome: Outcome | None = None
    """How it has ended; for a recurring owner, how its last run did."""
    last_success: float | None = None
    """When a recurring owner last succeeded."""


class Memory(msgspec.Struct, frozen=True):
    """An empty one is a fresh start."""

    settled: bool = False
    """Start-up is over: what is new from here on began when it was seen."""
    state: OperationState = OperationState.UNKNOWN
    run: float | None = None
    """Tells one operation of a recurring owner from the next."""
    phase: Phase | None = None
    tags: Mapping[str, str] = {}
    seen: Mapping[Hashable, float] = {}
    findings: Mapping[str, Finding] = {}
    """All that stood last time, due or not."""
    lost: Mapping[str, tuple[float, Finding]] = {}
    """Evidence whose object was deleted, and when: the operation may yet fail of it."""


class AwaitedObject(msgspec.Struct):
    """An awaited object, and what it needs in turn."""

    place: Place
    health: Health
    obj: Obj | None
    """None if it is missing."""
    lookup: Lookup
    remedy: str = ""
    gone: bool = False
    """Deleted a moment ago."""
    delegated: bool = False
    """An owner in its own right, which reports its own findings."""
    children: "list[AwaitedObject]" = []


class Diagnosis(msgspec.Struct, frozen=True):
    operation: Operation
    state: OperationState
    memory: Memory
    findings: list[Finding] = []
    """What is to be reported, the deepest cause first."""
    ended: Mapping[str, Resolution] = {}
    checks: list[Finding] = []
    """Every check that fails, whether or not it is due, or matters to this operation."""
    tree: list[AwaitedObject] = []
    wake_at: float | None = None
    """When time alone will change it."""
    loading: bool = False
    """Some answer is still on its way."""
    complete: bool = True
    """Every source answered."""
    errors: tuple[str, ...] = ()
    """The profile's expressions that failed on this owner."""
    conditions: list[ConditionRule] = []
    """Those that may be written to the owner as it is now."""
