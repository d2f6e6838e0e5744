"""What is known of each claim's backups, and the state that follows from it."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from eventwatch.diagnosis.observation import Recurrence
from eventwatch.model.evidence import Outcome
from eventwatch.model.objects import LOCAL, Obj, Ref
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.data import ClaimName

SHOWN_RUNS = 7


class State(StrEnum):
    """The worst first."""

    FAILING = "failing"
    STALE = "stale"
    UNPROTECTED = "unprotected"
    UNKNOWN = "unknown"
    UNVERIFIED = "unverified"
    PENDING = "pending"
    OK = "ok"
    EXEMPT = "exempt"


class Result(StrEnum):
    """What one run did for one claim."""

    COPIED = "copied"
    UNVERIFIED = "unverified"
    FAILED = "failed"
    RUNNING = "running"
    UNKNOWN = "unknown"


class Run(NamedTuple):
    obj: Obj
    """The protector itself, if the run has no object of its own."""
    profile: OwnerProfile
    start: float
    end: float | None
    outcome: Outcome | None
    """None while it is under way."""
    expires: float | None = None
    workers: frozenset[str] = frozenset()
    """The uids of the objects that each copy one claim."""

    @property
    def ref(self) -> Ref:
        return self.obj.ref(LOCAL)

    @property
    def time(self) -> float:
        return self.end or self.start


class ClaimRun(NamedTuple):
    run: Run
    result: Result
    why: str = ""
    workers: tuple[str, ...] = ()
    """Those of the run's workers that copy this claim."""


class Protector(NamedTuple):
    """A schedule, a recurring owner, or a backup that was made once."""

    obj: Obj
    profile: OwnerProfile
    recurrence: Recurrence | None = None
    last_run: float | None = None
    """When it last made a run, which may be gone."""

    @property
    def ref(self) -> Ref:
        return self.obj.ref(LOCAL)


@dataclass(slots=True)
class Protection:
    """What one protector does for one claim."""

    protector: Protector
    runs: list[ClaimRun] = field(default_factory=list)
    """Newest first."""
    skipped: str = ""
    """Why it leaves the claim's data out."""
    unknown: str = ""
    """What could not be read."""
    left_out_by: Run | None = None
    """A run that did not take the claim, and ended after all those that did."""

    @property
    def last_ended(self) -> ClaimRun | None:
        return next((each for each in self.runs if each.result is not Result.RUNNING), None)


class Row(NamedTuple):
    claim: ClaimName
    state: State
    why: str = ""
    protected_by: tuple[Ref, ...] = ()
    last_success: float | None = None
    runs: tuple[ClaimRun, ...] = ()
    """Oldest first."""


@dataclass(repr=False)  # asyncio's runner spells out its task's result.
class Report:
    namespaces: tuple[str, ...]
    now: float
    rows: list[Row]
    unseen: list[str] = field(default_factory=list)
    """Each reason why the answer may lack something."""
    incomplete: bool = False
    """Some claims or backups may be missing altogether."""

    @property
    def counts(self) -> dict[State, int]:
        counts = Counter(row.state for row in self.rows)
        return {state: counts[state] for state in State}

    def exit_code(self, *, strict: bool = False) -> int:
        states = {row.state for row in self.rows}
        if states - {State.OK, State.EXEMPT} if strict else states & {State.FAILING, State.STALE}:
            return 1
        return 2 if State.UNKNOWN in states or self.incomplete else 0
