"""One operation that is waited for: which run is meant, and whether that has ended. No I/O."""

from enum import IntEnum

from eventwatch.diagnosis.state import Diagnosis, OperationState, says_runs_are_overdue
from eventwatch.model.evidence import Outcome


class Exit(IntEnum):
    SUCCEEDED = 0
    FAILED = 1
    BLIND = 2
    TIMED_OUT = 3
    CANCELED = 4


_BY_OUTCOME: dict[Outcome, Exit] = {
    "succeeded": Exit.SUCCEEDED,
    "partial": Exit.FAILED,
    "failed": Exit.FAILED,
    "canceled": Exit.CANCELED,
}


def worst(codes: list[Exit]) -> Exit:
    """A failure is what the caller most needs to hear of."""
    order = (Exit.FAILED, Exit.BLIND, Exit.TIMED_OUT, Exit.CANCELED, Exit.SUCCEEDED)
    return min(codes, key=order.index)


def why_outdated(run: Diagnosis, schedule: Diagnosis, oldest: float) -> str:
    """Why a success of one of its runs says nothing about the schedule now. Empty if it does.

    A paused schedule is never overdue, so only a success since `oldest` counts for it.
    """
    past, ended = schedule.recurrence, run.end or 0
    if past and past.unkept_run and past.unkept_run > ended:
        return "has had a later run, which is gone"
    if any(map(says_runs_are_overdue, schedule.findings)):
        return "is overdue"
    return "is paused" if past and past.paused and ended < oldest else ""


class Target:
    def __init__(self, *, recurring: bool, fail_fast: bool) -> None:
        self._recurring = recurring
        self._fail_fast = fail_fast
        self._looked = False
        self._end: float | None = None
        self.is_earlier_run = False
        """A recurring owner shows the end of a run that was over before the wait began."""

    def verdict(self, diagnosis: Diagnosis) -> Exit | None:
        """To be called with each diagnosis in turn. None while the operation goes on."""
        state, outcome = diagnosis.state, diagnosis.concluded
        if state is OperationState.UNKNOWN:
            return None
        if not self._recurring:
            has_ended = state in (OperationState.IDLE, OperationState.FAILED)
            outcome = diagnosis.operation.outcome if has_ended else outcome
        else:
            at_rest = state is not OperationState.ACTIVE
            self.is_earlier_run = at_rest and (
                not self._looked or (self.is_earlier_run and not self._is_new(diagnosis))
            )
            self._looked, self._end = True, diagnosis.end
            # The run that has just ended was under way before the one that has been asked for.
            requested = bool(diagnosis.recurrence and diagnosis.recurrence.requested)
            if self.is_earlier_run or (requested and outcome == "succeeded"):
                outcome = None
        if outcome:
            return _BY_OUTCOME[outcome]
        if state is OperationState.DELETED:
            return Exit.CANCELED
        in_trouble = diagnosis.cause and not (self.is_earlier_run and state is not OperationState.IDLE)
        has_looked = diagnosis.history.caches_synced and not diagnosis.loading and state is not OperationState.FAILING
        return Exit.FAILED if self._fail_fast and in_trouble and has_looked else None

    def _is_new(self, diagnosis: Diagnosis) -> bool:
        """A short run may begin and end between two diagnoses."""
        return diagnosis.concluded == "succeeded" or diagnosis.end != self._end
