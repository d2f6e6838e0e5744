"""What `wait` says on stderr of how far its operations have got: the tally of their parts, and the time left."""

from typing import NamedTuple

from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.explanation import Explanation
from eventwatch.explain.part_rows import part_rows
from eventwatch.explain.parts import Parts
from eventwatch.explain.words import pace_of, progress_of

LEAST_GAP = 5.0
_GAP_FOR_PROGRESS = 60.0


class _Said(NamedTuple):
    time: float
    tally: str
    percent: str
    has_pace: bool


class Tallies:
    def __init__(self) -> None:
        self._said: dict[str, _Said] = {}

    def news(self, explanation: Explanation, now: float) -> str:
        """Empty if there is none. The first tally comes with its rows; after that, the findings' lines say more."""
        operation, parts = explanation.diagnosis.operation, Parts(explanation)
        percent, pace = progress_of(explanation, bar=False), pace_of(explanation, now)
        if explanation.diagnosis.state is not OperationState.ACTIVE or not (parts.several or pace):
            return ""
        last, said = self._said.get(operation.uid), _Said(now, parts.tally, percent, bool(pace))
        has_moved = last and last.percent != percent and now - last.time >= _GAP_FOR_PROGRESS
        if last and last.tally == said.tally and last.has_pace >= said.has_pace and not has_moved:
            return ""
        self._said[operation.uid] = said
        progress = ", ".join(filter(None, [percent, pace]))
        rows = part_rows(explanation, parts, now) if parts.several and not (last and last.tally) else ()
        head = f"{operation.owner}: {'; '.join(filter(None, [parts.tally, progress]))}"
        return "\n".join([head, *(row.plain.strip() for row in rows)])
