"""`track` says what an observation means over time. It reads no cluster, and holds every timer."""

from typing import NamedTuple

from msgspec.structs import replace

from eventwatch.diagnosis.observation import FollowUp, Observation
from eventwatch.diagnosis.settings import SETTLE, Settings
from eventwatch.diagnosis.state import Diagnosis, History, OperationState, Peers
from eventwatch.diagnosis.tracking import failure, running
from eventwatch.diagnosis.tracking.judge import Weighed, weigh
from eventwatch.diagnosis.tracking.lifecycle import Stage
from eventwatch.diagnosis.tracking.moment import Moment
from eventwatch.diagnosis.tracking.operation import (
    concluded_as,
    described,
    history_of_this_operation,
    is_another_failure,
    is_recent,
)
from eventwatch.diagnosis.tracking.phase import dated_phase, may_come_back
from eventwatch.diagnosis.tracking.timers import Timer, TimerKind, Timers
from eventwatch.diagnosis.tracking.waits import Waits
from eventwatch.model.evidence import Finding


class Circumstances(NamedTuple):
    """What the Monitor knows of an owner, beyond what can be observed of it."""

    settings: Settings
    peers: Peers = {}
    at_start: bool = True
    """The owner was there when eventwatch started."""
    deleted: bool = False
    """This is its last state."""
    wanted: bool = False
    """Somebody asks why it failed, however long ago that was."""


def track(previous: Diagnosis | None, observation: Observation, now: float, given: Circumstances) -> Diagnosis:
    """If the result asks for more than the observation's `follow_up`, observe again and call this with that instead."""
    before = previous or _nothing_known(observation, given)
    if given.deleted and not (observation.state == "failed" and before.state is not OperationState.FAILED):
        return _deleted(before, observation)
    if not observation.state:
        return _unchanged(before, observation, None)
    if observation.state == "failed" and (settled := _earlier_failure(before, observation, now, given)):
        return settled
    history, ended, last_looks = history_of_this_operation(before, observation)
    timers = Timers(history.timers, now)
    previous_phase = before.operation.phase if history is before.history else None
    if (until := observation.phase and observation.phase.until) and timers.reached(until):
        return replace(before, follow_up=observation.follow_up._replace(passed=observation.follow_up.passed | {until}))
    if may_come_back(previous_phase, history, observation) and not timers.lasted(Timer(TimerKind.PHASE_CHANGE), SETTLE):
        return _unchanged(before, observation, timers)

    phase, phase_seen = dated_phase(previous_phase, history, observation, now)
    moved = bool(previous_phase and phase and previous_phase.name != phase.name)
    waits = Waits(observation.tree, given.peers, timers)
    moment = Moment(observation, history, given.settings, timers, given.peers, waits, phase, phase_seen, moved)
    weighed, moved_at = weigh(moment), _moved_at(before, moment)
    if observation.state == "failed":
        state, step = failure.step(moment, weighed, before, given.deleted)
    else:
        state, step = OperationState(observation.state), running.step(moment, weighed, moved_at)
    diagnosis = _diagnosis(moment, weighed, before, state, step)
    recent = before.state is not OperationState.FAILED or history is not before.history
    return replace(
        diagnosis,
        ended=ended | step.ended,
        concluded=concluded_as(before, diagnosis, observation, now, given.settings) if recent else None,
        moved_at=moved_at,
        follow_up=diagnosis.follow_up._replace(objects=(*last_looks, *step.to_look_at)),
    )


def _nothing_known(observation: Observation, given: Circumstances) -> Diagnosis:
    history = History(settled=not given.at_start)
    return Diagnosis(operation=described(observation, None, None), state=OperationState.UNKNOWN, history=history)


def _deleted(before: Diagnosis, observation: Observation) -> Diagnosis:
    # An owner with a time to live may be deleted in the moment in which it ends.
    has_ended = before.state is OperationState.ACTIVE and not observation.recurrence
    return Diagnosis(
        operation=before.operation,
        state=OperationState.DELETED,
        history=History(),
        ended={id_: "deleted" for id_, tracked in before.history.findings.items() if tracked.reported},
        concluded=observation.outcome if has_ended else None,
    )


def _unchanged(before: Diagnosis, observation: Observation, timers: Timers | None) -> Diagnosis:
    """Nothing is known to have changed, so all stands as it stood."""
    history = replace(before.history, timers=timers.kept((), all_of_them=True)) if timers else before.history
    return replace(
        before,
        history=history,
        ended={},
        concluded=None,
        trace=before.trace or observation.trace,
        wake_at=timers.wake_at if timers else None,
        loading=bool(observation.loading),
        complete=not observation.unreadable_sources,
        errors=tuple(dict.fromkeys(observation.errors)),
    )


def _earlier_failure(before: Diagnosis, observation: Observation, now: float, given: Circumstances) -> Diagnosis | None:
    """The diagnosis of a failure that is not to be looked into now, or that first needs a fuller observation."""
    if before.state is OperationState.FAILED and not is_another_failure(before, observation):
        if before.findings or not given.wanted:
            return replace(
                _unchanged(before, observation, None), follow_up=FollowUp(), loading=False, complete=before.complete
            )
    elif before.state is OperationState.UNKNOWN and not (given.wanted or is_recent(observation, now, given.settings)):
        return Diagnosis(
            operation=described(observation, None, None),
            state=OperationState.FAILED,
            history=History(settled=True, run=observation.start),
            end=observation.end,
        )
    return (
        None if observation.follow_up.causes else replace(before, follow_up=observation.follow_up._replace(causes=True))
    )


def _moved_at(before: Diagnosis, moment: Moment) -> float | None:
    progress, marks = moment.observation.progress, moment.history.progress_marks
    own = moment.now if progress and marks and progress.marks != marks else before.moved_at if marks else None
    return max(filter(None, [own, *(peer.moved_at for peer in moment.related("child"))]), default=None)


def _as_last_linked(step: running.StepResult, before: Diagnosis) -> list[Finding]:
    """A symptom that ends a moment after its cause does not become a cause itself for that moment."""
    clearing = {id_ for id_, tracked in step.tracked.items() if tracked.stage is Stage.CLEARING}
    if not clearing:
        return step.findings
    last = {finding.id: finding for finding in before.findings if finding.id in clearing}
    return sorted((last.get(finding.id, finding) for finding in step.findings), key=lambda each: not each.root_cause)


def _diagnosis(
    moment: Moment, weighed: Weighed, before: Diagnosis, state: OperationState, step: running.StepResult
) -> Diagnosis:
    observation, history, timers = moment.observation, moment.history, moment.timers
    over = state is OperationState.FAILED and bool(step.findings)
    log_round = observation.follow_up.log_round
    if observation.rereads_log:
        period = max(moment.settings.stall_after, 10)
        log_round += timers.lasted(Timer(TimerKind.LOG_ROUND, log_round), period)
    checks = [holds for holds in weighed.holding.values() if holds.finding.evidence.type == "check"]
    phase, loading = observation.phase, bool(observation.loading) or moment.awaits_peers
    return Diagnosis(
        operation=described(observation, moment.phase, before.operation),
        state=state,
        history=History(
            settled=history.settled or not loading,
            run=history.run,
            phase_seen=moment.phase_seen,
            phase_stated=phase.stated_since if phase else history.phase_stated,
            phase_found=history.phase_found if not phase else None if phase.spec.idle else phase.present,
            progress_marks=observation.progress.marks if observation.progress else history.progress_marks,
            timers={} if over else timers.kept(observation.unreadable_sources),
            findings=step.tracked,
            dismissed=frozenset(moment.identify(note.evidence, note.place) for note in weighed.notes),
            lost=step.lost,
        ),
        findings=_as_last_linked(step, before),
        pending=[each.finding for id_, each in step.tracked.items() if not each.reported and id_ in weighed.holding],
        notes=weighed.notes,
        cause=step.cause if step.cause and (step.findings or step.cause.owner != observation.owner.ref) else None,
        measured=bool(observation.progress) or any(peer.measured for peer in moment.related("child")),
        recurrence=observation.recurrence,
        end=observation.end,
        checks=[holds.finding for holds in checks],
        lasting_checks=frozenset(holds.finding.id for holds in checks if holds.due),
        tree=observation.tree,
        working=moment.waits.working,
        wake_at=None if over else timers.wake_at,
        follow_up=FollowUp(moment.failed, step.examine_operator, (), observation.follow_up.passed, log_round),
        loading=loading and not over,
        complete=not observation.unreadable_sources,
        errors=tuple(dict.fromkeys(observation.errors)),
        conditions=observation.conditions,
        trace=observation.trace,
    )
