"""A timeline, whatever it was made from. Times are seconds since the epoch; None is a time that nothing records."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

State = Literal["failed", "stuck", "running", "paused", "done", "canceled", "queued", "unknown"]
OUTCOMES: dict[str | None, State] = {
    "succeeded": "done",
    "canceled": "canceled",
    "failed": "failed",
    "partial": "failed",
}
ENDED = ("done", "failed", "canceled")
TROUBLE = ("failed", "stuck")
_TALLY_ORDER: tuple[State, ...] = ("done", "failed", "stuck", "running", "paused", "queued", "canceled", "unknown")


class OwnerName(NamedTuple):
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class Span(NamedTuple):
    name: str
    start: float
    end: float


@dataclass
class Row:
    """One bar: the operation, a phase or a part. One that is under way ends at the timeline's `now`."""

    name: str
    state: State = "unknown"
    start: float | None = None
    end: float | None = None
    steps: list[Span] = field(default_factory=list)
    step: str = ""
    """The step that it is in, or failed in."""

    @property
    def seconds(self) -> float | None:
        return None if self.start is None or self.end is None else max(0, self.end - self.start)


@dataclass
class Mark:
    """One finding, from when it began until it ended."""

    id: str
    reason: str
    message: str
    object: str
    state: Literal["open", "resolved", "failed"]
    cause_id: str = ""
    root_cause: bool = True
    since: float | None = None
    reported: float | None = None
    """When the daemon first printed it, or would have."""
    ended: float | None = None
    resolution: str = ""
    names: tuple[str, ...] = ()
    """Those that its part may go by, the likeliest first."""
    part: str = ""
    """The name of the row that it is drawn on. Empty for the operation's."""

    @property
    def time(self) -> float | None:
        return self.since or self.reported


@dataclass
class Timeline:
    owner: OwnerName
    verdict: str
    now: float
    whole: Row
    phases: list[Row] = field(default_factory=list)
    """Each has a step for each time that the operation was in it."""
    parts: list[Row] = field(default_factory=list)
    noun: str = "part"
    part_by_object: dict[str, str] = field(default_factory=dict)
    """By its name, the part that an awaited object works for. An owner below does not say so in its lines."""
    lists_parts: bool = False
    """The profile or the owner's status names its parts, so pods and the owners below are not shown as such."""
    phases_of_parts: bool = False
    """Each phase is a step of the parts, and lasts while any of them is in it."""
    recurring: bool = False
    marks: list[Mark] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    """What these sources cannot show."""
    unseen: list[str] = field(default_factory=list)
    """What could not be read, as in `explain`."""

    @property
    def exit_code(self) -> int:
        if self.verdict == "failed" or any(mark.state != "resolved" for mark in self.marks):
            return 1
        return 2 if self.unseen or self.verdict in ("unknown", "last seen") else 0

    @property
    def counts(self) -> dict[State, int]:
        return counts_of(self.parts)

    def main_steps(self, most: int) -> list[str]:
        """The parts' steps that took longest, in the order in which they first began. More cannot be told apart."""
        steps = sorted((step for part in self.parts for step in part.steps), key=lambda step: step.start)
        seconds: dict[str, float] = {}
        for step in steps:
            seconds[step.name] = seconds.get(step.name, 0) + step.end - step.start
        longest = sorted(seconds, key=lambda name: -seconds[name])[:most]
        return [name for name in seconds if name in longest]

    def marks_by_part(self) -> dict[str, list[Mark]]:
        by_part: dict[str, list[Mark]] = {}
        for mark in self.marks:
            by_part.setdefault(mark.part, []).append(mark)
        return by_part

    def marks_by_cause(self) -> list[list[Mark]]:
        """Those that say the same of different parts are told once."""
        groups: dict[tuple[object, ...], list[Mark]] = {}
        for mark in self.marks:
            alike = mark.message.replace(mark.part, "") if mark.part else mark.id
            key = (mark.reason, mark.state, alike, None if mark.part else mark.reported)
            groups.setdefault(key, []).append(mark)
        return list(groups.values())


def counts_of(rows: list[Row]) -> dict[State, int]:
    counts = Counter(row.state for row in rows)
    return {state: counts[state] for state in _TALLY_ORDER if counts[state]}


def tally(rows: list[Row]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in counts_of(rows).items())
