"""Events, summarized on arrival. Those of awaited objects stay; the others are kept within a bound, newest first."""

from collections import OrderedDict

from eventwatch.model.events import EventSummary, Occurrence
from eventwatch.model.text import substance

EventSummaries = dict[tuple[bool, str], EventSummary]

SPARE_BYTES = 4 << 20
"""Roughly the bytes that the events of objects which nobody awaits may take."""
_OWNERS_FOR_EACH_BOUND = 500
_MOST_BOUNDS = 16
_OVERHEAD = 700
_MOST_REASONS = 32
_MARKS = 1 << 21


def _weight(summaries: EventSummaries) -> int:
    weight = 0
    for summary in summaries.values():
        weight += _OVERHEAD + len(summary.newest.message) + sum(map(len, summary.longest))
        weight += sum([len(span.substance) for span in summary.spans])
    return weight


class EventStore:
    def __init__(self, bound: float = SPARE_BYTES) -> None:
        self._usual_bound = self._bound = bound
        self.awaited: dict[str, EventSummaries] = {}
        self._spare: OrderedDict[str, tuple[EventSummaries, int]] = OrderedDict()
        self._weight = 0
        # One bit for each subject that was dropped, by its hash: it can say "perhaps", never a wrong "no".
        self._dropped = bytearray()
        self._dropped_before = bytearray()

    def add(self, subject: str, occurrence: Occurrence) -> bool:
        """True if the subject is awaited and this says something new."""
        if subject in self.awaited:
            return _summarize(self.awaited[subject], occurrence, compare=True)
        summaries, weight = self._spare.pop(subject, ({}, 0))
        self._weight -= weight
        _summarize(summaries, occurrence, compare=False)
        self._shelve(subject, summaries)
        return False

    def summaries(self, subject: str) -> EventSummaries:
        if subject in self.awaited:
            return self.awaited[subject]
        return self._spare[subject][0] if subject in self._spare else {}

    def make_room(self, owners: int) -> None:
        """Raises the bound for that many owners that are about to ask, or they would need a second list."""
        factor = min(1 + owners // _OWNERS_FOR_EACH_BOUND, _MOST_BOUNDS)
        self._bound = max(self._bound, self._usual_bound * factor)

    def give_back_room(self) -> None:
        self._bound = self._usual_bound
        self._drop_oldest()

    def may_have_lost(self, subject: str) -> bool:
        mark = hash(subject) % _MARKS
        marked = any(bits and bits[mark >> 3] >> (mark & 7) & 1 for bits in (self._dropped, self._dropped_before))
        return marked and subject not in self.awaited

    def age_marks(self) -> None:
        """Clears the older marks, so that the bits do not all end up set.

        Between two calls, all events must have been listed again.
        """
        self._dropped_before, self._dropped = self._dropped, bytearray()

    def pin(self, subject: str) -> None:
        self.awaited[subject], weight = self._spare.pop(subject, ({}, 0))
        self._weight -= weight

    def unpin(self, subject: str) -> None:
        if summaries := self.awaited.pop(subject):
            self._shelve(subject, summaries)

    def forget(self, subject: str) -> None:
        """Drops the events of a subject, unless it is awaited."""
        self._weight -= self._spare.pop(subject, ({}, 0))[1]

    def forget_spare(self) -> None:
        """For when no watch is open: the next one lists everything anyway."""
        self._spare, self._weight = OrderedDict(), 0
        self._dropped, self._dropped_before = bytearray(), bytearray()

    def _shelve(self, subject: str, summaries: EventSummaries) -> None:
        weight = _weight(summaries)
        self._spare[subject] = summaries, weight
        self._weight += weight
        self._drop_oldest()

    def _drop_oldest(self) -> None:
        while self._weight > self._bound:
            dropped, (_, weight) = self._spare.popitem(last=False)
            self._weight -= weight
            self._dropped = self._dropped or bytearray(_MARKS >> 3)
            mark = hash(dropped) % _MARKS
            self._dropped[mark >> 3] |= 1 << (mark & 7)


def _summarize(summaries: EventSummaries, occurrence: Occurrence, *, compare: bool) -> bool:
    key = occurrence.warning, occurrence.reason
    if not (summary := summaries.get(key)):
        if len(summaries) >= _MOST_REASONS:
            del summaries[min(summaries, key=lambda other: (other[0], summaries[other].newest.observed))]
        summaries[key] = EventSummary(occurrence, occurrence.first)
        return True
    said, first = summary.newest.message, summary.first
    summary.add(occurrence)
    if not compare:
        return False
    return summary.first < first or (said != occurrence.message and substance(said) != substance(occurrence.message))
