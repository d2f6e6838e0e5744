"""What `observe` hands to `track`: what is so about one owner, with no judgement of how long it has been so."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec

from eventwatch.kinds.job import Job
from eventwatch.model.evidence import Activity, Evidence, FailedAttempt, Health, Level, Note, Outcome, Place, Resolution
from eventwatch.model.objects import Cluster, Obj, Ref
from eventwatch.model.timetable import Timetable
from eventwatch.model.view import Query
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.schema import ConditionRule, Lookup, PhaseSpec


class Request(NamedTuple):
    """What an observation is to include, by what the last diagnosis found. `track.request_after` makes it."""

    now: float
    """Only for what a profile ties to a time, such as a phase that holds `until` then."""
    stalled: bool = False
    """Look at the operator's pods, and say what the phase waits for."""
    objects: tuple[Place, ...] = ()
    """Say what has become of these, which have findings."""
    failed_since: float = 0
    """A cluster may hold thousands of operations that failed before this time, and nobody asks why."""
    known_failure: tuple[float | None, float | None] | None = None
    """The start and end of a failure that has been looked into."""
    parts: bool = False
    """Somebody asks about it by name, and so wants its parts even when it has ended."""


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

    @property
    def has_no_worker(self) -> bool:
        """A Job that counts active pods, though none of them is left."""
        job = self.obj
        if not (self.has_attempts and isinstance(job, Job) and job.wanted and job.runs_here) or self.gone:
            return False
        ended = (child.gone or child.health.level in (Level.DONE, Level.FAILED) for child in self.needs)
        return self.health.level is Level.HEALTHY and all(ended)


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
        self._by_key: dict[str, list[AwaitedObject]] = {}
        for node in nodes:
            if node.health.level is Level.DONE and (node.health.since or not node.gone):
                self._by_key.setdefault(node.place.dedup_key, []).append(node)

    def overcome(self, evidence: Evidence, place: Place) -> bool:
        """Whether a later attempt at the same work has succeeded. A pod speaks only for its own index."""
        key = place.dedup_key if place.is_awaited else evidence.dedup_key or place.dedup_key
        return isinstance(evidence, FailedAttempt) and any(
            (node.health.since is None or node.health.since >= (evidence.observed or 0))
            and (node.place.depth <= max(place.depth, 1) or not place.is_awaited)
            and node.place.completion_index in ("", place.completion_index)
            for node in self._by_key.get(key, ())
        )


class PlacedEvidence(NamedTuple):
    evidence: Evidence
    place: Place
    quiet: bool = False
    """It keeps a finding open, but is no reason to open one now."""


class OperatorHealth(NamedTuple):
    down: Sequence[PlacedEvidence] = ()
    """Why it is not running now."""
    stops: Sequence[PlacedEvidence] = ()
    """Each crash or eviction that its pods still show."""
    running: Ref | None = None
    """A pod of it that is Ready."""


PartState = Literal["queued", "running", "paused", "done", "failed", "canceled"]


class Part(NamedTuple):
    """A piece of an operation that succeeds or fails on its own: a VM, a volume, a pod of a task."""

    name: str
    state: PartState
    step: str
    start: float | None
    end: float | None
    doing: str = ""
    """A word for it while it runs, such as `copying`."""
    percent: float | None = None
    """Of the step that it is in."""


class ObservedPhase(NamedTuple):
    name: str
    description: str
    spec: PhaseSpec
    stated_since: float | None
    present: frozenset[str]
    """The look-ups that had found something when it was chosen."""
    absent: frozenset[str]
    depends_on: frozenset[str]


class WorkDone(NamedTuple):
    amounts: Mapping[tuple[str, str], float]
    """By the piece of work and the measure. The work has moved when one is higher than it has ever been."""
    pulse: tuple[float, ...]
    """Numbers of which any change shows that the work is alive."""
    exact_percent: float | None

    @property
    def percent(self) -> int | None:
        return None if self.exact_percent is None else int(self.exact_percent)


class ScheduledRun(NamedTuple):
    """One run of a schedule, which is an owner itself."""

    ref: Ref
    uid: str
    start: float
    end: float | None
    outcome: Outcome | None


class OtherSchedule(NamedTuple):
    """A further cron of a recurring owner, for work other than its runs."""

    name: str
    cron: str
    timetable: Timetable
    since: float
    """The later of when that work last began and when the cron was set. 0 if neither is known."""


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
    unkept_run: float | None = None
    """When the newest run began, if it has ended and its object is gone."""
    doubt: str = ""
    """Why nobody can tell whether it is doing its job."""
    max_duration: float | None = None
    """The limit that its annotation sets for its runs."""
    others: tuple[OtherSchedule, ...] = ()

    @property
    def last_ended(self) -> ScheduledRun | None:
        """A run that was canceled makes no earlier failure good."""
        return next((run for run in self.runs if run.outcome not in (None, "canceled")), None)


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
    request: Request
    state: Literal["active", "idle", "failed"] | None = None
    """None if it cannot be worked out."""
    old_failure: bool = False
    """It has failed, and the request does not ask why."""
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
    part_of: Ref | None = None
    """Its parent, unless that is a schedule."""
    parts: list[Part] = []
    phase: ObservedPhase | None = None
    waits_for: str = ""
    log_hint: str = ""
    """For a stall, or a failure with no cause: the last line logged about it, or how to read the log."""
    awaited: list[str] = []
    """The names of the look-ups that the phase waits on."""
    tree: list[AwaitedObject] = []
    found: set[tuple[str | None, Query]] = msgspec.field(default_factory=set)
    """The look-ups of required objects, each with a query of its that has found some."""
    evidence: list[PlacedEvidence] = []
    notes: list[Note] = []
    progress: WorkDone | None = None
    max_duration: float | None = None
    """The limit that its annotation sets."""
    recurrence: Recurrence | None = None
    related: list[Related] = []
    operator: OperatorHealth = OperatorHealth()
    fates: dict[str, Resolution] = {}
    """By uid, what has become of `request.objects`."""
    conditions: list[ConditionRule] = []
    valid_until: list[float] = []
    """The times at which the same cluster would give another observation."""
    trace: Trace | None = None
    unreadable_sources: set[Hashable] = msgspec.field(default_factory=set)
    loading: set[Cluster | None] = msgspec.field(default_factory=set)
    """The clusters from which an answer is on its way. None stands for a log."""
    errors: list[str] = []
    """The profile's expressions that failed."""

    @property
    def began(self) -> float | None:
        return self.start or self.created

    @property
    def shows_progress(self) -> bool:
        """100% is no measure of the work that follows it."""
        return bool(self.progress and self.progress.percent != 100)

    @property
    def advice(self) -> str:
        """What to do when the operator does not act. If it is down, that is a finding of its own."""
        if self.operator.down:
            return ""
        if self.owner.ref.kind.api_version.startswith("batch/"):
            return "Check its events, and kube-controller-manager."
        if not (pod := self.operator.running):
            return "Check that the operator is running, and read its log."
        command = f" Its log may say why it does not act: kubectl logs -n {pod.namespace} {pod.name}"
        return f"The operator is running.{'' if self.log_hint else command}"
