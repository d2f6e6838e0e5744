"""Where one operation ends and the next begins, and how it has ended."""

from eventwatch.diagnosis.observation import Observation
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, FailedRun, History, Operation, OperationState, Phase
from eventwatch.diagnosis.tracking.endings import at_the_end
from eventwatch.diagnosis.tracking.last_run import is_its_own_run
from eventwatch.diagnosis.tracking.lifecycle import Origin, TrackedFinding, advance
from eventwatch.diagnosis.tracking.timers import TimerKind
from eventwatch.model.evidence import Outcome

_RUNNING = (OperationState.ACTIVE, OperationState.FAILING)
_OUTLAST_A_RUN = (Origin.SCHEDULE, Origin.OPERATOR)


def history_of_this_operation(
    before: Diagnosis, observation: Observation, now: float
) -> tuple[History, dict[str, TrackedFinding]]:
    """If this is another operation than last time, or none, the findings of the last one end. They are given too."""
    history, is_running, recurring = before.history, observation.state != "idle", observation.profile.spec.recurring
    run = observation.start if recurring and is_running else None
    if before.state is OperationState.FAILED:
        # A recurring owner may fail again with no sign of life in between.
        again = recurring and (observation.start, observation.end) != (history.run, before.end)
        same = observation.state == "failed" and not again
    else:
        # A start that is cleared while the owner tidies up does not make a new operation.
        same = is_running == (before.state in _RUNNING) and run in (None, history.run)
    if same:
        return history, {}
    lasting = {id_: each for id_, each in history.findings.items() if each.origin in _OUTLAST_A_RUN}
    over = {id_: each for id_, each in history.findings.items() if id_ not in lasting}
    timers = {timer: started for timer, started in history.timers.items() if timer.kind is TimerKind.SCHEDULED}
    ended = {id_: advance(each, at_the_end(observation, each.finding), now) for id_, each in over.items()}
    return History(history.caches_synced, run, timers=timers, findings=lasting), ended


def described(
    observation: Observation, phase: Phase | None, before: Operation | None, failed_run: FailedRun | None = None
) -> Operation:
    owner, profile, recurrence = observation.owner, observation.profile, observation.recurrence
    outcome = observation.outcome
    had_failed = before and before.outcome in ("failed", "partial") and is_its_own_run(observation)
    if failed_run and outcome in (None, "succeeded"):
        outcome = failed_run.outcome
    elif had_failed and observation.state != "failed":
        outcome = "succeeded"
    elif profile.spec.recurring and outcome in (None, "succeeded"):
        # A recurring owner is idle before its first run too.
        is_known = recurrence and (recurrence.last_outcome or recurrence.unkept_run)
        outcome = recurrence.last_outcome if recurrence and is_known else before.outcome if before else None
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
    before: Diagnosis, diagnosis: Diagnosis, observation: Observation, settings: Settings
) -> Outcome | None:
    spec = observation.profile.spec
    if diagnosis.state is OperationState.FAILED:
        was_seen = (
            diagnosis.history.caches_synced
            and before.history.caches_synced
            and before.state is not OperationState.UNKNOWN
        )
        now = observation.request.now
        is_recent = (observation.end or observation.began or now) >= now - settings.lookback
        return observation.outcome if was_seen or is_recent or (spec.recurring and not observation.parent) else None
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
