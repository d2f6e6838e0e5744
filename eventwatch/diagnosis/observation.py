"""What `observe` hands to `track`: what is so about one owner, with no judgement of how long it has been so."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from enum import Enum, auto
from typing import Literal, NamedTuple

import msgspec

from eventwatch.model.evidence import Activity, Evidence, Health, Level, Note, Outcome, Place, Resolution
from eventwatch.model.objects import Cluster, Obj, Ref
from eventwatch.model.timetable import Timetable
from eventwatch.model.view import Query
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.schema import ConditionRule, Lookup, PhaseSpec


class FollowUp(NamedTuple):
    """What `track` wants observed besides the usual. This is how time and memory reach an observation."""

    causes: bool = False
    """Look into an operation that has failed."""
    operator: bool = False
    """It has stalled, or failed with no good cause: look at the operator's pods, and say what it waits for."""
    objects: tuple[Place, ...] = ()
    """Say what has become of these, which are no longer awaited."""
    passed: frozenset[float] = frozenset()
    """The `until` times of phases that have passed."""
    log_round: int = 0
    """An operator's log is read again when this changes."""

    def joined(self, other: "FollowUp") -> "FollowUp":
        uids = {place.uid for place in self.objects}
        return FollowUp(
            self.causes or other.causes,
            self.operator or other.operator,
            (*self.objects, *(place for place in other.objects if place.uid not in uids)),
            self.passed | other.passed,
            max(self.log_round, other.log_round),
        )


class AwaitedObject(msgspec.Struct, eq=False):
    """An object that the operation waits on, and what it needs in turn."""

    place: Place
    health: Health
    obj: Obj | None
    """None if it is missing."""
    lookup: Lookup
    remedy: str = ""
    sought: Query | None = None
    """For one that is missing, the query that did not find it. Whoever asks the same lacks the very same object."""
    gone: bool = False
    """Deleted a moment ago, or being deleted and no longer waited for."""
    replaced: bool = False
    """A pod that was disrupted, and whose work another has taken over."""
    delegated: bool = False
    """An owner in its own right, which reports its own findings."""
    activity: Activity | None = None
    children: "list[AwaitedObject]" = []
    """What it needs, less what the phase waits on directly. Two objects may have the same child."""
    needs: "list[AwaitedObject]" = []
    """All that it needs."""
    has_attempts: bool = False
    """Its children do its work, and all that exist are known."""


def walk(nodes: Iterable[AwaitedObject]) -> Iterator[AwaitedObject]:
    """Each object once, parents first."""
    seen: set[AwaitedObject] = set()
    stack = list(nodes)[::-1]
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            yield node
            stack += node.children[::-1]


class Successes:
    """The attempts in a tree that have succeeded."""

    def __init__(self, nodes: Iterable[AwaitedObject]) -> None:
        self._by_slot: dict[str, list[AwaitedObject]] = {}
        for node in nodes:
            if node.health.level is Level.DONE and (node.health.since or not node.gone):
                self._by_slot.setdefault(node.place.slot, []).append(node)

    def overcome(self, evidence: Evidence, place: Place) -> bool:
        """Whether a later attempt at the same work has succeeded. A pod speaks only for its own index."""
        slot = place.slot if place.root else evidence.slot or place.slot
        return evidence.attempt and any(
            (node.health.since is None or node.health.since >= (evidence.observed or 0))
            and (node.place.depth <= max(place.depth, 1) or not place.root)
            and node.place.task in ("", place.task)
            for node in self._by_slot.get(slot, ())
        )


class Counts(Enum):
    """When a piece of evidence counts."""

    ALWAYS = auto()
    IN_PHASE = auto()
    """If it was last observed in the present phase."""
    IF_REPEATED = auto()
    """If it keeps coming while the present phase does not move."""
    ONLY_IF_OPEN = auto()
    """It holds, but is no reason to open a finding now."""


class PlacedEvidence(NamedTuple):
    evidence: Evidence
    place: Place
    counts: Counts = Counts.ALWAYS


class ObservedPhase(NamedTuple):
    name: str
    description: str
    spec: PhaseSpec
    stated_since: float | None
    until: float | None
    present: frozenset[str]
    """The look-ups that had found something when it was chosen."""
    absent: frozenset[str]
    depends_on: frozenset[str]


class WorkDone(NamedTuple):
    marks: tuple[float, ...]
    """Amounts that change when any of the work moves."""
    percent: int | None


class ScheduledRun(NamedTuple):
    """One run of a schedule, which is an owner itself."""

    ref: Ref
    uid: str
    start: float
    end: float | None
    outcome: Outcome | None


class Recurrence(NamedTuple):
    """What is known of a recurring owner's past and next runs."""

    last_success: float | None
    last_duration: float | None
    last_outcome: Outcome | None
    paused: bool
    requested: bool
    max_age: float | None
    schedule: str = ""
    timetable: Timetable | None = None
    next_run: float | None = None
    """The operator's own."""
    last_begun: float | None = None
    kept_by: str = ""
    unchanged_since: float | None = None
    """When its spec was last written, if that is known and the owner would have recorded any success since."""
    runs: tuple[ScheduledRun, ...] = ()
    """Newest first, back to the last that succeeded."""


class Related(NamedTuple):
    """Another owner whose diagnosis bears on this one's."""

    role: Literal["child", "ahead", "run", "schedule"]
    obj: Obj
    profile: OwnerProfile


class Trace(NamedTuple):
    phase: list[str]
    """Why the owner has its state and phase."""
    lookups: dict[str, str]
    values: dict[str, str]


class Observation(msgspec.Struct, kw_only=True):
    owner: Place
    profile: OwnerProfile
    created: float | None
    follow_up: FollowUp
    state: Literal["active", "idle", "failed"] | None = None
    """None if it cannot be worked out."""
    outcome: Outcome | None = None
    start: float | None = None
    """The operation's start, if the owner states it."""
    end: float | None = None
    newest_change: float | None = None
    """The newest time in the cluster at which the operation may have moved."""
    creation_counts: bool = True
    """False for an owner that is younger than its operation: it was restored or copied, and so was all around it."""
    has_status: bool = True
    tags: Mapping[str, str] | None = None
    parent: Ref | None = None
    phase: ObservedPhase | None = None
    waits_for: str = ""
    awaited: list[str] = []
    """The names of the look-ups that the phase waits on."""
    tree: list[AwaitedObject] = []
    evidence: list[PlacedEvidence] = []
    notes: list[Note] = []
    progress: WorkDone | None = None
    recurrence: Recurrence | None = None
    related: list[Related] = []
    operator: list[PlacedEvidence] = []
    fates: dict[str, Resolution] = {}
    """By uid, what has become of `follow_up.objects`."""
    conditions: list[ConditionRule] = []
    rereads_log: bool = False
    trace: Trace | None = None
    unreadable_sources: set[Hashable] = msgspec.field(default_factory=set)
    loading: set[Cluster | None] = msgspec.field(default_factory=set)
    """The clusters from which an answer is on its way. None stands for a log."""
    errors: list[str] = []
    """The profile's expressions that failed."""

    @property
    def began(self) -> float | None:
        return self.start or self.created
