"""How fast operations and their parts have been seen to progress, and how long the rest would take. No I/O."""

from collections import deque
from typing import NamedTuple

from eventwatch.diagnosis.state import Diagnosis, OperationState

WINDOW = 600.0
"""The rate is that of about this many seconds, so that it follows a change of speed."""
_FEWEST_KEPT = 3
_SHORTEST_FOR_ONE_MOVE = 30.0
_SHORTEST_HALT = 60.0


class Pace(NamedTuple):
    percent_per_second: float
    """0 if it has moved, and has since stood still for much longer than between its moves."""
    seconds_left: float | None
    last_move: float


class _Series:
    """The share that was first seen, and each higher one, with its time."""

    def __init__(self, step: str, now: float, percent: float) -> None:
        self.step = step
        self.samples = deque([(now, percent)])

    def add(self, now: float, percent: float) -> None:
        samples = self.samples
        if percent > samples[-1][1]:
            samples.append((now, percent))
        while len(samples) > _FEWEST_KEPT and samples[1][0] < now - WINDOW:
            samples.popleft()

    def pace(self, now: float) -> Pace | None:
        samples = self.samples
        # The first share may have been reached long before it was seen, so it counts only for want of another.
        has_two_moves = len(samples) > 2
        (start, first), (end, last) = samples[1 if has_two_moves else 0], samples[-1]
        if end - start < (1 if has_two_moves else _SHORTEST_FOR_ONE_MOVE) or last >= 100:
            return None
        gap = (end - start) / max(1, len(samples) - 2)
        if now - end > max(3 * gap, _SHORTEST_HALT):
            return Pace(0, None, end)
        rate = (last - first) / max(end - start, now - start - gap)
        return Pace(rate, (100 - last) / rate, end)


class Paces:
    def __init__(self) -> None:
        self._series: dict[str, dict[str, _Series]] = {}
        """By the owner's uid and the part's name. The empty name is the whole."""

    def note(self, diagnosis: Diagnosis, now: float) -> None:
        operation = diagnosis.operation
        before = self._series.pop(operation.uid, {})
        if diagnosis.state is not OperationState.ACTIVE:
            return
        if diagnosis.loading:
            # What is half loaded would show as a leap forward.
            self._series[operation.uid] = before
            return
        shares = [(part.name, part.step, part.percent) for part in diagnosis.parts if part.state == "running"]
        shares.append(("", operation.phase.name if operation.phase else "", diagnosis.percent))
        kept = self._series[operation.uid] = {}
        for name, step, percent in shares:
            if percent is None:
                continue
            # Another step, or another attempt, counts afresh.
            series = before.get(name)
            if not series or series.step != step or percent < series.samples[-1][1]:
                series = _Series(step, now, percent)
            series.add(now, percent)
            kept[name] = series

    def of(self, uid: str, now: float) -> dict[str, Pace]:
        return {name: pace for name, series in self._series.get(uid, {}).items() if (pace := series.pace(now))}
