"""Where one operation ends and the next begins, and how it has ended."""

from eventwatch.diagnosis.observation import Observation
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, History, Operation, OperationState, Phase
from eventwatch.diagnosis.tracking.endings import at_the_end, needs_a_last_look
from eventwatch.diagnosis.tracking.lifecycle import FindingOrigin
from eventwatch.diagnosis.tracking.timers import TimerKind
from eventwatch.model.evidence import Outcome, Place, Resolution

_RUNNING = (OperationState.ACTIVE, OperationState.FAILING)


def history_of_this_operation(
    before: Diagnosis, observation: Observation
) -> tuple[History, dict[str, Resolution], list[Place]]:
    """If this is another operation than last time, or none, the findings of the last one end."""
    history, is_running = before.history, observation.state != "idle"
    run = observation.start if observation.profile.spec.recurring and is_running else None
    was_running = before.state in _RUNNING or (before.state is OperationState.FAILED and observation.state == "failed")
    # A start that is cleared while the owner tidies up does not make a new operation.
    same = is_running == was_running and run in (None, history.run) and not is_another_failure(before, observation)
    if same and (is_running or before.state is not OperationState.FAILED):
        return history, {}, []
    lasting = {id_: t for id_, t in history.findings.items() if t.origin is FindingOrigin.SCHEDULE}
    over = [t.finding for id_, t in history.findings.items() if t.reported and id_ not in lasting]
    timers = {timer: started for timer, started in history.timers.items() if timer.kind is TimerKind.SCHEDULED}
    return (
        History(history.settled, run, timers=timers, findings=lasting),
        {finding.id: at_the_end(observation, finding) for finding in over},
        [finding.place for finding in over if needs_a_last_look(observation, finding)],
    )


def is_another_failure(before: Diagnosis, observation: Observation) -> bool:
    """A recurring owner may fail again with no sign of life in between."""
    again = (observation.start, observation.end) != (before.history.run, before.end)
    return before.state is OperationState.FAILED and observation.profile.spec.recurring and again


def is_recent(observation: Observation, now: float, settings: Settings) -> bool:
    return (observation.end or observation.began or now) >= now - settings.lookback


def described(observation: Observation, phase: Phase | None, before: Operation | None) -> Operation:
    owner, profile, recurrence = observation.owner, observation.profile, observation.recurrence
    outcome = observation.outcome
    if profile.spec.recurring and outcome in (None, "succeeded"):
        # A recurring owner is idle before its first run too.
        outcome = (recurrence.last_outcome if recurrence else None) or (before.outcome if before else None)
    return Operation(
        owner.ref,
        owner.uid,
        profile.name,
        profile.logger,
        phase,
        observation.tags if observation.tags is not None else before.tags if before else {},
        observation.parent or (before.parent if before else None),
        observation.progress.percent if observation.progress else None,
        outcome,
        recurrence.last_success if recurrence else before.last_success if before else None,
    )


def concluded_as(
    before: Diagnosis, diagnosis: Diagnosis, observation: Observation, now: float, settings: Settings
) -> Outcome | None:
    spec = observation.profile.spec
    if diagnosis.state is OperationState.FAILED:
        was_seen = diagnosis.history.settled and before.history.settled and before.state is not OperationState.UNKNOWN
        return observation.outcome if was_seen or is_recent(observation, now, settings) else None
    if before.state is OperationState.UNKNOWN or spec.runs:
        return None
    if spec.last_success != "":
        newer = (diagnosis.operation.last_success or 0) > (before.operation.last_success or 0)
        canceled = before.state is OperationState.ACTIVE and observation.outcome == "canceled"
        return "canceled" if canceled else "succeeded" if newer and before.recurrence else None
    if before.state is not OperationState.ACTIVE:
        return None
    another_run = diagnosis.state is OperationState.ACTIVE and before.history.run not in (None, diagnosis.history.run)
    return "succeeded" if another_run else observation.outcome if diagnosis.state is OperationState.IDLE else None
