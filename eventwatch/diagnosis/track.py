"""`track` says what an observation means over time. It reads no cluster, and holds every timer."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from eventwatch.diagnosis.observation import FollowUp, Observation
from eventwatch.diagnosis.settings import LAG, SETTLE, Settings
from eventwatch.diagnosis.state import Diagnosis, History, Operation, OperationState, Peers, Phase
from eventwatch.diagnosis.tracking import failure, running
from eventwatch.diagnosis.tracking.endings import at_the_end, needs_a_last_look
from eventwatch.diagnosis.tracking.judge import Weighed, weigh
from eventwatch.diagnosis.tracking.moment import Moment
from eventwatch.diagnosis.tracking.timers import Timer, TimerKind, Timers
from eventwatch.diagnosis.tracking.waits import Waits
from eventwatch.model.evidence import Outcome, Place, Resolution

_WATCH_DELAY = 30
_RUNNING = (OperationState.ACTIVE, OperationState.FAILING)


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
        ended: dict[str, Resolution] = {id_: "deleted" for id_, t in before.history.findings.items() if t.reported}
        # An owner with a time to live may be deleted in the moment in which it ends.
        has_ended = before.state is OperationState.ACTIVE and not observation.recurrence
        return Diagnosis(
            operation=before.operation,
            state=OperationState.DELETED,
            history=History(),
            ended=ended,
            concluded=observation.outcome if has_ended else None,
        )
    if not observation.state:
        return _unchanged(before, observation, None)
    if observation.state == "failed" and (settled := _earlier_failure(before, observation, now, given)):
        return settled
    history, ended, last_looks = _history_of_this_operation(before, observation)
    timers = Timers(history.timers, now)
    previous_phase = before.operation.phase if history is before.history else None
    if (until := observation.phase and observation.phase.until) and timers.reached(until):
        return replace(before, follow_up=observation.follow_up._replace(passed=observation.follow_up.passed | {until}))
    if _phase_may_come_back(previous_phase, history, observation) and not timers.lasted(
        Timer(TimerKind.PHASE_CHANGE), SETTLE
    ):
        return _unchanged(before, observation, timers)

    phase, phase_seen = _phase(previous_phase, history, observation, now)
    moved = bool(previous_phase and phase and previous_phase.name != phase.name)
    waits = Waits(observation.tree, given.peers, timers)
    moment = Moment(observation, history, given.settings, timers, given.peers, waits, phase, phase_seen, moved)
    weighed, moved_at = weigh(moment), _moved_at(before, moment)
    if observation.state == "failed":
        state, step = _fail(moment, weighed, before, given.deleted)
    else:
        state, step = OperationState(observation.state), running.step(moment, weighed, moved_at)
    diagnosis = _diagnosis(moment, weighed, before, state, step)
    recent = before.state is not OperationState.FAILED or history is not before.history
    return replace(
        diagnosis,
        ended=ended | step.ended,
        concluded=_concluded(before, diagnosis, observation, now, given.settings) if recent else None,
        moved_at=moved_at,
        follow_up=diagnosis.follow_up._replace(objects=(*last_looks, *step.to_look_at)),
    )


def _nothing_known(observation: Observation, given: Circumstances) -> Diagnosis:
    history = History(settled=not given.at_start)
    return Diagnosis(operation=_operation(observation, None, None), state=OperationState.UNKNOWN, history=history)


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


def _is_another_failure(before: Diagnosis, observation: Observation) -> bool:
    """A recurring owner may fail again with no sign of life in between."""
    again = (observation.start, observation.end) != (before.history.run, before.end)
    return before.state is OperationState.FAILED and observation.profile.spec.recurring and again


def _is_recent(observation: Observation, now: float, settings: Settings) -> bool:
    return (observation.end or observation.began or now) >= now - settings.lookback


def _earlier_failure(before: Diagnosis, observation: Observation, now: float, given: Circumstances) -> Diagnosis | None:
    """The diagnosis of a failure that is not to be looked into now, or that first needs a fuller observation."""
    if before.state is OperationState.FAILED and not _is_another_failure(before, observation):
        if before.findings or not given.wanted:
            return replace(
                _unchanged(before, observation, None), follow_up=FollowUp(), loading=False, complete=before.complete
            )
    elif before.state is OperationState.UNKNOWN and not (given.wanted or _is_recent(observation, now, given.settings)):
        return Diagnosis(
            operation=_operation(observation, None, None),
            state=OperationState.FAILED,
            history=History(settled=True, run=observation.start),
            end=observation.end,
        )
    return (
        None if observation.follow_up.causes else replace(before, follow_up=observation.follow_up._replace(causes=True))
    )


def _history_of_this_operation(
    before: Diagnosis, observation: Observation
) -> tuple[History, dict[str, Resolution], list[Place]]:
    """If this is another operation than last time, or none, the findings of the last one end."""
    history, is_running = before.history, observation.state != "idle"
    run = observation.start if observation.profile.spec.recurring and is_running else None
    was_running = before.state in _RUNNING or (before.state is OperationState.FAILED and observation.state == "failed")
    # A start that is cleared while the owner tidies up does not make a new operation.
    same = is_running == was_running and run in (None, history.run) and not _is_another_failure(before, observation)
    if same and (is_running or before.state is not OperationState.FAILED):
        return history, {}, []
    lasting = {id_: t for id_, t in history.findings.items() if "recurrence" in t.finding.place.sources}
    over = [t.finding for id_, t in history.findings.items() if t.reported and id_ not in lasting]
    timers = {timer: started for timer, started in history.timers.items() if timer.kind is TimerKind.SCHEDULED}
    return (
        History(history.settled, run, timers=timers, findings=lasting),
        {finding.id: at_the_end(observation, finding) for finding in over},
        [finding.place for finding in over if needs_a_last_look(observation, finding)],
    )


def _phase_may_come_back(previous: Phase | None, history: History, observation: Observation) -> bool:
    """The phase has changed because something is absent, which another watch may be about to bring."""
    new = observation.phase
    if not (previous and new and new.name != previous.name and observation.state == "active" and history.settled):
        return False
    return history.phase_found is not None and bool(new.absent & (history.phase_found | new.depends_on))


def _phase(
    previous: Phase | None, history: History, observation: Observation, now: float
) -> tuple[Phase | None, float]:
    """The phase with its beginning, and when eventwatch first saw it."""
    new = observation.phase
    if not new:
        return previous, history.phase_seen
    stated = new.stated_since if new.stated_since and new.stated_since <= now else None
    if not history.settled:
        since, seen = stated or min(now, max(observation.began or now, observation.newest_change or 0)), 0.0
    elif previous and previous.name == new.name:
        since, seen = previous.since, history.phase_seen
        if stated and (stated > since or since == history.phase_stated):
            since = stated
    else:
        change = history.timers.get(Timer(TimerKind.PHASE_CHANGE))
        seen = change.time if change else now
        # A phase that was seen to follow another has just begun, whatever older time its profile finds for it.
        is_stale = previous and observation.state == "active" and (stated or 0) < seen - _WATCH_DELAY
        since = (None if is_stale else stated) or min(seen, observation.end or seen)
    return Phase(new.name, new.description, since, bool(new.spec.endless)), seen


def _moved_at(before: Diagnosis, moment: Moment) -> float | None:
    progress, marks = moment.observation.progress, moment.history.progress_marks
    own = moment.now if progress and marks and progress.marks != marks else before.moved_at if marks else None
    return max(filter(None, [own, *(peer.moved_at for peer in moment.related("child"))]), default=None)


def _fail(moment: Moment, weighed: Weighed, before: Diagnosis, deleted: bool) -> tuple[OperationState, running.Step]:
    history, observation = moment.history, moment.observation
    seen_live = history.settled and before.state is not OperationState.FAILED
    lagging = seen_live and not moment.timers.lasted(Timer(TimerKind.FAILURE), LAG)
    step = failure.conclude(moment, weighed)
    failing_below = any(peer.state is OperationState.FAILING for peer in moment.related("child"))
    if deleted or not (lagging or observation.loading or moment.awaits_peers or failing_below):
        return OperationState.FAILED, step
    # Until then nothing opens or ends. But what shows now is kept, in case it is cleaned up meanwhile.
    lost = {**history.lost, **{id_: (math.inf, finding) for id_, finding in failure.showing(weighed).items()}}
    standing = before.findings if history is before.history else []
    state = (
        OperationState.FAILED
        if before.state is OperationState.FAILED and history is before.history
        else OperationState.FAILING
    )
    return state, running.Step(dict(history.findings), standing, {}, lost, None, step.examine_operator)


def _diagnosis(
    moment: Moment, weighed: Weighed, before: Diagnosis, state: OperationState, step: running.Step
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
        operation=_operation(observation, moment.phase, before.operation),
        state=state,
        history=History(
            history.settled or not loading,
            history.run,
            moment.phase_seen,
            phase.stated_since if phase else history.phase_stated,
            history.phase_found if not phase else None if phase.spec.idle else phase.present,
            observation.progress.marks if observation.progress else history.progress_marks,
            {} if over else timers.kept(observation.unreadable_sources),
            step.tracked,
            frozenset(moment.identify(note.evidence, note.place) for note in weighed.notes),
            step.lost,
        ),
        findings=step.findings,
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


def _operation(observation: Observation, phase: Phase | None, before: Operation | None) -> Operation:
    owner, profile, recurrence = observation.owner, observation.profile, observation.recurrence
    outcome = observation.outcome
    if recurrence and outcome in (None, "succeeded"):
        # A recurring owner is idle before its first run too.
        outcome = recurrence.last_outcome or (before.outcome if before else None)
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


def _concluded(
    before: Diagnosis, diagnosis: Diagnosis, observation: Observation, now: float, settings: Settings
) -> Outcome | None:
    spec = observation.profile.spec
    if diagnosis.state is OperationState.FAILED:
        was_seen = diagnosis.history.settled and before.history.settled and before.state is not OperationState.UNKNOWN
        return observation.outcome if was_seen or _is_recent(observation, now, settings) else None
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
