"""Events, and how all those of one object and reason are summarized in one small record."""

from typing import NamedTuple

import msgspec
from msgspec import field

from eventwatch.model.objects import Kind, Ref, Slim
from eventwatch.model.text import cut, substance
from eventwatch.model.times import parse_time

EVENT = Kind("v1", "Event")
COMPONENT = "eventwatch"
"""The source of the Events that eventwatch posts, which are never evidence."""

_CLOCK_SKEW = 60
_MESSAGE_LIMIT = 16_000
_MOST_SPANS = 4
BREAK = 600
"""After this long without a repeat, an event has stopped coming. Kubernetes lets one through every 5 minutes."""


class _Meta(Slim):
    resource_version: str = ""
    creation_timestamp: str | None = None


class _Involved(Slim):
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""


class _Series(Slim):
    count: int = 0
    last_observed_time: str | None = None


class _Source(Slim):
    component: str = ""


class Event(Slim):
    """A core/v1 Event. The API server requires none of these fields."""

    metadata: _Meta = field(default_factory=_Meta)
    involved_object: _Involved = field(default_factory=_Involved)
    type: str = ""
    reason: str = ""
    message: str = ""
    action: str = ""
    count: int = 0
    first_timestamp: str | None = None
    last_timestamp: str | None = None
    event_time: str | None = None
    series: _Series | None = None
    source: _Source = field(default_factory=_Source)
    reporting_component: str = ""

    @property
    def subject(self) -> str:
        """Whom it is about: a uid, or else a name. Kubelets put a Node's name where its uid belongs."""
        about = self.involved_object
        return about.uid if about.uid and about.kind != "Node" else _by_name(about.kind, about.namespace, about.name)

    @property
    def subjects(self) -> tuple[str, ...]:
        """An evicted pod may be gone before anybody has asked about it, so its replacement can find that event too."""
        about = self.involved_object
        if self.reason == "Evicted" and about.kind == "Pod":
            return self.subject, _by_name(about.kind, about.namespace, evicted_siblings(about.name))
        return (self.subject,)

    @property
    def own(self) -> bool:
        return COMPONENT in (self.source.component, self.reporting_component)


def _by_name(kind: str, namespace: str, name: str) -> str:
    return f"{kind}/{'' if kind == 'Node' else namespace}/{name}"


def evicted_siblings(pod: str) -> str:
    """The name under which the evictions of all the pods of one controller are found."""
    return f"{pod.rpartition('-')[0]}-*"


def subjects(ref: Ref, uid: str) -> tuple[str, str]:
    """The two subjects under which an object's events can arrive."""
    return uid, _by_name(ref.kind.name, ref.namespace, ref.name)


class Occurrence(msgspec.Struct, frozen=True, gc=False):
    """What one Event says."""

    warning: bool
    reason: str
    message: str
    count: int
    first: float
    last: float
    observed: float
    """`last`, unless that is in the future, where it would outrank every real event and outlive every recovery."""

    @staticmethod
    def of(event: Event, now: float) -> "Occurrence":
        series = event.series
        created = event.metadata.creation_timestamp
        began = parse_time(event.first_timestamp or event.event_time)
        last = (
            parse_time((series and series.last_observed_time) or event.last_timestamp or event.event_time)
            or parse_time(created)
            or now
        )
        reason, message = event.reason, event.message
        if not message and event.action and " " in reason:
            # Some writers shift their arguments by one: the constant is in `action`, the sentence in `reason`.
            reason, message = event.action, reason
        return Occurrence(
            event.type == "Warning",
            cut(reason, 128) or "Unknown",
            cut(message, _MESSAGE_LIMIT),
            max(1, (series and series.count) or event.count),
            began or min(last, parse_time(created) or last),
            last,
            last if last <= now + _CLOCK_SKEW else parse_time(created) or now,
        )

    @property
    def unbroken_since(self) -> float:
        """Since when it has been repeated without a break, as far as its count tells."""
        spread = (self.observed - self.first) / (self.count - 1) if self.count > 1 else 0
        return min(self.first, self.observed) if spread <= BREAK else self.observed


class MessageSpan(NamedTuple):
    """When the messages of one substance were first and last observed."""

    substance: str
    first: float
    last: float


class EventSummary(msgspec.Struct, gc=False):
    """All the events of one object, type and reason."""

    newest: Occurrence
    first: float
    longest: tuple[str, ...] = ()
    """The two longest messages that differ in substance: whatever the newest says, one of them is another."""
    streak_since: float = 0
    streak_count: int = 0
    """The newest run of repeats without a break: when it began, and how many there were at least."""
    spans: tuple[MessageSpan, ...] = ()
    """Of the last few things that were said. Empty while there has been only one message."""

    def __post_init__(self) -> None:
        if not self.streak_count:
            self.streak_since, self.streak_count = self.newest.unbroken_since, self.newest.count

    @property
    def keeps_coming(self) -> bool:
        """Two occurrences may be two blips. A writer that gives a span and no count is taken at its word."""
        return self.streak_count > 2 or (self.streak_count == 1 and self.streak_since < self.newest.observed)

    def add(self, occurrence: Occurrence) -> None:
        if self.spans or occurrence.message != self.newest.message:
            self._extend(MessageSpan(substance(occurrence.message), occurrence.first, occurrence.observed))
        self.first = min(self.first, occurrence.first)
        began, last = occurrence.unbroken_since, self.newest.observed
        if began > last + BREAK:
            self.streak_since, self.streak_count = began, occurrence.count
        elif occurrence.observed >= self.streak_since - BREAK:
            is_another = occurrence.observed > last or began < self.streak_since
            self.streak_count = max(occurrence.count, self.streak_count + is_another)
            self.streak_since = min(self.streak_since, began)
        other = self.newest
        if (occurrence.observed, occurrence.count) >= (other.observed, other.count) or (
            occurrence.observed == other.observed and occurrence.message != other.message
        ):
            self.newest = occurrence
        else:
            other = occurrence
        self.keep(other.message)

    def _extend(self, span: MessageSpan) -> None:
        spans = self.spans or [MessageSpan(substance(self.newest.message), self.first, self.newest.observed)]
        others = [other for other in spans if other.substance != span.substance]
        if same := next((other for other in spans if other.substance == span.substance), None):
            span = same._replace(first=min(same.first, span.first), last=max(same.last, span.last))
        self.spans = tuple(sorted([*others, span], key=lambda each: each.last)[-_MOST_SPANS:])

    def keep(self, message: str) -> None:
        if message in self.longest:
            return
        by_substance = {substance(kept): kept for kept in sorted((message, *self.longest), key=len)}
        self.longest = tuple(sorted(by_substance.values(), key=len, reverse=True)[:2])

    def longest_other(self, message: str) -> str:
        if not self.longest and message == self.newest.message:
            return ""
        said = substance(message)
        others = [kept for kept in (*self.longest, self.newest.message) if substance(kept) != said]
        return max(others, key=len, default="")

    def merged(self, other: "EventSummary") -> "EventSummary":
        both = msgspec.structs.replace(self)
        both.add(other.newest)
        both.first = min(self.first, other.first)
        for span in other.spans:
            both._extend(span)
        for message in other.longest:
            both.keep(message)
        return both
