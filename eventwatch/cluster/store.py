"""Events, folded on arrival. Those of awaited objects stay; the others are kept within a bound, newest first."""

from collections import OrderedDict

from eventwatch.cluster.timing import Timing
from eventwatch.model.events import Fold, Sighting
from eventwatch.model.text import substance

Folds = dict[tuple[bool, str], Fold]

_OVERHEAD = 700
_MOST_REASONS = 32
_MARKS = 1 << 21


def _weight(folds: Folds) -> int:
    return sum([_OVERHEAD + len(fold.newest.message) + sum(map(len, fold.longest)) for fold in folds.values()])


class EventStore:
    def __init__(self, bound: int = Timing.spare_events) -> None:
        self._bound = bound
        self.awaited: dict[str, Folds] = {}
        self._spare: OrderedDict[str, tuple[Folds, int]] = OrderedDict()
        self._weight = 0
        # One bit for each subject that was dropped, by its hash: it can say "perhaps", never a wrong "no".
        self._dropped = bytearray()
        self._dropped_before = bytearray()

    def add(self, subject: str, sighting: Sighting) -> bool:
        """True if the subject is awaited and this says something new."""
        if subject in self.awaited:
            return _fold(self.awaited[subject], sighting, compare=True)
        folds, weight = self._spare.pop(subject, ({}, 0))
        self._weight -= weight
        _fold(folds, sighting, compare=False)
        self._shelve(subject, folds)
        return False

    def folds(self, subject: str) -> Folds:
        if subject in self.awaited:
            return self.awaited[subject]
        return self._spare[subject][0] if subject in self._spare else {}

    def may_have_lost(self, subject: str) -> bool:
        mark = hash(subject) % _MARKS
        marked = any(bits and bits[mark >> 3] >> (mark & 7) & 1 for bits in (self._dropped, self._dropped_before))
        return marked and subject not in self.awaited

    def age_marks(self) -> None:
        """Or in time every bit would be set. Between two calls, all events must have been listed again."""
        self._dropped_before, self._dropped = self._dropped, bytearray()

    def pin(self, subject: str) -> None:
        self.awaited[subject], weight = self._spare.pop(subject, ({}, 0))
        self._weight -= weight

    def unpin(self, subject: str) -> None:
        if folds := self.awaited.pop(subject):
            self._shelve(subject, folds)

    def forget_spare(self) -> None:
        """For when no watch is open: the next one lists everything anyway."""
        self._spare, self._weight = OrderedDict(), 0
        self._dropped, self._dropped_before = bytearray(), bytearray()

    def _shelve(self, subject: str, folds: Folds) -> None:
        weight = _weight(folds)
        self._spare[subject] = folds, weight
        self._weight += weight
        while self._weight > self._bound:
            dropped, (_, weight) = self._spare.popitem(last=False)
            self._weight -= weight
            self._dropped = self._dropped or bytearray(_MARKS >> 3)
            mark = hash(dropped) % _MARKS
            self._dropped[mark >> 3] |= 1 << (mark & 7)


def _fold(folds: Folds, sighting: Sighting, *, compare: bool) -> bool:
    key = sighting.warning, sighting.reason
    if not (fold := folds.get(key)):
        if len(folds) >= _MOST_REASONS:
            del folds[min(folds, key=lambda other: (other[0], folds[other].newest.observed))]
        folds[key] = Fold(sighting, sighting.first)
        return True
    said, first = fold.newest.message, fold.first
    fold.add(sighting)
    if not compare:
        return False
    return fold.first < first or (said != sighting.message and substance(said) != substance(sighting.message))
