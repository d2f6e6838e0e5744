"""The time axis, and the words that the terminal's form and the page share."""

import math
from datetime import UTC, datetime

from eventwatch.model.text import listing
from eventwatch.model.times import format_duration
from eventwatch.timeline.model import Mark, Row, Timeline

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_INTERVALS = (
    *(1, 2, 5, 10, 15, 30),
    *(count * _MINUTE for count in (1, 2, 5, 10, 15, 30)),
    *(count * _HOUR for count in (1, 2, 3, 6, 12)),
    *(count * _DAY for count in (1, 2, 7, 14, 28)),
)
_SAYS = {
    "failed": "has failed",
    "succeeded": "has succeeded",
    "partial": "has partly failed",
    "canceled": "was canceled",
    "deleted": "was deleted",
    "unknown": "could not be fully checked",
}


def _utc(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


class Axis:
    def __init__(self, timeline: Timeline) -> None:
        rows = [timeline.whole, *timeline.phases, *timeline.parts]
        times = [time for row in rows for time in (row.start, row.end) if time]
        # A finding can be far older than the operation, as a lost Node is. It is then drawn from the edge.
        times += [timeline.now] if any(mark.state == "open" for mark in timeline.marks) else []
        times += [] if times else [mark.time for mark in timeline.marks if mark.time]
        self.start = min(times, default=timeline.now)
        self.end = max(*times, self.start + 1) if times else self.start + 1
        self._now = timeline.now

    def share(self, time: float) -> float:
        """From 0 at the start to 1 at the end."""
        return min(1, max(0, (time - self.start) / (self.end - self.start)))

    def ticks(self, most: int) -> list[tuple[float, str]]:
        least = (self.end - self.start) / max(1, most)
        interval = next((each for each in _INTERVALS if each >= least), math.ceil(least / _DAY) * _DAY)
        first = math.ceil(self.start / interval) * interval
        form = "%H:%M:%S" if interval < _MINUTE else "%H:%M"
        times = range(first, int(self.end) + 1, interval)
        return [(time, f"{_utc(time):{form if time % _DAY else '%b %d'}}") for time in times]

    def clock(self, time: float) -> str:
        same_day = _utc(time).date() == _utc(self.start).date()
        return f"{_utc(time):{'%H:%M:%S' if same_day else '%b %d %H:%M:%S'}}"

    def extent(self, mark: Mark) -> tuple[float, float] | None:
        if not (start := mark.time or (self._now if mark.state == "open" else mark.ended)):
            return None
        return start, max(start, self._now if mark.state == "open" else mark.ended or start)

    def period(self) -> str:
        start = f"{_utc(self.start):%Y-%m-%d %H:%M:%S}"
        return f"{start} to {self.clock(self.end)} UTC, {format_duration(self.end - self.start)}"

    def course(self, marks: list[Mark]) -> str:
        """What became of a finding, or of several that are alike."""
        mark = marks[0]
        reported = min((each.reported for each in marks if each.reported), default=None)
        words = [f"reported {self.clock(reported)}"] if reported and mark.since and reported > mark.since + 5 else []
        ended = max((each.ended for each in marks if each.ended), default=None)
        if mark.state == "resolved":
            how = {"deleted": "object deleted", "movedOn": "moved on"}.get(mark.resolution, mark.resolution or "ended")
            words.append(f"{how} {self.clock(ended)}" if ended else "ended since the last line")
        elif mark.state == "failed":
            words.append(f"failed {'by ' * (len(marks) > 1)}{self.clock(ended)}" if ended else "failed")
        else:
            words.append("still open")
        return ", ".join([*words, *["a symptom"] * (not mark.root_cause)])


def verdict_of(timeline: Timeline) -> str:
    if timeline.verdict == "last seen":
        return f"was last seen{f' in {timeline.whole.step}' if timeline.whole.step else ''}"
    return _SAYS.get(timeline.verdict, f"is {timeline.verdict}")


def about(marks: list[Mark], most: int) -> str:
    return listing(list(dict.fromkeys(mark.part or mark.object for mark in marks)), most)


def duration_of(row: Row, *, is_phase: bool = False) -> str:
    seconds = sum(step.end - step.start for step in row.steps) if is_phase else row.seconds
    return "" if seconds is None else format_duration(seconds)


def state_of(row: Row) -> str:
    if row.state == "unknown":
        return row.step
    return f"{row.state} in {row.step}" if row.step and row.step.lower() != row.state else row.state


def trouble_first(timeline: Timeline) -> list[Row]:
    marked = timeline.marks_by_part()
    ranks = {"stuck": -1, "failed": 0, "running": 2}
    return sorted(timeline.parts, key=lambda part: min(ranks.get(part.state, 3), 1 if part.name in marked else 3))
