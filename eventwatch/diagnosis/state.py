"""A diagnosis: what `track` concludes about one owner, and all that it needs to go on from there."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple, TypeVar

import msgspec

from eventwatch.diagnosis.observation import AwaitedObject, Part, Recurrence, Trace, WorkDone
from eventwatch.diagnosis.tracking.lifecycle import TrackedFinding
from eventwatch.diagnosis.tracking.timers import Started, Timer
from eventwatch.model.evidence import LAST_RUN_FAILED, Finding, Note, Outcome, Resolution
from eventwatch.model.objects import Ref
from eventwatch.model.text import cut
from eventwatch.model.times import format_time
from eventwatch.profiles.schema import ConditionRule

OTHER_SCHEDULE = "otherSchedule/"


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
    endless: bool = False
    """It is meant to last until somebody else acts."""
    seen: float = 0
    """When eventwatch first saw it. 0 if it was there at start-up."""
    dated_by_cluster: bool = True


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


class OwnersFinding(NamedTuple):
    owner: Ref
    finding: Finding

    @property
    def quoted(self) -> str:
        evidence = self.finding.evidence
        return f"{evidence.reason} on {self.finding.place.ref}: {cut(evidence.message, 1000)}"


class FailedRun(NamedTuple):
    """The last run of a recurring owner that is its own run. The owner no longer shows it once it runs again."""

    time: float
    outcome: Outcome
    cause: OwnersFinding | None


class History(msgspec.Struct, frozen=True):
    """What only `track` reads. An empty one is a fresh start."""

    caches_synced: bool = False
    """Start-up is over: what is new from here on began when it was seen."""
    run: float | None = None
    """Tells one operation of a recurring owner from the next."""
    phase_stated: float | None = None
    phase_found: frozenset[str] | None = None
    """The look-ups that had found something when the phase was chosen. None for an idle owner."""
    work_done: WorkDone | None = None
    """The highest that each amount has been, and the last pulse."""
    timers: Mapping[Timer, Started] = {}
    findings: Mapping[str, TrackedFinding] = {}
    cause_ids: Mapping[str, str] = {}
    """Of the open root causes, by finding id."""
    follows: Mapping[str, str] = {}
    """The cause ids of the other open findings."""
    dismissed: frozenset[str] = frozenset()
    """The ids that notes would have as findings."""
    deleted: Mapping[str, tuple[float, Finding]] = {}
    """The findings whose objects were deleted, and when. The operation may yet fail of them."""
    failure_evidence: Mapping[str, Finding] = {}
    """What has shown since the operation failed, and may be cleaned up before the failure is reported."""
    failed_run: FailedRun | None = None


class Diagnosis(msgspec.Struct, frozen=True, kw_only=True):
    operation: Operation
    state: OperationState
    history: History
    findings: list[Finding] = []
    """What is open, or what the operation has failed of. Causes come first."""
    pending: list[Finding] = []
    """What has not lasted long enough."""
    notes: list[Note] = []
    ended: Mapping[str, Resolution] = {}
    """The findings that were open until this diagnosis."""
    concluded: Outcome | None = None
    """Set in the one diagnosis in which an operation is seen to end, or its failure is to be reported."""
    cause: OwnersFinding | None = None
    """What holds it up or made it fail: its own first finding, or that of an owner that it waits on."""
    moved_at: float | None = None
    """When its work, or any below it, was last seen to move."""
    measured: bool = False
    """It, or an owner below it, shows how much work is done."""
    percent: float | None = None
    """Not rounded, unlike the operation's, so that a slow rate shows."""
    recurrence: Recurrence | None = None
    end: float | None = None
    checks: list[Finding] = []
    """Every check that fails, whether or not it matters to this operation."""
    lasting_checks: frozenset[str] = frozenset()
    """The ids of those that have waited out their patience."""
    parts: list[Part] = []
    tree: list[AwaitedObject] = []
    working: frozenset[str] = frozenset()
    """The uids of the awaited objects that someone is at work on."""
    wake_at: float | None = None
    """When time alone will change it."""
    stalled: bool = False
    """A stall is due that no other owner explains."""
    loading: bool = False
    """Some answer is still on its way."""
    complete: bool = True
    """Every source answered."""
    errors: tuple[str, ...] = ()
    """The profile's expressions that failed on this owner."""
    conditions: list[ConditionRule] = []
    """Those that may be written to the owner as it is now."""
    trace: Trace | None = None

    @property
    def trouble_between_runs(self) -> str:
        """What to say of a recurring owner that has a finding while no run of it is under way. Empty otherwise."""
        if not (self.recurrence and self.findings and self.state is OperationState.IDLE):
            return ""
        reasons, success = {finding.evidence.reason for finding in self.findings}, self.operation.last_success
        if success and any(map(says_runs_are_overdue, self.findings)):
            return f"has not succeeded since {format_time(success)}"
        if "Overdue" in reasons:
            return "is overdue"
        return "has failed in its last run" if LAST_RUN_FAILED in reasons else "cannot run as it is"

    @property
    def is_progressing(self) -> bool:
        phase = self.operation.phase
        held_up = self.cause and not self.cause.finding.place.skipped
        return self.state is OperationState.ACTIVE and not held_up and not (phase and phase.endless)


_StructT = TypeVar("_StructT", bound=msgspec.Struct)
_EMPTY: dict[type, object] = {list: [], dict: {}, frozenset: frozenset()}


def compact(diagnosis: Diagnosis) -> Diagnosis:
    """The same in less memory. Thousands of owners may be at rest, and nearly all their collections are empty."""
    operation, history = _sharing_empties(diagnosis.operation), _sharing_empties(diagnosis.history)
    return msgspec.structs.replace(_sharing_empties(diagnosis), operation=operation, history=history)


def _sharing_empties(struct: _StructT) -> _StructT:
    values = zip(struct.__struct_fields__, msgspec.structs.astuple(struct), strict=True)
    shared = {
        name: _EMPTY[type(value)] for name, value in values if type(value) in _EMPTY and value == _EMPTY[type(value)]
    }
    return msgspec.structs.replace(struct, **shared)


Peers = Mapping[str, Diagnosis | None]
"""By uid, the diagnoses of the related owners. None for one that is still to come."""


def says_runs_are_overdue(finding: Finding) -> bool:
    """Overdue may also be about a schedule's other work, such as pruning, which says nothing of its runs."""
    return finding.evidence.reason == "Overdue" and not finding.evidence.dedup_key.startswith(OTHER_SCHEDULE)
